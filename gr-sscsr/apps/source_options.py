"""SOURCE and its options: a radio, an rtl_tcp server, a ZMQ stream, a pipe or a recording."""

import argparse
import logging
import math
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sscsr.cli import options as shared
from sscsr.errors import SscsrError
from sscsr.io.recordings import open_recording
from sscsr.io.recordings.datatypes import component_type
from sscsr.io.recordings.recording import check_hz

if TYPE_CHECKING:
    from gnuradio.sscsr.sources import chunk_source

log = logging.getLogger(__name__)

RTL_SDR_RATE = 2.048e6
USABLE_BAND = 0.8
"""Of the sample rate. A radio's filters roll off in the rest."""
MAX_CENTRES = 100_000
RANGE_SEPARATOR = re.compile(r":|\.\.|(?<=[^eE:])-")


class Source(NamedTuple):
    block: "chunk_source"
    sample_rate: float
    center_freq: float | None
    live: bool
    """It cannot be made to wait."""
    recorded: bool = False


def add_source_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_argument(
        "source",
        metavar="SOURCE",
        help="a SoapySDR device such as driver=rtlsdr, rtl_tcp://HOST:PORT, a recording, - for stdin, "
        "or a ZMQ stream at tcp://HOST:PORT",
    )
    source.required = False  # straight after --center-freq, it is parsed as one of that option's values
    parser.add_argument("--fast", action="store_true", help="play a recording flat out, not at its true rate")
    parser.add_argument("--tags", action="store_true", help="the ZMQ stream's sink has Pass Tags on")
    shared.add_recording_options(parser)
    add = parser.add_argument_group("tuning", conflict_handler="resolve").add_argument
    add(
        "--center-freq",
        nargs="+",
        action="extend",
        default=[],
        metavar="HZ",
        help="such as 433.92M; a radio scans several, a band LOW:HIGH, or the centres FIRST:LAST:STEP",
    )
    add("--dwell", type=float, default=1.0, metavar="SECONDS", help="at each centre of a scan (default: 1)")
    add("--gain", type=float, metavar="DB", help="of a radio (default: automatic, or else the middle of its range)")
    add("--ppm", type=float, help="the error of a radio's crystal, as rtl_sdr -p takes it")


def _frequency_groups(text: str) -> list[list[float]] | None:
    """The numbers of each frequency or range in a list with commas; None if it is no such list."""
    try:
        groups = [list(map(shared.hertz, RANGE_SEPARATOR.split(part))) for part in text.split(",")]
    except ValueError:
        return None
    return groups if all(len(group) <= 3 for group in groups) else None


def _range_centres(numbers: list[float], sample_rate: float) -> list[float]:
    low, high, *steps = (check_hz("range's frequency", number, 1) for number in numbers)
    if high <= low:
        raise SscsrError(f"a range must rise, and {low:.10g} to {high:.10g} Hz does not")
    if steps:
        first, step, count = low, steps[0], math.floor((high - low) / steps[0] + 1e-9) + 1
    else:
        count = math.ceil((high - low) / (USABLE_BAND * sample_rate))
        step = (high - low) / count
        first = low + step / 2
    if count > MAX_CENTRES:
        raise SscsrError(f"that range has {count} centres, and a scan takes at most {MAX_CENTRES}")
    return [round(first + index * step) for index in range(count)]


def _name_and_frequencies(options: argparse.Namespace) -> tuple[str, list[list[float]]]:
    name, groups = options.source, []
    for text in options.center_freq:
        if parsed := _frequency_groups(text):
            groups += parsed
        elif name is None:
            name = text
        else:
            raise SscsrError(f"--center-freq takes values such as 433.92M or 430M:440M, not {text!r}")
    if name is None:
        raise SscsrError("name a SOURCE, such as driver=rtlsdr")
    return name, groups


def _open_radio(name: str, frequencies: list[list[float]], options: argparse.Namespace) -> Source:
    from gnuradio.sscsr.radio import DEFAULT_SAMPLE_RATE, radio

    if not frequencies:
        raise SscsrError("a radio needs --center-freq")
    rate = check_hz("sample rate", DEFAULT_SAMPLE_RATE if options.sample_rate is None else options.sample_rate, 1)
    centres = [centre for group in frequencies for centre in (_range_centres(group, rate) if group[1:] else group)]
    block = radio(name, rate, centres, options.gain, options.ppm, options.dwell)
    return Source(block, block.sample_rate, block.center_freq, live=True)


def open_source(options: argparse.Namespace) -> Source:
    from gnuradio.sscsr import feeds, rtl_tcp, sources, zmq_stream

    name, frequencies = _name_and_frequencies(options)
    is_file = name != "-" and (Path(name).exists() or not ("=" in name or "://" in name))
    if not is_file and (name.startswith(rtl_tcp.SCHEME) or "=" in name.partition("://")[0]):
        return _open_radio(name, frequencies, options)
    if sum(map(len, frequencies)) > 1 or options.ppm:
        raise SscsrError(f"{name} cannot be tuned: --ppm and scanning need a radio or an rtl_tcp server")
    if options.gain is not None:
        log.warning("--gain has no effect, as %s is not a radio", name)
    rate, centre = options.sample_rate, frequencies[0][0] if frequencies else None
    if is_file:
        recording = open_recording(name, shared.hints(argparse.Namespace(**vars(options) | {"center_freq": centre})))
        log.info("%s: read as %s", name, recording.reading)
        pace = None if options.fast else recording.sample_rate
        block = sources.chunk_source(sources.recording_chunks(recording), pace)
        return Source(block, recording.sample_rate, recording.segments[0].center_freq, live=False, recorded=True)
    if name == "-":
        datatype = options.datatype or "cu8"
        pipe = feeds.PipeFeed(sys.stdin.fileno(), component_type(datatype), rate or RTL_SDR_RATE)
        if not (rate and options.datatype):
            advice = "--datatype and --sample-rate change that"
            log.info("reading %s at %g samples a second; %s", datatype, pipe.sample_rate, advice)
        return Source(feeds.live_source(pipe), pipe.sample_rate, centre, live=False)
    if not rate:
        raise SscsrError("the sample rate is not known: pass --sample-rate")
    return Source(feeds.live_source(zmq_stream.ZmqFeed(name, rate, options.tags)), rate, centre, live=True)
