"""Whether two tracks are two transmissions, the two tones of one, or one and its distortion."""

from enum import Enum

import numpy as np

from sscsr.dsp import Spectrum
from sscsr.frontend.grid import Grid
from sscsr.frontend.track import Track

CLIPPED_SHARE = 0.04
"""Of values at the extreme. A clean tone has 0.028 within 0.1% of it."""


class Kinship(Enum):
    SEPARATE = 0
    SAME = 1
    BY_PRODUCT = 2


class Scene:
    """The samples during which tracks are compared."""

    def __init__(self, grid: Grid, samples: np.ndarray) -> None:
        self.grid = grid
        self.spectrum = Spectrum(samples)
        values = np.abs(samples.view(np.float32))
        self.clipped = np.mean(values > 0.999 * values.max()) > CLIPPED_SHARE

    def correlation(self, first: Track, second: Track) -> float:
        """Of the two envelopes, less what chance could give."""
        width = min(abs(first.middle - second.middle), 2 * max(first.width, second.width) + 4) / self.grid.bins
        a, b = (self.spectrum.envelope(self.grid.frequency(t.middle), width) for t in (first, second))
        a, b = (a - a.mean()).astype(np.float64), (b - b.mean()).astype(np.float64)
        value = np.sum(a * b) / (np.sqrt(np.sum(a * a) * np.sum(b * b)) + 1e-60)
        return float(np.sign(value) * max(0, abs(value) - 2 / np.sqrt(len(a))))


def lies_within(weak: Track, strong: Track, slack: int) -> bool:
    return weak.start >= strong.began - slack and weak.end <= strong.end + slack


def kinship(strong: Track, weak: Track, scene: Scene, ended: bool) -> Kinship:
    """`weak` lies within `strong` in time. `ended`: the end of both has been seen."""
    grid = scene.grid
    ratio = strong.power / (weak.power + 1e-60)
    gap = max(strong.low, weak.low) - min(strong.high, weak.high)
    if gap < 0:
        return Kinship.SAME if ratio < 10 else Kinship.BY_PRODUCT
    correlation = scene.correlation(strong, weak)
    if correlation < -0.3 and ratio < 10:
        return Kinship.SAME
    mirrored = abs(grid.frequency(strong.middle) + grid.frequency(weak.middle)) * grid.bins < 1 + weak.width / 4
    began_together = strong.began > 0 and abs(weak.began - strong.began) <= grid.row
    fleeting = weak.end - weak.start <= grid.row and min(weak.start - strong.began, strong.end - weak.end) < grid.row
    if (
        (correlation > 0.3 and (ratio > 2 or correlation > 0.7))
        or (abs(correlation) > 0.15 and ratio > 10)
        or (scene.clipped and ratio > 5)
        or (ratio > 30 and (mirrored or fleeting))
        or (ratio > 100 and began_together and ended and abs(weak.end - strong.end) <= grid.row)
    ):
        return Kinship.BY_PRODUCT
    return Kinship.SEPARATE
