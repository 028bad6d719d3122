"""Options that several subcommands share."""

import argparse
import math
import os
from typing import TYPE_CHECKING, Any

from sscsr.detect import DEFAULT_SENSITIVITY
from sscsr.io.recordings import Hints

if TYPE_CHECKING:
    from sscsr.infer.model import Model

SCALES = {"k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9}


def hertz(text: str) -> float:
    """As in 250k, 433.92M or 2.4e6."""
    return round(float(text[:-1]) * SCALES[text[-1]], 3) if text[-1:] in SCALES else float(text)


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def seconds(text: str) -> float:
    if not 0 <= float(text) <= 1e9:
        raise argparse.ArgumentTypeError("must be 0 or more")
    return float(text)


def add_recording_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("in place of what a file or stream says, or does not say")
    group.add_argument("--sample-rate", type=hertz, metavar="HZ", help="such as 250k or 2.4M")
    group.add_argument("--center-freq", type=hertz, metavar="HZ", help="such as 433.92M; 0 for offsets")
    group.add_argument("--datatype", metavar="TYPE", help="cu8, cs8, cs16, cf32, ...")
    group.add_argument("--channel", type=int, help="of a SigMF recording with several, from 0")


def hints(options: argparse.Namespace) -> Hints:
    return Hints(options.datatype, options.sample_rate, options.center_freq, options.channel)


def add_snr_options(parser: argparse.ArgumentParser) -> None:
    for name, default in (("min", -math.inf), ("max", math.inf)):
        parser.add_argument(
            f"--{name}-snr", type=float, default=default, metavar="DB", help="filter a data set that states SNR"
        )


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--provider", choices=["auto", "cpu", "cuda"], default="auto")
    parser.add_argument(
        "--threads", type=positive, default=min(os.cpu_count() or 1, 2), help="default: 2, if there are two cores"
    )


def load_model(options: argparse.Namespace) -> "Model":
    from sscsr.infer.model import Model

    return Model(options.model, options.provider, options.threads)


def add_classifier_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", default="", help="an .onnx file (default: the bundled modulation model)")
    add_model_options(parser)
    parser.add_argument("--no-detect", dest="detect", action="store_false", help="classify every window as it is")
    parser.add_argument(
        "--interval",
        type=seconds,
        default=1.0,
        metavar="SECONDS",
        help="between the records of a signal that goes on; 0 for each window (default: 1)",
    )
    parser.add_argument(
        "--sensitivity",
        type=float,
        default=DEFAULT_SENSITIVITY,
        metavar="0..1",
        help="0 finds only what is surely a signal, and 1 all that may be one (default: %(default)s)",
    )
    parser.add_argument("--name", default="", help='of this receiver, for the key "source"')
    parser.add_argument("--json", action="store_true", help="print JSON Lines")


def stream_options(options: argparse.Namespace) -> dict[str, Any]:
    return {
        "detect": options.detect,
        "interval": options.interval,
        "source": options.name,
        "sensitivity": options.sensitivity,
    }
