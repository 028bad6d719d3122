"""What GNU Radio's File Meta Sink writes: a PMT header before each run of samples, or all in FILE.hdr."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sscsr.errors import SscsrError
from sscsr.io import pmt_bytes
from sscsr.io.recordings.names import parse_name
from sscsr.io.recordings.recording import Hints, Layout, Recording, Segment

log = logging.getLogger(__name__)

HEADER_BYTES = 149
COMPONENTS = {0: "i1", 1: "<i2", 2: "<i4", 5: "<f4", 6: "<f8"}


def _header_file(path: Path) -> Path:
    detached = path.with_name(path.name + ".hdr")
    return detached if detached.exists() else path


def is_file_meta(path: Path) -> bool:
    with _header_file(path).open("rb") as file:
        return b"\x02\x00\x04strt" in file.read(HEADER_BYTES)


def _joined(first: Segment, runs: list[Segment]) -> Segment:
    def chunks() -> Iterator[np.ndarray]:
        return (chunk for run in runs for chunk in run.chunks())

    return first._replace(length=sum(run.length for run in runs), chunks=chunks)


def read_file_meta(path: Path, hints: Hints) -> Recording:
    inline = _header_file(path) == path
    end, offset, rates = path.stat().st_size, 0, set()
    tunings: list[list[Segment]] = []
    with _header_file(path).open("rb") as file:
        while data := file.read(HEADER_BYTES):
            header = pmt_bytes.decode(data)
            if not header["cplx"]:
                raise SscsrError("it holds real-valued samples, not IQ")
            extras = file.read(max(0, header["strt"] - HEADER_BYTES))
            offset = file.tell() if inline else offset
            size = header["bytes"]
            # The sink fills in a run's size as the run ends, so a killed one leaves 0.
            if size > end - offset or (not size and offset < end and file.peek(2)[:2] != data[:2]):
                log.warning("%s: it was cut off; reading the samples that it holds", path)
                size = end - offset
            centre = (pmt_bytes.decode(extras) if b"rx_freq" in extras else {}).get("rx_freq")
            layout = Layout(np.dtype(COMPONENTS[header["type"]]), offset, size)
            run = layout.segment(
                lambda: path.open("rb"), centre or parse_name(path.name).center_freq, sum(header["rx_time"])
            )
            if run.length:
                rates.add(header["rx_rate"])
                last = tunings[-1][-1] if tunings else None
                gap = (run.time - last.time) * header["rx_rate"] - last.length if last else 0  # type: ignore[operator]
                if not last or last.center_freq != run.center_freq or abs(gap) > 2 + 1e-6 * header["rx_rate"]:
                    tunings.append([])
                tunings[-1].append(run)
            offset += size
            if inline:
                file.seek(offset)
    if len(rates) > 1:
        raise SscsrError("its sample rate changes part of the way through")
    return Recording(path, min(rates, default=0), [_joined(runs[0], runs) for runs in tunings])
