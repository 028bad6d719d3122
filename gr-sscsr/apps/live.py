import argparse
import logging
import os
import sys
import time
from pathlib import Path
from typing import Any

from sscsr.cli import options as shared
from sscsr.cli.source_options import add_source_arguments, open_source
from sscsr.errors import SscsrError
from sscsr.io.sockets import DEFAULT_ADDRESS, FORMATS
from sscsr.io.table import Printer

log = logging.getLogger(__name__)

SUBSCRIBER_SECONDS = 0.3
"""For subscribers that are already waiting to connect, which a PUB socket does not wait for."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser)
    add = parser.add_argument
    add("--publish", default=DEFAULT_ADDRESS, metavar="ADDRESS", help=f"default: {DEFAULT_ADDRESS}")
    add("--format", choices=FORMATS, default="pmt", help="of what is published (default: pmt)")
    add("--record", type=Path, metavar="FOLDER", help="save transmissions there as SigMF")
    add(
        "--keep",
        choices=["all", "doubtful", "classes"],
        help="which to save: all (the default), the unknown and doubtful ones, or those of --classes",
    )
    add("--classes", default="", metavar="NAME,NAME", help="save only these")
    add("--budget", type=float, default=1000, metavar="MB", help="stop saving when FOLDER holds this (default: 1000)")
    add("--gui", action="store_true", help="show a waterfall with the labels")
    shared.add_classifier_options(parser)


def _keep_rule(options: argparse.Namespace) -> str:
    keep = options.keep or ("classes" if options.classes else "all")
    if (options.keep or options.classes) and not options.record:
        raise SscsrError("--keep and --classes choose what --record saves: pass --record FOLDER too")
    if (keep == "classes") != bool(options.classes):
        raise SscsrError("--keep classes and --classes NAME,NAME go together")
    return keep


def run(options: argparse.Namespace) -> int:
    # GNU Radio and radio drivers write their messages to stdout, which is for results.
    sys.stdout = os.fdopen(os.dup(1), "w", errors=sys.stdout.errors)
    os.dup2(2, 1)
    from gnuradio import gr, sscsr  # type: ignore[attr-defined]

    from sscsr.cli.flowgraph import add_window, callback_sink, run_to_end

    keep = _keep_rule(options)
    source = open_source(options)
    settings: dict[str, Any] = shared.stream_options(options) | {
        "model": options.model,
        "sample_rate": source.sample_rate,
        "center_freq": source.center_freq or 0,
        "threads": options.threads,
        "provider": options.provider,
        "live": source.live,
    }
    classifier = (
        sscsr.recorder(options.record, keep, options.classes, options.budget, **settings)
        if options.record
        else sscsr.classifier(**settings)
    )
    sink = sscsr.zmq_label_sink(options.publish, options.format)
    top = gr.top_block()
    top.connect(source.block, classifier)
    top.msg_connect(classifier, "labels", sink, "labels")
    screen = callback_sink(Printer(options.json, source.sample_rate, clock_time=not source.recorded))
    top.msg_connect(classifier, "labels", screen, "labels")
    application = add_window(top, source.block, classifier) if options.gui else None
    log.info("publishing on %s", sink.last_endpoint())
    time.sleep(SUBSCRIBER_SECONDS)
    run_to_end(top, classifier, application, done=lambda: bool(screen.error), source=source.block)
    if screen.error:
        raise screen.error
    if classifier.shed_samples:
        log.warning("%d samples were skipped, because they came too fast", classifier.shed_samples)
    never_worked = getattr(source.block, "fault", None) and not source.block.samples_sent
    save_error = options.record and classifier.save_error
    return int(bool(classifier.error or source.block.error or never_worked or save_error))
