"""Which of the things that are always in the band are signals, and not spurs or shaped noise."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from sscsr.dsp import Spectrum, power, runs, smooth
from sscsr.extract.carrier import sideband_width
from sscsr.frontend.grid import Grid
from sscsr.frontend.structure import has_structure, is_keyed

NARROW_SHARE, FILLING_SHARE = 0.3, 0.7
"""Of the band. Narrower humps are found by their shape; wider plateaus only by their structure."""
RAISED, STRONG_HUMP, STRONG_CARRIER = 2.5, 5, 50
"""Times the noise."""
LINE, STRONG_LINE = 30, 100
"""Times the continuum around it."""
DOMINANT_TONE = 3
"""A tone is a spur, unless it has this many times the power of all else."""
SIDEBAND_REACH = 0.2
"""Cycles a sample."""


class Band:
    def __init__(self, grid: Grid, excerpt: np.ndarray, steady: np.ndarray, base: np.ndarray) -> None:
        """`steady` `[bins]` is the power that is always there, and `base` the same without its humps."""
        self.grid, self.excerpt, self.steady, self.base = grid, excerpt, steady, base
        self.lowest = np.percentile(base, 3)
        # Soft ends, or the cut itself is a click that stands out wherever the noise is low.
        ramp = np.minimum(np.arange(len(excerpt)), np.arange(len(excerpt))[::-1]).astype(np.float32) / grid.bins
        self.spectrum = Spectrum(excerpt * np.sin(np.pi / 2 * np.minimum(ramp, 1)) ** 2)

    def _cut(self, low: int, high: int) -> tuple[np.ndarray, np.ndarray]:
        return self.spectrum.band(self.grid.frequency(low), self.grid.frequency(high))

    def hump_is_signal(self, low: int, high: int) -> bool:
        steady, duration = self.steady[low:high], self.spectrum.duration
        outline = ndimage.median_filter(steady, 7 if high - low > 10 else 1)  # without a DC spike
        top = low + np.flatnonzero(outline > outline.max() / 5)
        frequencies, inner = self._cut(top[0], top[-1] + 1)
        # A Hann window, applied to the bins, so that a line does not leak into the continuum.
        strength = power(np.convolve(inner, [-0.5, 1, -0.5], "same")) / (1.5 * duration)
        continuum = np.quantile(strength, 0.6) / -np.log(0.4)  # the mean of an exponential distribution
        noise = self.base[low:high].mean()
        if continuum > RAISED * noise and continuum > strength.mean() / STRONG_LINE:
            at_centre = abs(low + high - self.grid.bins - 1) < 0.2 * (high - low) + 2  # where receivers make noise
            bins = self._cut(low, high)[1]
            without_lines = bins * (power(bins) < LINE * continuum * duration)
            if (not at_centre and continuum > STRONG_HUMP * noise) or has_structure(without_lines):
                return True
        has_line = strength.max() >= STRONG_LINE * continuum
        return has_line and self._line_is_signal(float(frequencies[strength.argmax()]), low, high)

    def _line_is_signal(self, carrier: float, low: int, high: int) -> bool:
        reach = min(SIDEBAND_REACH, 0.5 - abs(carrier))
        margin = round(reach * self.grid.bins)
        around = self.base[max(0, low - margin) : high + margin].max()
        strong = self.steady[low:high].max() > STRONG_CARRIER * self.base[low:high].mean()
        if strong and sideband_width(self.spectrum, carrier, reach, around):
            return True
        tone = self.steady[low:high].sum()
        return bool(abs(carrier) > 1 / self.grid.bins and tone > DOMINANT_TONE * (self.steady.sum() - tone))

    def wide_signals(self, found: np.ndarray) -> Iterator[tuple[slice, bool]]:
        """The bins of each signal too wide to show as a hump, and whether it hides all the noise.

        `found` `[bins]` marks the humps that are signals.
        """
        count = self.grid.bins
        plateaus = runs(self.base > 2 * RAISED * self.lowest)
        present = self.grid.frames(self.excerpt).mean(0)
        narrower = _above_plateaus(present)
        for first, stop in plateaus or [[0, count]]:
            plateau, filling = slice(first, stop), stop - first > FILLING_SHARE * count
            narrow_share = np.sum((present * narrower)[plateau]) / (present[plateau].sum() + 1e-36)
            frequencies, bins = self._cut(first, stop)
            # Steady lines that were not found as signals of their own may be this one's, as FSK's tones are.
            lines_steady = 2 * self.steady[plateau].mean() > power(bins).mean() / self.spectrum.duration
            if plateaus and narrow_share > 0.2 and lines_steady and not found[plateau].any() and is_keyed(bins):
                yield plateau, False
            elif narrow_share <= 0.5:
                owner = np.clip(np.rint((frequencies + 0.5) * count).astype(int), 0, count - 1)
                if has_structure(bins * ~narrower[owner], ignore_clicks=filling):
                    yield plateau, filling


def _above_plateaus(present: np.ndarray) -> np.ndarray:
    """Which bins of a spectrum belong to something narrower than a plateau."""
    outline = smooth(present, len(present) // 24)
    base = ndimage.grey_opening(outline, int(NARROW_SHARE * len(present)))
    return (present > LINE * base) | (outline > 3 * base)
