"""A source block for samples that Python code supplies, and recordings as such samples."""

import contextlib
import time
from collections.abc import Iterator

import numpy as np
import pmt
from gnuradio.sscsr.base import WORK_DONE, Block
from gnuradio.sscsr.tags import GAP, Tag, hertz_tag, time_tag

from sscsr.io.recordings import Recording, blaming

PACED_SECONDS = 0.005
NO_SAMPLES = np.empty(0, np.complex64)

Chunk = np.ndarray | Tag


class chunk_source(Block):
    """Streams arrays of complex64, and the tags between them. An empty array means "nothing yet"."""

    def __init__(self, chunks: Iterator[Chunk], pace: float | None = None) -> None:
        """`pace`: samples a second; None for as fast as they are taken."""
        super().__init__("SSCSR source", None, [np.complex64])
        self._chunks, self._pace = chunks, pace
        self._held: np.ndarray = NO_SAMPLES
        self._began: float | None = None
        self._ending = False
        self.samples_sent = 0
        # The scheduler rests a source for 250 ms after a call that gave nothing. Early 3.10 has no such rest.
        with contextlib.suppress(AttributeError):
            self.set_blkd_input_timer_value(0)

    def end_stream(self) -> None:
        """End as a file does."""
        self._ending = True

    def _process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        if self._ending:
            return WORK_DONE
        if not len(self._held):
            while isinstance(chunk := next(self._chunks, None), Tag):
                self.add_item_tag(0, self.nitems_written(0), pmt.intern(chunk.key), chunk.value, chunk.source)
            if chunk is None:
                return WORK_DONE
            self._held = chunk
        count = min(len(self._held), len(outputs[0]))
        if self._pace:
            count = min(count, max(1, int(self._pace * PACED_SECONDS)))
            self._began = self._began or time.monotonic()
            time.sleep(max(0, self._began + (self.samples_sent + count) / self._pace - time.monotonic()))
        outputs[0][:count], self._held = self._held[:count], self._held[count:]
        self.samples_sent += count
        return count


def recording_chunks(recording: Recording) -> Iterator[Chunk]:
    with blaming(recording.path):
        for segment in recording.segments:
            if segment.after_gap:
                yield GAP
            yield hertz_tag("rx_rate", segment.sample_rate)
            yield hertz_tag("rx_freq", segment.center_freq or 0)
            if segment.time is not None:
                yield time_tag(segment.time)
            yield from segment.chunks()
