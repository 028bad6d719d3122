"""A found transmission, and what a track must show to count as one."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from sscsr.dsp import power
from sscsr.frontend.grid import Grid
from sscsr.frontend.history import History
from sscsr.frontend.track import Track

MIN_SNR = 1.0
FAINT_SNR = 30
MIN_CELLS = 64
"""Of the spectrogram, for a faint signal. Less is a flickering spur, and too little to name."""
MIN_BURST = 48
"""Samples. Anything shorter is a click."""


@dataclass(frozen=True)
class Signal:
    """Positions are in samples, and frequencies in cycles a sample."""

    start: int
    end: int
    low: float
    high: float
    clear: tuple[float, float]
    """The band around it that no other signal uses."""
    noise: float
    """The power that noise of this density has over the whole band."""
    snr: float | None
    """In its own band, as a ratio. None where no noise could be seen."""
    strongest: int
    history: History

    def excerpt(self, most: int) -> np.ndarray:
        return self.history.excerpt(self.start, self.end, self.strongest, most)


def is_faint(track: Track) -> bool:
    brief = track.active * track.width < MIN_CELLS and track.start == track.began
    return track.snr < (FAINT_SNR if brief else MIN_SNR)


def is_click(track: Track, end: int, grid: Grid, history: History) -> bool:
    if track.active > 2:
        return False
    levels = power(history.excerpt(track.start, end, track.strongest, grid.row)).astype(float)
    return bool(levels.sum() ** 2 < MIN_BURST * np.sum(levels**2))


def clear_band(track: Track, end: int, tracks: Iterable[Track], grid: Grid) -> tuple[float, float]:
    """Halfway to the nearest of the tracks that were on at the same time, on each side."""
    others = [t for t in tracks if not t.broad and t.began < end and track.start < t.end and t is not track]
    below = [(other.high + track.low) / 2 for other in others if other.high <= track.low]
    above = [(other.low + track.high) / 2 for other in others if other.low >= track.high]
    low, high = max([track.middle - grid.bins / 2, *below]), min([track.middle + grid.bins / 2, *above])
    return grid.frequency(low), grid.frequency(high)
