"""The `sscsr` command. Each subcommand is a module with `add_arguments` and `run`, imported only when used."""

import argparse
import io
import logging
import os
import signal
import sys
from importlib import import_module

from sscsr.errors import SscsrError
from sscsr.io.table import printable

COMMANDS = {
    "demo": "run a simulated radio through the classifier, and show sent beside recognised",
    "classify": "name the signals in recordings",
    "live": "name the signals from a radio, a pipe or a ZMQ stream, and publish the labels",
    "listen": "show the labels that receivers publish",
    "label": "name your recordings, answering as few questions as possible",
    "train": "learn classes from a few labelled and many unlabelled captures",
    "export": "turn a training run into one ONNX file",
    "evaluate": "measure a model on labelled data",
    "simulate": "write a simulated data set",
    "train-detector": "rebuild the bundled detector from simulated bands",
    "doctor": "check the installation, and say how to fix what is wrong",
    "install-grc": "make the blocks work in your own GNU Radio Companion",
}
INTERRUPTED = 130


class OneLine(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return f"sscsr: {printable(record.message)}"


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("sscsr", description="Tells you what each radio signal is.")
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if arguments[:1] == [name]:
            module = import_module(f"sscsr.cli.{name.replace('-', '_')}")
            module.add_arguments(subparser)
            subparser.set_defaults(run=module.run)
    return parser.parse_args(arguments)


def _settle_stdout() -> None:
    """Python would complain at exit about output that a closed pipe or a full disk did not take."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(arguments: list[str] | None = None) -> int:
    log = logging.getLogger("sscsr")
    handler = logging.StreamHandler()
    handler.setFormatter(OneLine())
    log.handlers, log.level, log.propagate = [handler], logging.INFO, False
    if isinstance(sys.stdout, io.TextIOWrapper):  # a class name may hold what the terminal's encoding lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        options = _parse(sys.argv[1:] if arguments is None else arguments)
        status = options.run(options) or 0
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        return 0
    except SscsrError as error:
        log.error("%s", error)
    except OSError as error:
        log.error("%s", f"{error.filename}: {error.strerror}" if error.filename else error.strerror or error)
    except ModuleNotFoundError as error:
        advice = 'install the extra "train"' if error.name in ("torch", "onnx", "tensorboard") else "run `sscsr doctor`"
        log.error("%s is missing: %s", error.name, advice)
    finally:
        _settle_stdout()
    return 1
