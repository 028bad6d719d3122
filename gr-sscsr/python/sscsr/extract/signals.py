"""Samples in, signals out: each a box from the detector with its own samples."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from sscsr.detect import DEFAULT_SENSITIVITY
from sscsr.detect.detector import Detector, Witness
from sscsr.detect.track import Box
from sscsr.dsp import strongest_part
from sscsr.extract.channeliser import Channeliser, Excerpt
from sscsr.history import History
from sscsr.workers import Workers

MOST_AT_ONCE = 1 << 22


class Need(NamedTuple):
    """How much of a signal is wanted."""

    span: float
    """Cycles a sample, around its middle."""
    length: int
    """Samples of the stream."""


class Signal(NamedTuple):
    box: Box
    excerpt: Excerpt | None
    """None if none was wanted."""


class SignalFinder:
    def __init__(
        self,
        sample_rate: float,
        interval: float,
        need: Callable[[Box], Need | None],
        sensitivity: float = DEFAULT_SENSITIVITY,
        workers: Workers | None = None,
        witness: Witness | None = None,
    ) -> None:
        """`interval`: samples between the boxes of a signal that goes on. `need` is asked once about each box."""
        self._history, self._need = History(), need
        self.detector = Detector(self._history, sample_rate, interval, sensitivity, workers, witness)
        self._channeliser = Channeliser(self._history, 2 * self.detector.grid.bins)

    def push(self, samples: np.ndarray) -> Iterator[Signal]:
        for start in range(0, len(samples), MOST_AT_ONCE):
            self._history.append(self._history.end, samples[start : start + MOST_AT_ONCE])
            if self._history.end >= self.detector.position + self.detector.grid.slab:
                yield from self._cut(self.detector.advance())
                self._history.forget(self._channeliser.forget(self.detector.oldest_needed))

    def finish(self) -> Iterator[Signal]:
        """The stream has ended."""
        return self._cut(self.detector.finish())

    def _cut(self, batches: Iterator[list[Box]]) -> Iterator[Signal]:
        for box in (box for boxes in batches for box in boxes):
            need, now = self._need(box), self.detector.position
            if need is None:
                yield Signal(box, None)
                continue
            start, end = strongest_part(
                max(box.start, self.detector.oldest_needed), box.end, box.strongest, need.length
            )
            yield Signal(box, self._channeliser.cut(start, end, (box.low + box.high) / 2, need.span, now))
