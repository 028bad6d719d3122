import argparse
import logging
from pathlib import Path

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="RUN")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL.onnx")


def run(options: argparse.Namespace) -> None:
    from sscsr.export import export

    export(options.folder, options.output)
    log.info("wrote %s (%d kB), checked against torch", options.output, options.output.stat().st_size // 1000)
