"""The noise floor: what is always there, spurs included, less the signals that never stop."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from sscsr.dsp import power, quantile, runs, smooth
from sscsr.frontend.grid import Grid
from sscsr.frontend.steady import NARROW_SHARE, RAISED, Band

QUARTILE = 0.745
"""The lower quartile of a row of noise, over its mean."""
SPUR, FLICKERING_SPUR = 1.7, 1.2
"""How far a spur stands over the bins beside it: always, or always if it often stands higher."""
APPEARED = 30
"""A hump this far above the last floor was switched on, so it needs no other proof."""
PAUSED = 4
"""Nor does one that fell this far for a moment."""
EDGE_BINS = 3
"""These hold leakage from the other edge of the band."""
EXCERPT_ROWS = 6
FEWEST_LEVELS = 24
"""Noise that spans fewer of a converter's steps is not Gaussian."""


@dataclass(frozen=True)
class Floor:
    level: np.ndarray
    """`[bins]`, the power that is not a signal."""
    filled: bool = False
    """`level` is itself a signal, which fills the band and hides the noise."""


def noise_level(values: np.ndarray) -> np.ndarray:
    """The mean of the noise in cells of rows, along the last axis, though most of them hold a signal."""
    return quantile(values, 0.25) / QUARTILE


def survey(grid: Grid, rows: np.ndarray, recent: np.ndarray, last: Floor | None) -> Floor:
    """From spectra `[rows, bins]` spread over the recent past, and the latest samples."""
    rows = _without_suppressed(rows)
    steady = _always_there(rows)
    typical = ndimage.median_filter(steady, 9, mode="nearest")
    level = np.maximum(typical, _spurs(rows, steady, typical))
    excerpt = _quietest(recent, grid)
    if not excerpt.any():
        return Floor(level)

    base = ndimage.grey_opening(smooth(typical, 5), int(NARROW_SHARE * grid.bins), mode="reflect")
    base = np.maximum(base, steady.min()) * 1.1  # an opening follows the dips of the noise
    band = Band(grid, excerpt, steady, base)
    expected = last.level * max(1, quantile(typical / last.level, 0.25)) if last else level
    gains = np.clip(noise_level(rows / typical), 1e-30, 1)
    found = np.zeros(grid.bins, bool)
    for first, stop in runs(ndimage.binary_dilation(steady > RAISED * base)):
        if stop <= EDGE_BINS or first >= grid.bins - EDGE_BINS:
            continue
        hump = slice(first, stop)
        appeared = np.max(steady[hump] / expected[hump]) > APPEARED
        inner = np.flatnonzero(steady[hump] > RAISED * base[hump]) + first
        presence = np.median(rows[:, inner] / steady[inner], axis=1) / gains
        paused = np.count_nonzero(presence < 1 / PAUSED) >= 2 or presence.min() < 0.3 / PAUSED
        if appeared or paused or band.hump_is_signal(first, stop):
            level[hump], found[hump] = base[hump], True

    if len(np.unique(excerpt.real[:4096])) >= FEWEST_LEVELS:
        for plateau, fills_the_band in band.wide_signals(found):
            if fills_the_band:
                return Floor(np.maximum(level, typical), filled=True)
            level[plateau] = band.lowest
    return Floor(level)


def _without_suppressed(rows: np.ndarray) -> np.ndarray:
    """A burst that clips, or turns the gain down, hides the noise while it lasts."""
    totals, floors = rows.mean(1), noise_level(rows)
    quiet = totals <= 2 * np.quantile(totals, 0.1)
    return rows[quiet | (floors > 0.8 * np.median(floors[quiet]))]


def _always_there(rows: np.ndarray) -> np.ndarray:
    steady, totals = noise_level(rows.T), rows.mean(1)
    lull = rows[(totals > 0) & (totals <= 2 * totals[totals > 0].min(initial=np.inf))]
    if len(lull):  # a burst may fill nearly all of the survey; the factor allows for a mean of so few rows
        steady = np.minimum(steady, (1.3 + 2 / len(lull)) * lull.mean(0))
    return np.maximum(steady, steady.max() * 1e-9 + 1e-36)


def _spurs(rows: np.ndarray, steady: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """0 between the spurs. They flicker, so each is taken at its higher level."""
    high = np.minimum(quantile(rows.T, 0.75), 4 * steady)
    flickering = (high > SPUR * ndimage.median_filter(high, 9)) & (steady > FLICKERING_SPUR * typical)
    return ndimage.maximum_filter1d(np.maximum(steady, high) * ((steady > SPUR * typical) | flickering), 3)


def _quietest(samples: np.ndarray, grid: Grid) -> np.ndarray:
    """The stretch that best shows what is always there."""
    length = min(EXCERPT_ROWS * grid.row, len(samples))
    levels = power(samples[: len(samples) // grid.row * grid.row : 4]).reshape(-1, grid.row // 4).mean(1)
    if len(levels) <= EXCERPT_ROWS:
        return samples[: length // grid.bins * grid.bins]
    start = int(np.convolve(levels, np.ones(EXCERPT_ROWS), "valid").argmin()) * grid.row
    return samples[start : start + length]
