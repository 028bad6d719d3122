"""Samples in, boxes out."""

import logging
from collections.abc import Iterator
from typing import Protocol

import numpy as np

from sscsr.detect import DEFAULT_SENSITIVITY
from sscsr.detect.floor import floor_signal, with_floor_signal
from sscsr.detect.network import CONTOUR, Band
from sscsr.detect.scanner import Scanner
from sscsr.detect.slab import Slab
from sscsr.detect.spectrogram import Grid
from sscsr.detect.track import Box
from sscsr.detect.tracker import LOOK_BACK, MAX_TRACKS, Tracker
from sscsr.detect.vetting import TESTED, least_odds, objection
from sscsr.dsp import finite
from sscsr.history import PAGE, History

log = logging.getLogger(__name__)

PROBE_EVERY = 1 << 23
"""Samples between the tests of the floor."""


class Witness(Protocol):
    """Is shown the detector's work."""

    def saw(self, slab: Slab) -> None: ...

    def drop(self, box: Box, reason: str) -> None: ...


class Detector:
    """Reads the stream from `history`, which its owner fills, and keeps for `KEPT` samples before `position`."""

    def __init__(
        self,
        history: History,
        sample_rate: float,
        interval: float,
        sensitivity: float = DEFAULT_SENSITIVITY,
        witness: Witness | None = None,
    ) -> None:
        """`interval`: samples between the boxes of a signal that goes on."""
        self.history, self._witness = history, witness
        self._settings = sample_rate, interval, least_odds(sensitivity)
        self._sensitivity = sensitivity
        self._use(Grid.for_rate(sample_rate))
        self.position = 0
        """Of the next slab."""
        self._next_probe = LOOK_BACK * self.grid.slab
        self._floor_signal: tuple[Band, float] | None = None
        self._reported_left_out = 0

    def _use(self, grid: Grid) -> None:
        sample_rate, interval, odds = self._settings
        self.grid = grid
        self._scanner = Scanner(grid, max(CONTOUR, odds / 4))
        self._tracker = Tracker(grid, sample_rate, interval)

    @property
    def undecided(self) -> int:
        """No later box starts before this position."""
        return self._tracker.undecided(self.position)

    @property
    def open_tracks(self) -> set[int]:
        return {track.number for track in self._tracker.tracks}

    def advance(self) -> Iterator[Box]:
        """Go through the whole slabs that the history holds, a page at a time."""
        while whole := min(self.history.end - self.position, PAGE - self.position % PAGE) // self.grid.slab:
            samples = self.history.read(self.position, self.position + whole * self.grid.slab)
            for slab in self._scanner.scan(self.position, samples):
                yield from self._follow(slab)

    def finish(self) -> Iterator[Box]:
        """The stream has ended."""
        length = self.history.end
        if length < self.grid.slab:
            self._use(Grid.for_length(length))
        if length < (LOOK_BACK + 1) * self.grid.slab:
            self._next_probe = 0
        yield from self.advance()
        if length > self.position:
            # The last slab reaches back over the one before it. Padding would be a step in the noise.
            start = max(0, length - self.grid.slab)
            (slab,) = self._scanner.scan(start, np.resize(self.history.read(start, length), self.grid.slab))
            slab.fresh = self.position
            yield from self._follow(slab)
        yield from self._real(self._tracker.finish())

    def _follow(self, slab: Slab) -> list[Box]:
        self.position = min(slab.end, self.history.end)
        if slab.usable and slab.start >= self._next_probe:
            self._next_probe = slab.start + PROBE_EVERY
            band = floor_signal(slab, finite(self.history.read(max(0, self.position - TESTED), self.position)))
            self._floor_signal = band and (band, slab.band_power(band.low, band.high))
        if self._floor_signal:
            bands = with_floor_signal(slab, *self._floor_signal)
            slab.bands, self._floor_signal = (bands, self._floor_signal) if bands else (slab.bands, None)
        if self._witness:
            self._witness.saw(slab)
        boxes = self._tracker.follow(slab)
        if self._tracker.left_out > 2 * self._reported_left_out:
            self._reported_left_out = self._tracker.left_out
            log.warning(
                "over %d signals at once: the weakest new ones were left out, %d times so far",
                *(MAX_TRACKS, self._reported_left_out),
            )
        return boxes and self._real(boxes)

    def _real(self, boxes: list[Box]) -> list[Box]:
        kept = []
        for box in boxes:
            if box.start >= self.position:  # in the copies that fill the slab of a very short stream
                continue
            box = box._replace(end=min(box.end, self.position), now=self.position)
            if not (reason := objection(box, self.history, self.grid, self._sensitivity)):
                kept.append(box)
            elif self._witness:
                self._witness.drop(box, reason)
        return kept
