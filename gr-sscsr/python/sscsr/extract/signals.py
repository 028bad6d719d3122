"""Samples in, signals out: each a box from the detector with its own samples."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from sscsr.detect import DEFAULT_SENSITIVITY
from sscsr.detect.detector import Detector, Witness
from sscsr.detect.track import Box
from sscsr.dsp import strongest_part
from sscsr.extract.channeliser import Channeliser, Excerpt
from sscsr.history import KEPT, PAGE, History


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


def cut_out(box: Box, need: Need | None, channeliser: Channeliser) -> Signal:
    if need is None:
        return Signal(box, None)
    start, end = strongest_part(max(box.start, box.now - KEPT), box.end, box.strongest, need.length)
    return Signal(box, channeliser.cut(start, end, (box.low + box.high) / 2, need.span, box.now))


class SignalFinder:
    def __init__(
        self,
        sample_rate: float,
        interval: float,
        need: Callable[[Box], Need | None],
        sensitivity: float = DEFAULT_SENSITIVITY,
        witness: Witness | None = None,
    ) -> None:
        """`interval`: samples between the boxes of a signal that goes on."""
        self._history, self._need = History(), need
        self.detector = Detector(self._history, sample_rate, interval, sensitivity, witness)
        self._channeliser = Channeliser(self._history)

    def push(self, samples: np.ndarray) -> Iterator[Signal]:
        for start in range(0, len(samples), PAGE):
            self._history.append(self._history.end, samples[start : start + PAGE])
            yield from (cut_out(box, self._need(box), self._channeliser) for box in self.detector.advance())
            self._history.forget(self._channeliser.forget(self.detector.position - KEPT))

    def finish(self) -> Iterator[Signal]:
        """The stream has ended."""
        return (cut_out(box, self._need(box), self._channeliser) for box in self.detector.finish())
