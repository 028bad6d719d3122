"""Finds the transmissions in a stream, in time and in frequency."""

import math
from collections.abc import Iterator

import numpy as np

from sscsr.frontend.floor import Floor
from sscsr.frontend.grid import Grid, is_usable
from sscsr.frontend.history import History
from sscsr.frontend.regions import measure, whole_band
from sscsr.frontend.signal import Signal, clear_band, is_click, is_faint
from sscsr.frontend.surveyor import Surveyor
from sscsr.frontend.tracker import Tracker

HISTORY = 1 << 21
"""Samples kept. A longer record is judged by its latest part."""
SHORT_ROWS = 8
"""A stream with fewer has too few frames to measure a floor in so many bins."""


class Finder:
    """A signal's samples must be taken before the next signal is asked for."""

    def __init__(self, sample_rate: float, interval: float) -> None:
        """`interval`: seconds between the records of a signal that goes on."""
        self._history = History(HISTORY)
        self._timing = sample_rate, interval
        self._use(Grid.for_rate(sample_rate))
        self._surveyor = Surveyor(self.grid, sample_rate, self._history)
        self._position = 0
        self._length = math.inf

    def _use(self, grid: Grid) -> None:
        self.grid, self._tracker = grid, Tracker(grid, *self._timing, self._history)

    @property
    def undecided(self) -> int:
        """No later signal starts before this position."""
        return min([self._position, *(track.start for track in self._tracker.tracks)])

    def push(self, samples: np.ndarray) -> Iterator[Signal]:
        while len(samples):
            step = self.grid.block if self._surveyor.floor else self._surveyor.warm_up
            wanted = self._position + step - self._history.end
            self._history.append(samples[:wanted])
            if len(samples) >= wanted:
                yield from self._catch_up()
            samples = samples[wanted:]

    def finish(self) -> Iterator[Signal]:
        """The stream has ended."""
        self._length = self._history.end
        if self._surveyor.floor is None and self._length < SHORT_ROWS * self.grid.row:
            self._use(Grid.for_rate(0))
        self._history.append(np.zeros(-self._history.end % self.grid.block, np.complex64))
        yield from self._catch_up()
        if self._surveyor.floor:
            yield from self._close(math.inf, self._surveyor.floor)

    def _catch_up(self) -> Iterator[Signal]:
        if self._surveyor.floor is None:
            self._surveyor.begin(self.grid, self._position, int(min(self._history.end, self._length)))
        while self._position < self._history.end:
            if self._surveyor.floor:
                yield from self._step(self._surveyor.floor)
            self._position += self.grid.block

    def _step(self, floor: Floor) -> Iterator[Signal]:
        grid, position = self.grid, self._position
        end = position + grid.block
        with np.errstate(all="ignore"):
            frames = grid.frames(self._history.read(position, end))
            if end > self._length:  # the frame that the stream's end cuts would be a click
                frames[int(self._length - position) // grid.bins :] = 0
            rows = grid.rows(frames)
        if not is_usable(rows):
            yield from self._close(math.inf, floor)
            return
        excess = measure(rows, floor)
        self._tracker.follow(position, frames, excess, whole_band(rows, floor, excess))
        tracked = len(self._tracker.tracks)
        if tracked:
            yield from self._close(end, floor)
        if end <= self._length:
            self._surveyor.note(grid, position, rows, busy=len(self._tracker.tracks) < tracked)

    def _close(self, now: float, floor: Floor) -> Iterator[Signal]:
        grid = self.grid
        for track, neighbours in self._tracker.close(now, floor.filled):
            end = int(self._length) if track.end + grid.bins > self._length else track.end
            if end > track.start and not is_faint(track) and not is_click(track, end, grid, self._history):
                yield Signal(
                    start=track.start,
                    end=end,
                    low=grid.frequency(track.low),
                    high=grid.frequency(track.high),
                    clear=clear_band(track, end, neighbours, grid),
                    noise=track.noise_density,
                    snr=None if floor.filled else track.snr,
                    strongest=track.strongest,
                    history=self._history,
                )
