"""What the detector's network is shown of a slab. Levels are natural logarithms of power."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from sscsr.detect.spectrogram import Spectrograms
from sscsr.dsp import quantile

FINE_CHANNELS, COARSE_CHANNELS = 4, 15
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
    at_rail = np.mean(np.abs(values[:, ::CLIP_STRIDE]) > np.float32(0.98) * peak, axis=1, dtype=np.float32)
    coarse = np.empty((count, COARSE_CHANNELS, spectra.coarse.shape[2]), np.float32)
    mean_power, levels, shapes = _time_statistics(spectra.coarse, least)
    levels += [*_distortion(mean_power), mean_power.max(1, keepdims=True), np.square(peak)]
    for channel, values in enumerate(levels):
        coarse[:, channel] = (np.log(values + least) - reference[:, None]) / 4
    offsets = np.abs(np.arange(coarse.shape[2]) - coarse.shape[2] // 2)
    place = [1 / (1 + offsets) - 2 * offsets / len(offsets), np.sqrt(at_rail)[:, None] * 3, np.log2(bins / 2048) / 2]
    for channel, values in enumerate(shapes + place, len(levels)):
        coarse[:, channel] = values
    # A clean tone spends 13% of its time within 2% of its peak, but never all of it at one value.
    clipped = np.mean(np.abs(slabs.view(np.float32)[:, ::CLIP_STRIDE]) == peak, axis=1) > 0.005
    return Features(fine, coarse, reference, power, clipped)


def _time_statistics(cells: np.ndarray, least: np.ndarray) -> tuple[np.ndarray, list[np.ndarray], list[np.ndarray]]:
    """Of amplitudes `[slabs, frames, bins]`: the mean power, other powers, and measures that have no unit.

    The correlations tell FSK's tones, which alternate, from harmonics, which follow the signal that makes them.
    """
    count, frames, bins = cells.shape
    scale = np.float32(1 / frames)
    rows = cells.reshape(count, ROWS, -1, bins)
    row_power = np.einsum("srtf,srtf->srf", rows, rows) * np.float32(ROWS / frames)
    mean_power = row_power.mean(1) + least
    mean = np.einsum("stf->sf", cells) * scale
    spread = np.sqrt(np.maximum(mean_power - mean**2, mean_power * np.float32(1e-3)))

    def correlation(series: np.ndarray) -> np.ndarray:
        series = series - series.mean(1, keepdims=True)
        series /= np.sqrt(np.einsum("st,st->s", series, series) * scale)[:, None] + TINY
        return np.einsum("stf,st->sf", cells, series) * scale / spread

    def lagged(frames_later: int, bins_up: int) -> np.ndarray:
        first, second = slice(bins - bins_up), slice(bins_up, None)
        products = np.einsum("stf,stf->sf", cells[:, : frames - frames_later, first], cells[:, frames_later:, second])
        result = np.zeros_like(mean)
        covariance = products / np.float32(frames - frames_later) - mean[:, first] * mean[:, second]
        result[:, bins_up // 2 : bins - bins_up // 2] = covariance / (spread[:, first] * spread[:, second])
        return np.clip(result, -1, 1)

    liveliest = cells[np.arange(count), :, spread.argmax(1)]
    shapes = [
        np.log(spread / np.sqrt(mean_power)) * 2 + np.float32(1.5),
        correlation(liveliest) * 2,
        correlation(np.einsum("stf->st", cells)) * 2,
        lagged(1, 0) * 2,
        lagged(0, 2) * 2,
    ]
    return mean_power, [mean_power, row_power.max(1), row_power.min(1)], shapes


def _distortion(power: np.ndarray) -> list[np.ndarray]:
    """Where a cubic non-linearity would put intermodulation and third harmonics, for spectra `[slabs, bins]`."""
    total = power.sum(1, keepdims=True, dtype=float)
    correlation = fft.ifft(fft.ifftshift(power / total, axes=1), norm="forward")
    products = np.stack([correlation * np.abs(correlation) ** 2, correlation.conj() ** 3])
    return list(np.abs(fft.fftshift(fft.fft(products, norm="forward").real, axes=2)) * total)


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
