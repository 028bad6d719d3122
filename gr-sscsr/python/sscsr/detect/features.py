"""What the detector's network is shown of a slab. Levels are natural logarithms of power."""

from typing import NamedTuple

import numpy as np

from sscsr.detect.spectrogram import Spectrograms
from sscsr.dsp import quantile

FINE_CHANNELS, COARSE_CHANNELS = 4, 16
ROWS = 32
"""A slab's coarse frames are averaged into this many rows, to find each bin's highest and lowest level."""
DYNAMIC_RANGE = 1e-10
RECENT_WEIGHT = 0.25
BACKGROUND_SLABS = 24
BACKGROUND_STEP = 0.4
"""A slab moves the background as if it were at most this far above it, so a new signal stands out for long."""
BACKGROUND_FALL = 1.5
"""The background is never further than this above the present level."""
CLIP_STRIDE = 15
"""Odd, so that both I and Q are looked at."""
CLIPPED_SHARE = 0.005
TINY = np.float32(1e-37)


class Features(NamedTuple):
    fine: np.ndarray
    """`[slabs, FINE_CHANNELS, bins]`: level, steadiness, recent level and background."""
    coarse: np.ndarray
    """`[slabs, COARSE_CHANNELS, coarse bins]`: how each coarse bin's amplitude varies in time."""
    reference: np.ndarray
    """`[slabs]`: the level that the others are measured from, near the noise. It makes them independent of gain."""
    power: np.ndarray
    """`[slabs, bins]`: the mean of the fine spectrogram's power."""
    clipped: np.ndarray
    """`[slabs]`: whether the converter was overdriven."""


def describe(slabs: np.ndarray, spectra: Spectrograms) -> Features:
    """All that a slab shows by itself. `Memory.recall` fills in the two channels that need earlier slabs."""
    count, frames, bins = spectra.fine.shape
    power = np.einsum("stf,stf->sf", spectra.fine, spectra.fine) / np.float32(frames)
    least = power.max(1, keepdims=True) * np.float32(DYNAMIC_RANGE) + TINY
    power += least
    level = np.log(power)
    reference = quantile(np.einsum("sgf->sg", level.reshape(count, 32, -1)), 0.3) * np.float32(32 / bins)
    fine = np.empty((count, FINE_CHANNELS, bins), np.float32)
    np.subtract(level, reference[:, None], out=fine[:, 0])
    fine[:, 1] = np.square(np.einsum("stf->sf", spectra.fine) / np.float32(frames)) / power

    values = slabs.view(np.float32)
    peak = np.maximum(values.max(1), -values.min(1))[:, None]
    sampled = np.abs(values[:, ::CLIP_STRIDE])
    near_rail = np.count_nonzero(sampled > np.float32(0.97) * peak, axis=1)[:, None] / sampled.shape[1]
    # A clean tone spends 16% of its time that near its peak, but never much of it at one value.
    clipped = np.count_nonzero(sampled == peak, axis=1) > CLIPPED_SHARE * sampled.shape[1]

    coarse = np.empty((count, COARSE_CHANNELS, spectra.coarse.shape[2]), np.float32)
    powers, shapes = _time_statistics(spectra.coarse, least)
    coarse[:, :3] = powers.transpose(1, 0, 2)
    coarse[:, 3], coarse[:, 4] = powers[0].max(1, keepdims=True), np.square(peak)
    coarse[:, :5] = (np.log(coarse[:, :5] + least[:, None]) - reference[:, None, None]) / 4
    offsets = np.abs(np.arange(coarse.shape[2]) - coarse.shape[2] // 2)
    place = 1 / (1 + offsets) - 2 * offsets / len(offsets)
    for channel, each in enumerate(
        [*shapes, place, 3 * np.sqrt(near_rail), clipped[:, None], np.log2(bins / 2048) / 2], 5
    ):
        coarse[:, channel] = each
    return Features(fine, coarse, reference, power, clipped)


def _time_statistics(cells: np.ndarray, least: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """Of amplitudes `[slabs, frames, bins]`: the mean, highest and lowest power, and measures that have no unit.

    The correlations tell FSK's tones, which alternate, from harmonics, which follow the signal that makes them.
    """
    count, frames, bins = cells.shape
    scale = np.float32(1 / frames)
    rows = cells.reshape(count, ROWS, -1, bins)
    row_power = np.einsum("srtf,srtf->srf", rows, rows) * np.float32(ROWS / frames)
    mean_power = row_power.mean(1) + least
    mean = np.einsum("stf->sf", cells) * scale
    spread = np.sqrt(np.maximum(mean_power - mean**2, mean_power * np.float32(1e-3)))

    def standardised(series: np.ndarray) -> np.ndarray:
        series = series - series.mean(1, keepdims=True)
        return series / (np.sqrt(np.einsum("st,st->s", series, series) * scale)[:, None] + TINY)

    def lagged(frames_later: int, bins_up: int) -> np.ndarray:
        first, second = slice(bins - bins_up), slice(bins_up, None)
        products = np.einsum("stf,stf->sf", cells[:, : frames - frames_later, first], cells[:, frames_later:, second])
        result = np.zeros_like(mean)
        covariance = products / np.float32(frames - frames_later) - mean[:, first] * mean[:, second]
        result[:, bins_up // 2 : bins - bins_up // 2] = covariance / (spread[:, first] * spread[:, second])
        return np.clip(result, -1, 1)

    liveliest = spread.argmax(1)
    total = standardised(np.sqrt(np.einsum("stf,stf->st", cells, cells)))
    lead = standardised(cells[np.arange(count), :, liveliest])
    with_total, with_lead = (np.einsum("stf,st->sf", cells, series) * scale / spread for series in (total, lead))
    # Both of a burst's tones follow the total power. Only with that taken out do they oppose each other.
    common = np.einsum("st,st->s", total, lead)[:, None] * scale
    with_lead_alone = (with_lead - common * with_total) / np.sqrt(np.float32(1.02) - common**2)
    partner = (with_lead_alone * spread).argmin(1)
    places = np.arange(bins)
    between = (places - liveliest[:, None]) * (places - partner[:, None]) <= 0
    opposition = -(with_lead_alone * spread)[np.arange(count), partner] / spread.max(1)
    shapes = [
        np.log(spread / np.sqrt(mean_power)) + np.float32(0.75),
        *(with_total, with_lead, with_lead_alone, between * opposition[:, None], lagged(1, 0), lagged(0, 2)),
    ]
    return np.stack([mean_power, row_power.max(1), row_power.min(1)]), [2 * shape for shape in shapes]


class Memory:
    """The recent level of each fine bin, in which a weak signal adds up, and the background: what is always there."""

    def __init__(self) -> None:
        self._count = 0

    def recall(self, features: Features, usable: np.ndarray) -> None:
        """Fill in the last two fine channels of consecutive slabs. Those not `usable` are left out of the memory."""
        for fine, reference, use in zip(features.fine, features.reference, usable, strict=True):
            if not use:
                continue
            level = fine[0] + reference
            self._count += 1
            if self._count == 1:
                self._recent, self._background = level.copy(), level.copy()
            self._recent += (level - self._recent) * max(RECENT_WEIGHT, 1 / self._count)
            np.subtract(self._recent, reference, out=fine[2])
            np.subtract(self._background, reference, out=fine[3])
            self._background += np.minimum(level - self._background, BACKGROUND_STEP) / min(
                self._count, BACKGROUND_SLABS
            )
            np.minimum(self._background, level + BACKGROUND_FALL, out=self._background)
