import argparse
import json
import logging
from pathlib import Path
from typing import Any

from sscsr.cli import options as shared
from sscsr.datasets import Request, Tally
from sscsr.spec import TASKS
from sscsr.training.settings import RECIPES

log = logging.getLogger(__name__)

SETTINGS = ("method", "network", "steps", "seed", "labelled_windows", "unlabelled_windows")


def setting(text: str) -> tuple[str, Any]:
    name, value = text.split("=", 1)
    try:
        return name.replace("-", "_"), json.loads(value.lower())
    except ValueError:
        return name.replace("-", "_"), value


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "data", type=Path, metavar="DATA", help="a folder with a subfolder for each class and unlabeled/, or a data set"
    )
    add("-o", "--output", type=Path, required=True, metavar="RUN", help="the run folder to make")
    add("--task", choices=TASKS, help="what to tell apart (default for captures: device)")
    add("--method", choices=RECIPES, help="default: sscsr")
    add("--network", choices=["compact", "paper"], help="default: compact")
    add("--steps", type=shared.positive)
    add("--seed", type=int)
    add("--device", default="auto", help="cpu, cuda or cuda:N (default: CUDA if it works)")
    add("--window", type=int, help="samples (default: chosen from the data)")
    add("-M", "--labelled-windows", type=shared.positive, metavar="M", help="keep only M labels a class")
    add(
        "-N",
        "--unlabelled-windows",
        type=shared.positive,
        metavar="N",
        help="with -M, use N more a class without labels",
    )
    add("--set", type=setting, action="append", default=[], metavar="NAME=VALUE", help="any other setting")
    start = parser.add_mutually_exclusive_group()
    start.add_argument("--resume", action="store_true", help="continue RUN from its last checkpoint")
    start.add_argument("--init", type=Path, metavar="MODEL_RUN", help="fine-tune this run's network")
    shared.add_snr_options(parser)
    shared.add_recording_options(parser)


def run(options: argparse.Namespace) -> None:
    from sscsr.training.job import train

    chosen = {name: getattr(options, name) for name in SETTINGS if getattr(options, name) is not None}
    request = Request(options.task, options.window, shared.hints(options), (options.min_snr, options.max_snr))
    tally = Tally()
    try:
        train(
            options.data,
            options.output,
            chosen | dict(options.set),
            request,
            options.device,
            options.resume,
            options.init,
            tally,
        )
    except KeyboardInterrupt:
        log.info("stopped; the same command with --resume goes on from the last checkpoint")
        raise
    log.info("done; next: sscsr export %s -o model.onnx", options.output)
    for line in tally.fault_lines():
        log.warning("%s", line)
