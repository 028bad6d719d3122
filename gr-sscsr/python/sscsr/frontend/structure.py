"""Is what fills a band a signal, or only noise of an odd shape?"""

import numpy as np
from scipy import fft, ndimage

from sscsr.dsp import power, smooth

GAUSSIAN_RATIO = 4 / np.pi
"""E|x|^2 / (E|x|)^2 of Gaussian noise. PSK gives about 1.07, 64QAM 1.15, and OOK 2 or more."""
RATIO_MARGIN = 0.05
PIECES = 7
SHORTEST_SYMBOL = 14
LONGEST_SYMBOL = 8192
"""Of OFDM, in samples at the signal's own bandwidth."""


def has_structure(bins: np.ndarray) -> bool:
    """`bins` is the transform of an excerpt, cut to the band."""
    if len(bins) < 8 * PIECES:
        return False
    bins = bins / (np.abs(bins).max() + np.float32(1e-30))
    return _envelope_is_not_gaussian(bins) or _has_cyclic_prefix(bins)


def _envelope_is_not_gaussian(bins: np.ndarray) -> bool:
    envelope = np.abs(fft.ifft(bins, fft.next_fast_len(len(bins)))).astype(np.float64)
    pieces = envelope[: len(envelope) // PIECES * PIECES].reshape(PIECES, -1)
    # The median ignores a burst or a gain step in a few of the pieces.
    ratios = (np.mean(pieces**2, axis=1) + GAUSSIAN_RATIO * 1e-30) / (np.mean(pieces, axis=1) ** 2 + 1e-30)
    strength = power(bins).astype(np.float64)
    independent = 2 * strength.sum() ** 2 / (np.sum(strength**2) + 1e-30)
    return bool(abs(np.median(ratios) - GAUSSIAN_RATIO) > RATIO_MARGIN + 1.2 / np.sqrt(independent + 1))


def _has_cyclic_prefix(bins: np.ndarray) -> bool:
    strength = power(bins)
    # Flattened, and with its lines cut down, so that neither a slope nor a spur looks like repetition.
    strength = np.minimum(strength / (smooth(strength, len(bins) // 8) + 1e-30), 6)
    correlation = np.abs(fft.rfft(strength - strength.mean())) / (strength.sum() + 1e-30)
    correlation = correlation[: min(LONGEST_SYMBOL, len(bins) // 4)]
    if len(correlation) < 2 * SHORTEST_SYMBOL:
        return False
    peaks = (correlation - 3 * ndimage.median_filter(correlation, 15))[SHORTEST_SYMBOL:]
    return bool(peaks.max() > max(0.025, 3.5 / np.sqrt(len(bins))))
