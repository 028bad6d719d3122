import argparse
import os
from pathlib import Path

from sscsr.cli.options import positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", type=Path, required=True, metavar="FILE", help="the .onnx file to write")
    add("--scenes", type=positive, default=60_000, help="each takes 0.17 MB of memory (default: %(default)s)")
    add("--steps", type=positive, default=90_000, help="default: %(default)s")
    add("--seed", type=int, default=0)
    add("--device", default="auto", help="cpu, cuda or cuda:N (default: CUDA if there is one)")
    add("--jobs", type=positive, default=os.cpu_count(), help="processes that simulate (default: one a core)")


def run(options: argparse.Namespace) -> None:
    from sscsr.export.detector import export_detector
    from sscsr.training.detector.fit import train_detector

    options.output.parent.mkdir(parents=True, exist_ok=True)
    network = train_detector(options.scenes, options.steps, options.seed % 2**63, options.device, options.jobs)
    export_detector(network, options.output)
