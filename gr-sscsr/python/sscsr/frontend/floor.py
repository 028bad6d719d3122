"""The noise floor: what is always there, spurs included, less the signals that never stop."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from sscsr.dsp import Spectrum, power, runs, smooth
from sscsr.frontend.carrier import sideband_width
from sscsr.frontend.grid import Grid
from sscsr.frontend.structure import has_structure, is_keyed

QUARTILE = 0.745
"""The lower quartile of a row of noise, over its mean."""
RAISED = 2.5
NARROW_SHARE = 0.3
"""Of the band. Narrower humps are found by their shape; wider ones only by their structure."""
APPEARED = 30
"""A hump this far above the last floor was switched on, so it needs no other proof."""
PAUSED = 4
"""Nor does one that fell this far for a moment."""
STRONG_HUMP = 5
STRONG_CARRIER = 50
DOMINANT_TONE = 3
"""A tone that was always there is a spur, unless it has this many times the power of all else."""
EDGE_BINS = 3
"""These hold leakage from the other edge of the band."""
EXCERPT_ROWS = 6
FEWEST_LEVELS = 24
"""Noise that spans fewer of a converter's steps is not Gaussian."""
FILLING_SHARE = 0.7


@dataclass(frozen=True)
class Floor:
    level: np.ndarray
    """`[bins]`, the power that is not a signal."""
    filled: bool = False
    """`level` is itself a signal, which fills the band and hides the noise."""


def lower_quartile(values: np.ndarray) -> np.ndarray:
    place = values.shape[-1] // 4
    return np.partition(values, place)[..., place]


def _without_suppressed(rows: np.ndarray) -> np.ndarray:
    """A burst that clips, or turns the gain down, hides the noise while it lasts."""
    totals, floors = rows.mean(1), lower_quartile(rows)
    quiet = totals <= 2 * np.quantile(totals, 0.1)
    return rows[quiet | (floors > 0.8 * np.median(floors[quiet]))]


def survey(grid: Grid, rows: np.ndarray, recent: np.ndarray, last: Floor | None) -> Floor:
    """From spectra `[rows, bins]` spread over the recent past, and the latest samples."""
    rows = _without_suppressed(rows)
    steady = lower_quartile(rows.T) / QUARTILE
    totals = rows.mean(1)
    lull = rows[(totals > 0) & (totals <= 2 * totals[totals > 0].min(initial=np.inf))]
    if len(lull):  # a burst may fill nearly all of the survey
        steady = np.minimum(steady, (1.3 + 2 / len(lull)) * lull.mean(0))
    steady = np.maximum(steady, steady.max() * 1e-9 + 1e-36)
    typical = ndimage.median_filter(steady, 9, mode="nearest")
    # Spurs flicker, so they are taken at their higher level.
    high = np.minimum(-lower_quartile(-rows.T), 4 * steady)
    spurs = (steady > 1.7 * typical) | (high > 1.7 * ndimage.median_filter(high, 9)) & (steady > 1.2 * typical)
    level = np.maximum(typical, ndimage.maximum_filter1d(np.maximum(steady, high) * spurs, 3))
    excerpt = _quietest(recent, grid)
    if not excerpt.any():
        return Floor(level)

    # Soft ends, or the cut itself is a click that stands out wherever the noise is low.
    ramp = np.minimum(np.arange(len(excerpt)), np.arange(len(excerpt))[::-1]).astype(np.float32) / grid.bins
    spectrum = Spectrum(excerpt * np.sin(np.pi / 2 * np.minimum(ramp, 1)) ** 2)
    base = ndimage.grey_opening(smooth(typical, 5), int(NARROW_SHARE * grid.bins), mode="reflect")
    base = np.maximum(base, steady.min()) * 1.1  # an opening follows the dips of the noise
    expected = last.level * max(1, lower_quartile(typical / last.level)) if last else level
    gains = np.minimum(lower_quartile(rows / typical) / QUARTILE, 1)
    found = np.zeros(grid.bins, bool)
    for first, stop in runs(ndimage.binary_dilation(steady > RAISED * base)):
        if stop <= EDGE_BINS or first >= grid.bins - EDGE_BINS:
            continue
        hump = slice(first, stop)
        appeared = np.max(steady[hump] / expected[hump]) > APPEARED
        inner = np.flatnonzero(steady[hump] > RAISED * base[hump]) + first
        presence = np.median(rows[:, inner] / steady[inner], axis=1) / np.maximum(gains, 1e-30)
        paused = np.count_nonzero(presence < 1 / PAUSED) >= 2 or presence.min() < 0.3 / PAUSED
        if appeared or paused or _hump_is_signal(grid, spectrum, steady, base, first, stop):
            level[hump], found[hump] = base[hump], True

    if len(np.unique(excerpt.real[:4096])) < FEWEST_LEVELS:
        return Floor(level)
    return _without_plateaus(grid, excerpt, spectrum, level, base, steady, found)


