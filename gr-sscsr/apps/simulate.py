import argparse
import os
from pathlib import Path

from sscsr.cli.options import positive
from sscsr.simulate.sets import KINDS, write_set


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "kind",
        choices=KINDS,
        help="modulations: ready-cut windows; on-air: modulations through the front end; the rest: fingerprints",
    )
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--count", type=positive, default=1000, help="examples a class (default: 1000)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=positive, default=os.cpu_count(), help="processes (default: one a core)")


def run(options: argparse.Namespace) -> None:
    write_set(options.kind, options.output, options.count, options.seed % 2**64, options.jobs)
