"""The noise floor: what is always there, spurs included, less the signals that never stop."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from sscsr.dsp import Spectrum, power, runs, smooth
from sscsr.frontend.grid import Grid
from sscsr.frontend.structure import has_structure

QUARTILE = 0.745
"""The lower quartile of a row of noise, over its mean."""
RAISED = 2.5
NARROW_SHARE = 0.3
"""Of the band. Narrower humps are found by their shape; wider ones only by their structure."""
APPEARED = 30
"""A hump this far above the last floor was switched on, so it needs no other proof."""
STRONG_HUMP = 6
DOMINANT_TONE = 3
"""A tone that was always there is a spur, unless it has this many times the power of all else."""
ASSUMED_SNR = 30
"""Of a signal that fills the band, under which no noise can be seen."""


@dataclass(frozen=True)
class Floor:
    level: np.ndarray
    """`[bins]`, the power that is not a signal."""
    measured: bool = True


def lower_quartile(values: np.ndarray) -> np.ndarray:
    place = values.shape[-1] // 4
    return np.partition(values, place)[..., place]


def survey(grid: Grid, rows: np.ndarray, excerpt: np.ndarray, last: Floor | None) -> Floor:
    """From spectra `[rows, bins]` spread over the recent past, and the latest samples."""
    steady = lower_quartile(rows.T) / (QUARTILE if len(rows) > 3 else 0.8)
    steady = np.maximum(steady, steady.max() * 1e-9 + 1e-36)
    typical = ndimage.median_filter(steady, 9, mode="nearest")
    level = np.maximum(typical, ndimage.maximum_filter1d(np.where(steady > 1.7 * typical, steady, 0), 3))
    if not excerpt.any():
        return Floor(level)

    spectrum = Spectrum(excerpt)
    base = ndimage.grey_opening(smooth(typical, 5), int(NARROW_SHARE * grid.bins), mode="reflect")
    base = np.maximum(base, steady.min()) * 1.1  # an opening follows the dips of the noise
    expected = last.level * max(1, lower_quartile(typical / last.level)) if last else level
    raised = ndimage.binary_dilation(level > RAISED * base)
    for low, high in runs(raised):
        hump = slice(low, high)
        appeared = np.max(steady[hump] / expected[hump]) > APPEARED
        if appeared or _hump_is_signal(grid, spectrum, steady, base, low, high):
            level[hump] = base[hump]

    lowest = np.percentile(base, 3)
    for low, high in runs(base > 2 * RAISED * lowest) or [[0, grid.bins]]:
        frequencies, bins = spectrum.band(grid.frequency(low), grid.frequency(high))
        owner = np.clip(np.rint((frequencies + 0.5) * grid.bins).astype(int), 0, grid.bins - 1)
        if raised[low:high].mean() < 0.5 and has_structure(bins * ~raised[owner]):
            if high - low == grid.bins:
                return Floor(base / ASSUMED_SNR, measured=False)
            level[low:high] = lowest
    return Floor(level)


def _hump_is_signal(
    grid: Grid, spectrum: Spectrum, steady: np.ndarray, base: np.ndarray, low: int, high: int
) -> bool:
    frequencies, bins = spectrum.band(grid.frequency(low), grid.frequency(high))
    strength = power(bins).astype(np.float64) / spectrum.duration
    # Half a bin either side allows for a spur that wanders.
    carrier = frequencies[strength.argmax()]
    beside = np.abs(frequencies - carrier) > 0.5 / grid.bins
    line = strength[~beside].sum()
    noise = base[low:high].mean()
    # The median, because a row of spurs has power beside its strongest line too, but only in lines.
    spread = np.median(strength[beside]) / np.log(2) if beside.any() else 0
    if spread < RAISED * noise or strength[beside].sum() < 0.01 * line:
        if line < 0.8 * strength.sum() and strength.mean() > 30 * noise:
            return has_structure(bins)
        tone = line / spectrum.size
        return bool(abs(carrier) > 1 / grid.bins and tone > DOMINANT_TONE * (steady.mean() - tone))
    at_centre = abs(low + high - grid.bins - 1) < 0.2 * (high - low) + 2
    return bool(not at_centre and spread > STRONG_HUMP * noise) or has_structure(bins)