def _without_plateaus(
    grid: Grid,
    excerpt: np.ndarray,
    spectrum: Spectrum,
    level: np.ndarray,
    base: np.ndarray,
    steady: np.ndarray,
    found: np.ndarray,
) -> Floor:
    """Take out of `level` the signals that are too wide to show as humps on `base`."""
    lowest = np.percentile(base, 3)
    plateaus = runs(base > 2 * RAISED * lowest)
    present = grid.frames(excerpt).mean(0)
    narrower = _above_plateaus(grid, present)
    for first, stop in plateaus or [[0, grid.bins]]:
        share = np.sum((present * narrower)[first:stop]) / (present[first:stop].sum() + 1e-36)
        filling = stop - first > FILLING_SHARE * grid.bins
        frequencies, bins = spectrum.band(grid.frequency(first), grid.frequency(stop))
        # Steady lines that were not found as signals of their own may be this one's, as FSK's tones are.
        lines_steady = 2 * steady[first:stop].sum() > power(bins).mean() / spectrum.duration * (stop - first)
        own_lines = plateaus and share > 0.2 and lines_steady and not found[first:stop].any()
        if own_lines and is_keyed(bins):
            level[first:stop] = lowest
            continue
        if share > 0.5:
            continue
        owner = np.clip(np.rint((frequencies + 0.5) * grid.bins).astype(int), 0, grid.bins - 1)
        if has_structure(bins * ~narrower[owner], ignore_clicks=filling):
            if filling:
                return Floor(np.maximum(level, ndimage.median_filter(steady, 9, mode="nearest")), filled=True)
            level[first:stop] = lowest
    return Floor(level)


def _quietest(samples: np.ndarray, grid: Grid) -> np.ndarray:
    """The stretch that best shows what is always there."""
    length = min(EXCERPT_ROWS * grid.row, len(samples))
    levels = power(samples[: len(samples) // grid.row * grid.row : 4]).reshape(-1, grid.row // 4).mean(1)
    if len(levels) <= EXCERPT_ROWS:
        return samples[: length // grid.bins * grid.bins]
    start = int(np.convolve(levels, np.ones(EXCERPT_ROWS), "valid").argmin()) * grid.row
    return samples[start : start + length]


def _above_plateaus(grid: Grid, present: np.ndarray) -> np.ndarray:
    """Which bins of the spectrum `present` belong to something narrower than a plateau."""
    outline = smooth(present, grid.bins // 24)
    base = ndimage.grey_opening(outline, int(NARROW_SHARE * grid.bins))
    return (present > 30 * base) | (outline > 3 * base)


def _hump_is_signal(grid: Grid, spectrum: Spectrum, steady: np.ndarray, base: np.ndarray, low: int, high: int) -> bool:
    bins = spectrum.band(grid.frequency(low), grid.frequency(high))[1]
    outline = ndimage.median_filter(steady[low:high], 7 if high - low > 10 else 1)  # without a DC spike
    top = low + np.flatnonzero(outline > outline.max() / 5)
    frequencies, inner = spectrum.band(grid.frequency(top[0]), grid.frequency(top[-1] + 1))
    # A Hann window, applied to the bins, so that a line does not leak into the continuum.
    strength = power(np.convolve(inner, [-0.5, 1, -0.5], "same")) / (1.5 * spectrum.duration)
    noise = base[low:high].mean()
    continuum = np.quantile(strength, 0.6) / -np.log(0.4)
    if continuum > RAISED * noise and continuum > strength.mean() / 100:
        at_centre = abs(low + high - grid.bins - 1) < 0.2 * (high - low) + 2
        without_lines = bins * (power(bins) < 30 * continuum * spectrum.duration)
        if (not at_centre and continuum > STRONG_HUMP * noise) or has_structure(without_lines):
            return True
    if strength.max() < 100 * continuum:  # there is no line
        return False
    carrier = float(frequencies[strength.argmax()])
    reach = min(0.2, 0.5 - abs(carrier))
    around = base[max(0, low - round(reach * grid.bins)) : high + round(reach * grid.bins)].max()
    if steady[low:high].max() > STRONG_CARRIER * noise and sideband_width(spectrum, carrier, reach, around):
        return True
    tone = steady[low:high].sum()
    return bool(abs(carrier) > 1 / grid.bins and tone > DOMINANT_TONE * (steady.sum() - tone))
