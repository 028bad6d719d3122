"""Where in frequency one block of the spectrogram holds more than noise."""

from typing import NamedTuple

import numpy as np

from sscsr.dsp import runs, smooth
from sscsr.frontend.floor import Floor, noise_level

NARROW_THRESHOLD = 6.0
WIDE_THRESHOLD = 2.8
WIDE_BINS = 15
"""Noise passes either threshold in about one cell in a billion."""
DYNAMIC_RANGE = 1e6
CORE_DEPTH = 20
"""A signal's core is the part within this factor of its peak."""
VALLEY_DEPTH = 5
BRIDGED_BINS = 2
MAX_REGIONS = 64
BROAD_GAIN = 2.5
ASSUMED_SNR = 100
"""Of a signal that fills the band, under which no noise can be seen."""


class Excess(NamedTuple):
    spectrum: np.ndarray
    """`[bins]`: the block's mean power above the noise."""
    noise: np.ndarray
    """`[bins]`: the floor at this block's gain."""
    hits: np.ndarray
    """`[bins]`: whether any row passed a threshold."""
    gain: float
    """The most that the whole band rose in any row: a gain change, or a signal that fills it."""


def measure(rows: np.ndarray, floor: Floor) -> Excess:
    ratio = rows / floor.level
    gains = np.maximum(noise_level(ratio[:, ::2]), 1)
    # Without noise, as in a simulation, rounding error would pass for signals.
    ratio /= np.maximum(gains, ratio.max() / DYNAMIC_RANGE)[:, None]
    peak = ratio.max(0)
    hits = peak > NARROW_THRESHOLD
    if peak.max() > WIDE_THRESHOLD:
        wide = smooth(np.minimum(ratio, NARROW_THRESHOLD), WIDE_BINS, "reflect")
        hits |= wide.max(0) > WIDE_THRESHOLD
    noise = floor.level * gains.mean()
    return Excess(np.maximum(rows.mean(0) - noise, 0), noise, hits, float(gains.max()))


def whole_band(rows: np.ndarray, floor: Floor, excess: Excess) -> Excess | None:
    """Where the whole band has risen, the excess with that rise left in."""
    if not floor.filled and excess.gain <= BROAD_GAIN:
        return None
    noise = np.full(len(floor.level), floor.level.mean() / ASSUMED_SNR) if floor.filled else floor.level
    return excess._replace(spectrum=np.maximum(rows.mean(0) - noise, 0), noise=noise)


def core(spectrum: np.ndarray) -> tuple[int, int]:
    """[low, high) of the unbroken stretch around the peak."""
    top = int(spectrum.argmax())
    return next((low, high) for low, high in _islands(spectrum >= spectrum[top] / CORE_DEPTH) if high > top)


def _islands(mask: np.ndarray) -> list[list[int]]:
    islands: list[list[int]] = []
    for low, high in runs(mask):
        if islands and low - islands[-1][1] <= BRIDGED_BINS:
            islands[-1][1] = high
        else:
            islands.append([low, high])
    return islands


def find_cores(excess: Excess) -> list[tuple[int, int]]:
    """[low, high) of each separate signal."""
    total = np.convolve(excess.spectrum, [0.25, 0.5, 0.25], "same") + excess.noise
    cores = [found for low, high in _islands(excess.hits) for found in _split(total, excess.noise, low, high)]
    return sorted(cores, key=lambda band: -total[band[0]])[:MAX_REGIONS] if len(cores) > MAX_REGIONS else cores


def _split(total: np.ndarray, noise: np.ndarray, low: int, high: int) -> list[tuple[int, int]]:
    """The strongest core of an island, and any others that stand clear of its skirts."""
    top = low + int(total[low:high].argmax())
    peak = total[top]
    foot = max(peak / CORE_DEPTH, min(2 * noise[top], peak / 3))
    edges, others = [], []
    for step, side in ((-1, total[low : top + 1][::-1]), (1, total[top:high])):
        below = np.flatnonzero(side < foot)
        reach = int(below[0]) if len(below) else len(side)
        edges.append(top + step * (reach - 1))
        rest = side[reach:]
        if len(rest) < 3:
            continue
        # Keying spreads power as 1 / f^2; what stays under that is this signal's own.
        skirt = 0.3 * peak * (reach / np.arange(reach, len(side))) ** 2 / max(1, reach / 8)
        clear = np.flatnonzero((rest > VALLEY_DEPTH * np.minimum.accumulate(rest)) & (rest > skirt))
        if len(clear):
            valley = top + step * (reach + int(rest[: clear[0]].argmin()))
            others += _split(total, noise, *((low, valley) if step < 0 else (valley + 1, high)))
    return [(edges[0], edges[1] + 1), *others]
