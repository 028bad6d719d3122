"""Sources of samples for the command's flowgraphs."""

import os
import select
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import pmt
from gnuradio.sscsr.base import WORK_DONE, Block

from sscsr.errors import SscsrError
from sscsr.io.recordings import Recording, blaming
from sscsr.io.recordings.recording import CHUNK, to_complex

WAIT_SECONDS = 0.05
PACED_SECONDS = 0.005


class chunk_source(Block):
    """Streams arrays of complex64, and (key, value) tags between them. An empty array means "nothing yet"."""

    def __init__(self, chunks: Iterator[Any], pace: float | None = None) -> None:
        """`pace`: samples a second; None for as fast as they are taken."""
        super().__init__("SSCSR source", None, [np.complex64])
        self._chunks, self._pace = chunks, pace
        self._held = np.empty(0, np.complex64)
        self._began: float | None = None

    def _process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        if not len(self._held):
            item = next(self._chunks, None)
            if item is None:
                return WORK_DONE
            if isinstance(item, tuple):
                self.add_item_tag(0, self.nitems_written(0), pmt.intern(item[0]), item[1])
                return 0
            self._held = item
        count = min(len(self._held), len(outputs[0]))
        if self._pace:
            count = min(count, max(1, int(self._pace * PACED_SECONDS)))
            self._began = self._began or time.monotonic()
            time.sleep(max(0, self._began + (self.nitems_written(0) + count) / self._pace - time.monotonic()))
        outputs[0][:count], self._held = self._held[:count], self._held[count:]
        return count


def recording_chunks(recording: Recording) -> Iterator[Any]:
    with blaming(recording.path):
        for segment in recording.segments:
            yield "rx_freq", pmt.from_double(segment.center_freq or 0)
            if segment.time is not None:
                yield (
                    "rx_time",
                    pmt.make_tuple(pmt.from_uint64(int(max(0, segment.time))), pmt.from_double(segment.time % 1)),
                )
            yield from segment.chunks()


def pipe_chunks(descriptor: int, component: np.dtype) -> Iterator[np.ndarray]:
    stride, data = 2 * component.itemsize, b""
    while True:
        if select.select([descriptor], [], [], WAIT_SECONDS)[0]:  # a blocked read could not be stopped
            fresh = os.read(descriptor, CHUNK * stride)
            if not fresh:
                return
            data += fresh
        whole = len(data) - len(data) % stride
        yield to_complex(np.frombuffer(data[:whole], component))
        data = data[whole:]


def radio(device: str, sample_rate: float, center_freq: float, gain_db: float | None) -> Any:
    """A SoapySDR receiver. Without a gain, it sets its own if it can."""
    from gnuradio import soapy  # type: ignore[attr-defined]

    try:
        source = soapy.source(device, "fc32", 1, "", "", [""], [""])
        source.set_sample_rate(0, sample_rate)
        source.set_frequency(0, center_freq)
        if source.has_gain_mode(0):
            source.set_gain_mode(0, gain_db is None)
        if gain_db is not None:
            source.set_gain(0, gain_db)
    except (RuntimeError, ValueError) as error:
        raise SscsrError(
            f"the radio {device!r} cannot be used: {error}; `SoapySDRUtil --find` lists those here"
        ) from error
    return source
