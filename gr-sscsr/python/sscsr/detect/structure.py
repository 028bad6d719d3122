"""Is what fills a band a signal, or only filtered noise? A spectrogram cannot tell, but the samples can."""

import numpy as np

from sscsr.dsp import power, smooth
from sscsr.fourier import transform, transform_size

GAUSSIAN_RATIO = 4 / np.pi
"""E|x|^2 / (E|x|)^2 of Gaussian noise. PSK gives about 1.07, and 64QAM 1.15."""
STEADIER = -0.07
"""How far below that a signal must be."""
PIECES = 7
SHORTEST_SYMBOL = 14
LONGEST_SYMBOL = 8192
"""Of OFDM, in samples at the signal's own bandwidth."""
LAGS_TRIED = 6
"""Pilots and training symbols repeat too, and may do so more strongly than the prefix."""
LINE = 8
"""A bin this far above those around it is a spur or a DC offset."""
TONE_SHARE = 0.08


def has_structure(bins: np.ndarray) -> bool:
    """Whether a band has a steady envelope, a symbol clock or a cyclic prefix. `bins` is its part of a transform."""
    if len(bins) < 8 * PIECES:
        return False
    bins = bins / (np.abs(bins).max() + np.float32(1e-30))
    strength = power(bins)
    level = np.maximum(smooth(np.minimum(strength, 20 * np.median(strength[::7])), len(bins) // 8), 1e-12)
    # A strong tone has a steady envelope too. Weak lines stay, as a signal that repeats itself is made of them.
    departure = _departure(bins * (strength < TONE_SHARE * strength.sum() + LINE * level))
    if departure < STEADIER - 1.2 / np.sqrt(len(bins)):
        return True
    flat = (bins * ((strength < LINE * level) / np.sqrt(level))).astype(np.complex64)  # no slope or spur is a rhythm
    samples = transform(flat / np.float32(len(flat) ** 0.5), transform_size(2 * len(bins)), "backward")
    # Interpolated noise has a clock too, so the envelope must also be somewhat steady.
    return (departure < STEADIER / 3 and _has_symbol_clock(samples, len(bins))) or _has_cyclic_prefix(flat, samples)


def _departure(bins: np.ndarray) -> float:
    """Of the envelope from that of Gaussian noise."""
    envelope = np.abs(transform(bins, transform_size(len(bins)), "backward")).astype(np.float64)
    pieces = envelope[: len(envelope) // PIECES * PIECES].reshape(PIECES, -1)
    ratios = (np.mean(pieces**2, axis=1) + GAUSSIAN_RATIO * 1e-30) / (np.mean(pieces, axis=1) ** 2 + 1e-30)
    # The median ignores a burst or a gain step in a few of the pieces.
    return float(np.median(ratios)) - GAUSSIAN_RATIO


def _has_symbol_clock(samples: np.ndarray, width: int) -> bool:
    """One line in the envelope's spectrum, near the signal's `width` in bins. Periodic clicks make many."""
    lines = power(transform(power(samples), kind="real"))[width // 3 : width]
    contrast = lines / (smooth(lines, max(100, width // 16)) + 1e-30)
    return 1 <= np.count_nonzero(contrast > np.log(width) + 7) <= 3


def _has_cyclic_prefix(flat: np.ndarray, samples: np.ndarray) -> bool:
    """OFDM repeats itself one symbol later, but only for a part of each symbol; spurs and echoes do so always."""
    size = len(samples)
    correlation = np.abs(transform(power(flat), size, "real"))[: min(2 * LONGEST_SYMBOL, size // 8)]
    if len(correlation) < 4 * SHORTEST_SYMBOL:
        return False
    peaks = (correlation - 3 * smooth(correlation, 63))[2 * SHORTEST_SYMBOL :]
    strongest = np.argpartition(peaks, -LAGS_TRIED)[-LAGS_TRIED:]
    significant = strongest[peaks[strongest] > max(0.02, 2.5 / np.sqrt(len(flat))) * correlation[0]]
    return any(_repeats_in_rhythm(samples, lag + 2 * SHORTEST_SYMBOL) for lag in significant.tolist())


def _repeats_in_rhythm(samples: np.ndarray, lag: int) -> bool:
    size = len(samples)
    rhythm = power(transform(samples * np.roll(samples, lag).conj()))
    symbol_rates = rhythm[int(size / lag / 1.6) : int(size / lag / 1.015) + 1]
    return bool(symbol_rates.max() > 20 * np.median(rhythm[: 8 * size // lag]))
