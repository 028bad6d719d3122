"""Samples in, boxes out."""

import logging
from collections.abc import Callable, Iterator

import numpy as np

from sscsr.detect.floor import floor_signal, is_signal, may_be_floor, with_floor_signal
from sscsr.detect.network import CONTOUR, Band
from sscsr.detect.scanner import Scanner
from sscsr.detect.slab import Slab
from sscsr.detect.spectrogram import Grid
from sscsr.detect.track import Box
from sscsr.detect.tracker import LOOK_BACK, MAX_TRACKS, Tracker
from sscsr.dsp import power
from sscsr.history import History
from sscsr.workers import Workers

log = logging.getLogger(__name__)

DEFAULT_SENSITIVITY = 0.5
BATCH = 1 << 18
"""Samples."""
PROBED = 1 << 16
PROBE_EVERY = 1 << 23
"""Samples that the floor is tested on, and between its tests."""
SHORTEST = 48
"""Samples. A burst that is over sooner is a click."""


def least_odds(sensitivity: float) -> float:
    """The log-odds that the network must give a signal at some time: 11.5 at 0, 2.5 at 0.5, and `CONTOUR` at 1."""
    return CONTOUR + 12 * (1 - sensitivity) ** 2


class Detector:
    """Reads the stream from `history`, which its owner fills, and must keep from `oldest_needed` on."""

    def __init__(
        self,
        history: History,
        sample_rate: float,
        interval: float,
        sensitivity: float = DEFAULT_SENSITIVITY,
        workers: Workers | None = None,
        watch: Callable[[Slab], None] | None = None,
    ) -> None:
        """`interval`: samples between the boxes of a signal that goes on. `watch` is shown each slab."""
        self._history, self._watch = history, watch
        self._settings = sample_rate, interval, least_odds(sensitivity), workers or Workers()
        self._use(Grid.for_rate(sample_rate))
        self.position = 0
        """Of the next slab."""
        self._next_probe = LOOK_BACK * self.grid.slab
        self._floor_signal: tuple[Band, float] | None = None
        self._reported_left_out = 0

    def _use(self, grid: Grid) -> None:
        sample_rate, interval, odds, workers = self._settings
        self.grid = grid
        self._scanner = Scanner(grid, max(CONTOUR, odds / 4), workers)
        self._tracker = Tracker(grid, sample_rate, interval, odds)

    @property
    def undecided(self) -> int:
        """No later box starts before this position."""
        return self._tracker.undecided(self.position)

    @property
    def open_tracks(self) -> set[int]:
        return {track.number for track in self._tracker.tracks}

    @property
    def oldest_needed(self) -> int:
        return self.position - max(PROBED, (LOOK_BACK + 1) * self.grid.slab)

    def advance(self) -> Iterator[list[Box]]:
        """Go through the whole slabs that the history holds. Gives the boxes that each completes, if there are any."""
        size = self.grid.slab
        stop = self._history.end - (self._history.end - self.position) % size
        starts = range(self.position, stop, BATCH)
        for slab in self._scanner.scan((start, self._history.read(start, min(start + BATCH, stop))) for start in starts):
            if boxes := self._follow(slab):
                yield boxes

    def finish(self) -> Iterator[list[Box]]:
        """The stream has ended."""
        length = self._history.end
        if length < self.grid.slab:
            self._use(Grid.for_length(length))
        if length < (LOOK_BACK + 1) * self.grid.slab:
            self._next_probe = 0
        yield from self.advance()
        if length > self.position:
            # The last slab reaches back over the one before it. Padding would be a step in the noise.
            start = max(0, length - self.grid.slab)
            (slab,) = self._scanner.scan([(start, np.resize(self._history.read(start, length), self.grid.slab))])
            slab.fresh = self.position
            yield self._follow(slab)
        yield self._real(self._tracker.finish())

    def _follow(self, slab: Slab) -> list[Box]:
        self.position = min(slab.end, self._history.end)
        if slab.usable and slab.start >= self._next_probe:
            self._next_probe = slab.start + PROBE_EVERY
            band = floor_signal(slab, self._latest(0, self.position))
            self._floor_signal = band and (band, slab.band_power(band.low, band.high))
        if self._floor_signal:
            bands = with_floor_signal(slab, *self._floor_signal)
            slab.bands, self._floor_signal = (bands, self._floor_signal) if bands else (slab.bands, None)
        if self._watch:
            self._watch(slab)
        boxes = self._tracker.follow(slab)
        if self._tracker.left_out > 2 * self._reported_left_out:
            self._reported_left_out = self._tracker.left_out
            log.warning(
                "over %d signals at once: the weakest new ones were left out, %d times so far",
                *(MAX_TRACKS, self._reported_left_out),
            )
        return boxes and self._real(boxes)

    def _latest(self, start: int, end: int) -> np.ndarray:
        return np.nan_to_num(self._history.read(max(start, end - PROBED, self.oldest_needed), end), posinf=0, neginf=0)

    def _real(self, boxes: list[Box]) -> list[Box]:
        """Those that their samples bear out, where a spectrogram cannot be sure."""
        boxes = [box._replace(end=min(box.end, self.position)) for box in boxes if box.start < self.position]
        return [box for box in boxes if not self._is_click(box) and not self._is_floor(box)]

    def _is_click(self, box: Box) -> bool:
        if box.end - box.start > self.grid.bins // 8 or box.start < self.oldest_needed:
            return False
        levels = power(self._history.read(box.start, box.end)).astype(float)
        return bool(levels.sum() ** 2 < SHORTEST * np.sum(levels**2) / 2)

    def _is_floor(self, box: Box) -> bool:
        lasting = box.end - box.start >= min(self.grid.slab, self.position) and box.end > self.oldest_needed
        if not lasting or self._floor_signal or not may_be_floor(box, box.start == 0 or box.unchanged):
            return False
        return not is_signal(self._latest(box.start, box.end), box.low, box.high)
