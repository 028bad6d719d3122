import argparse
import logging
import os
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

from sscsr.cli import options as shared
from sscsr.errors import SscsrError
from sscsr.io.recordings import open_recording
from sscsr.io.recordings.raw import component_type
from sscsr.io.sockets import DEFAULT_ADDRESS, FORMATS
from sscsr.io.table import Printer

log = logging.getLogger(__name__)

RTL_SDR_RATE = 2.048e6
SUBSCRIBER_SECONDS = 0.3
"""For subscribers that are already waiting to connect, which a PUB socket does not wait for."""


class Source(NamedTuple):
    block: Any
    sample_rate: float
    center_freq: float | None
    live: bool


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "source",
        metavar="SOURCE",
        help="a SoapySDR device such as driver=rtlsdr, a recording, - for stdin, or tcp://HOST:PORT",
    )
    add("--publish", default=DEFAULT_ADDRESS, metavar="ADDRESS", help=f"default: {DEFAULT_ADDRESS}")
    add("--format", choices=FORMATS, default="pmt", help="of what is published (default: pmt)")
    add("--gain", type=float, metavar="DB", help="of a radio (default: automatic)")
    add("--fast", action="store_true", help="play a recording flat out, not at its true rate")
    add("--tags", action="store_true", help="the ZMQ stream's sink has Pass Tags on")
    add("--record", type=Path, metavar="FOLDER", help="save each transmission there as SigMF")
    add("--budget", type=float, default=1000, metavar="MB", help="stop saving when FOLDER holds this (default: 1000)")
    add("--gui", action="store_true", help="show a waterfall with the labels")
    shared.add_classifier_options(parser)
    shared.add_recording_options(parser)


def open_source(options: argparse.Namespace) -> Source:
    from gnuradio import gr, zeromq  # type: ignore[attr-defined]
    from gnuradio.sscsr import sources

    name, rate, centre = options.source, options.sample_rate, options.center_freq
    if name != "-" and (Path(name).exists() or not ("=" in name or "://" in name)):
        recording = open_recording(name, shared.hints(options))
        block = sources.chunk_source(
            sources.recording_chunks(recording), None if options.fast else recording.sample_rate
        )
        return Source(block, recording.sample_rate, recording.segments[0].center_freq, live=False)
    if name == "-":
        if not (rate and options.datatype):
            log.info(
                "reading %s at %g samples a second; --datatype and --sample-rate change that",
                options.datatype or "cu8",
                rate or RTL_SDR_RATE,
            )
        chunks = sources.pipe_chunks(sys.stdin.fileno(), component_type(options.datatype or "cu8"))
        return Source(sources.chunk_source(chunks), rate or RTL_SDR_RATE, centre, live=False)
    if not rate:
        raise SscsrError("the sample rate is not known: pass --sample-rate")
    if "=" not in name:
        try:
            return Source(zeromq.sub_source(gr.sizeof_gr_complex, 1, name, 100, options.tags), rate, centre, live=True)
        except RuntimeError as error:
            raise SscsrError(f"cannot subscribe to {name}: {error}") from error
    if not centre:
        raise SscsrError("a radio needs --center-freq")
    block = sources.radio(name, rate, centre, options.gain)
    return Source(block, block.get_sample_rate(0), centre, live=True)


def run(options: argparse.Namespace) -> int:
    # GNU Radio and radio drivers write their messages to stdout, which is for results.
    sys.stdout = os.fdopen(os.dup(1), "w", errors=sys.stdout.errors)
    os.dup2(2, 1)
    from gnuradio import gr, sscsr  # type: ignore[attr-defined]

    from sscsr.cli.flowgraph import add_window, callback_sink, run_to_end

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
        sscsr.recorder(options.record, budget_mb=options.budget, **settings)
        if options.record
        else sscsr.classifier(**settings)
    )
    sink = sscsr.zmq_label_sink(options.publish, options.format)
    top = gr.top_block()
    top.connect(source.block, classifier)
    top.msg_connect(classifier, "labels", sink, "labels")
    screen = callback_sink(Printer(options.json, source.sample_rate))
    top.msg_connect(classifier, "labels", screen, "labels")
    application = add_window(top, source.block, classifier) if options.gui else None
    log.info("publishing on %s", sink.last_endpoint())
    time.sleep(SUBSCRIBER_SECONDS)
    run_to_end(top, classifier, application, done=lambda: bool(screen.error))
    if screen.error:
        raise screen.error
    if classifier.shed_samples:
        log.warning("%d samples were skipped, because they came too fast", classifier.shed_samples)
    return int(
        bool(classifier.error or getattr(source.block, "error", None) or (options.record and classifier.save_error))
    )
