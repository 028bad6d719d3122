"""What GNU Radio's File Meta Sink writes: a PMT header before each run of samples, or all in FILE.hdr."""

import logging
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from sscsr.errors import SscsrError
from sscsr.io import pmt_bytes
from sscsr.io.recordings.contents import Contents, Run
from sscsr.io.recordings.names import Name
from sscsr.io.recordings.recording import Hints

log = logging.getLogger(__name__)

HEADER_BYTES = 149
COMPONENTS = {0: "i1", 1: "<i2", 2: "<i4", 3: "<i8", 4: "<i8", 5: "<f4", 6: "<f8"}
FIELDS: dict[str, Any] = {
    "rx_rate": float | int,
    "rx_time": tuple,
    "type": int,
    "cplx": bool,
    "strt": int,
    "bytes": int,
}
CLOCK_SECONDS = 1e-6
"""The precision of a Unix time in a float."""

COMPLEX, VECTOR, UNIFORM_VECTOR = 5, 8, 10
FIXED_BYTES = {pmt_bytes.TRUE: 0, pmt_bytes.FALSE: 0, pmt_bytes.NIL: 0, COMPLEX: 16} | {
    tag: number.size for tag, number in pmt_bytes.NUMBERS.items()
}
UNIFORM_ITEM_BYTES = (1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 8, 16)


def _header_file(path: Path) -> Path:
    detached = path.with_name(path.name + ".hdr")
    return detached if detached.exists() else path


def is_file_meta(path: Path) -> bool:
    with _header_file(path).open("rb") as file:
        return b"\x02\x00\x04strt" in file.read(HEADER_BYTES)


def _end_of_value(data: bytes, at: int) -> int:
    """Steps over one serialised PMT of any type."""
    pending = 1
    while pending:
        tag, at, pending = data[at], at + 1, pending - 1
        if tag in (pmt_bytes.PAIR, pmt_bytes.DICT):
            pending += 2
        elif tag in (VECTOR, pmt_bytes.TUPLE):
            pending, at = pending + struct.unpack_from(">I", data, at)[0], at + 4
        elif tag == pmt_bytes.SYMBOL:
            at += 2 + struct.unpack_from(">H", data, at)[0]
        elif tag == UNIFORM_VECTOR:
            subtype, count, padding = struct.unpack_from(">BIB", data, at)
            at += 6 + padding + count * UNIFORM_ITEM_BYTES[subtype]
        else:
            at += FIXED_BYTES[tag]
    return at


def _entries(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The keys and the values of a PMT dict, still serialised, as a flowgraph's tags may hold anything."""
    at = 0
    while data[at + 1 : at + 2] == bytes([pmt_bytes.PAIR]):
        value = _end_of_value(data, at + 2)
        key, at = data[at + 2 : value], _end_of_value(data, value)
        yield key, data[value:at]


def _field(data: bytes, name: str, kind: Any) -> Any:
    try:
        value = next((pmt_bytes.decode(value) for key, value in _entries(data) if key[3:] == name.encode()), None)
    except (LookupError, ValueError, struct.error) as error:
        raise SscsrError(f"{name} in its header is damaged or cut off") from error
    if not isinstance(value, kind):
        raise SscsrError(f"{name} in its header is {'missing' if value is None else f'not valid: {value!r}'}")
    return value


def _with_true_times(runs: list[Run], stride: int, origin: float) -> Iterator[Run]:
    """The sink's clock stands still over a run that a tag ended, and stays behind until the next rx_time tag.

    `origin` is the time of the first sample where no rx_time tag gave one.
    """
    index, time = 0, runs[0].time or origin
    yield runs[0]._replace(time=time, stream_index=0)
    for before, run in zip(runs, runs[1:], strict=False):
        assert before.sample_rate and before.time is not None and run.time is not None
        count, slack = before.size // stride, CLOCK_SECONDS + 2 / before.sample_rate
        duration, step = count / before.sample_rate, run.time - before.time
        index, time = index + count, time + duration
        if step and abs(step - duration) > CLOCK_SECONDS:
            if abs(run.time - time) > slack:
                index += round((run.time - time) * before.sample_rate)
            time = run.time
        yield run._replace(time=time, stream_index=index)


def read_file_meta(path: Path, hints: Hints) -> Contents:
    inline = _header_file(path) == path
    end, offset = path.stat().st_size, 0
    runs: list[Run] = []
    with _header_file(path).open("rb") as file:
        while data := file.read(HEADER_BYTES):
            if runs and len(data) < HEADER_BYTES:
                log.warning("%s: it was cut off in a header; reading the samples before it", path)
                break
            header = {name: _field(data, name, kind) for name, kind in FIELDS.items()}
            if not header["cplx"]:
                raise SscsrError("it holds real-valued samples, not IQ")
            if header["type"] not in COMPONENTS:
                raise SscsrError(f"type in its header is not valid: {header['type']}")
            if not all(isinstance(part, int | float) for part in header["rx_time"]):
                raise SscsrError(f"rx_time in its header is not valid: {header['rx_time']!r}")
            if not header["rx_rate"] > 0 and not hints.sample_rate:
                raise SscsrError(f"rx_rate in its header is {header['rx_rate']}: pass --sample-rate")
            extras = file.read(max(0, min(header["strt"], _header_file(path).stat().st_size) - HEADER_BYTES))
            offset = file.tell() if inline else offset
            size = header["bytes"]
            # The sink fills in a run's size as the run ends, so a killed one leaves 0.
            if size > end - offset or (not size and offset < end and file.peek(2)[:2] != data[:2]):
                log.warning("%s: it was cut off; reading the samples that it holds", path)
                size = end - offset
            if size:
                centre = _field(extras, "rx_freq", float | int | None) if hints.center_freq is None else None
                rate = header["rx_rate"] if header["rx_rate"] > 0 else hints.sample_rate
                runs.append(Run(offset, size, rate, centre, sum(header["rx_time"])))
            offset += size
            if inline:
                file.seek(offset)
    if not runs:
        raise SscsrError("it holds no samples")
    component = np.dtype(COMPONENTS[header["type"]])
    return Contents(path, component, list(_with_true_times(runs, 2 * component.itemsize, Name(path.name).time() or 0)))
