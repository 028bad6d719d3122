"""Is what fills a band a signal, or only noise of an odd shape?"""

import numpy as np
from scipy import fft, ndimage

from sscsr.dsp import power, quantile, smooth

GAUSSIAN_RATIO = 4 / np.pi
"""E|x|^2 / (E|x|)^2 of Gaussian noise. PSK gives about 1.07, 64QAM 1.15, and OOK 2 or more."""
STEADIER, PEAKIER = -0.07, 0.2
"""How far from that noise may be. Real noise has clicks, so it errs upwards."""
CONSTANT = -0.22
PIECES = 7
SHORTEST_SYMBOL = 14
LONGEST_SYMBOL = 8192
"""Of OFDM, in samples at the signal's own bandwidth."""


def has_structure(bins: np.ndarray, ignore_clicks: bool = False) -> bool:
    """`bins` is the transform of an excerpt, cut to the band. Over a whole band, noise often has clicks."""
    if len(bins) < 8 * PIECES:
        return False
    bins = bins / (np.abs(bins).max() + np.float32(1e-30))
    pieces = _envelope(bins)
    tamed = _without_clicks(pieces) if ignore_clicks else pieces
    strength = power(bins)
    independent = 2 * strength.sum(dtype=float) ** 2 / (np.square(strength, dtype=float).sum() + 1e-30)
    chance, departure = 1.2 / np.sqrt(independent + 1), _departure(pieces)
    if departure < STEADIER - chance or _departure(tamed) > PEAKIER + chance:
        return True
    # Flattened, and without its lines, so that neither a slope nor a spur looks like a rhythm.
    level = np.maximum(smooth(np.minimum(strength, 20 * np.median(strength)), len(bins) // 8), 1e-12)
    flat = (bins * (strength < 8 * level) / np.sqrt(level)).astype(np.complex64)
    size = fft.next_fast_len(2 * len(bins))
    samples = fft.ifft(flat, size)
    # Interpolated noise has a clock too, so the envelope must also be somewhat steady.
    may_be_keyed = not ignore_clicks and departure < STEADIER / 3
    return (may_be_keyed and _has_symbol_clock(samples, len(bins))) or _has_cyclic_prefix(flat, samples)


def is_keyed(bins: np.ndarray) -> bool:
    """A constant or an on-off envelope, lines and all. Spurs over noise give neither."""
    pieces = _envelope(bins / (np.abs(bins).max() + np.float32(1e-30)))
    return _departure(pieces) < CONSTANT or _departure(_without_clicks(pieces)) > PEAKIER / 2


def _envelope(bins: np.ndarray) -> np.ndarray:
    """`[PIECES, samples]`."""
    envelope = np.abs(fft.ifft(bins, fft.next_fast_len(len(bins)))).astype(np.float64)
    return envelope[: len(envelope) // PIECES * PIECES].reshape(PIECES, -1)


def _without_clicks(pieces: np.ndarray) -> np.ndarray:
    return np.minimum(pieces, quantile(pieces, 0.85)[:, None])


def _has_symbol_clock(samples: np.ndarray, width: int) -> bool:
    """One line in the envelope's spectrum, near the signal's `width` in bins. Periodic clicks make many."""
    lines = power(fft.rfft(power(samples)))[width // 3 : width]
    contrast = lines / (smooth(lines, max(100, width // 16)) + 1e-30)
    return 1 <= np.count_nonzero(contrast > np.log(width) + 7) <= 3


def _departure(pieces: np.ndarray) -> float:
    ratios = (np.mean(pieces**2, axis=1) + GAUSSIAN_RATIO * 1e-30) / (np.mean(pieces, axis=1) ** 2 + 1e-30)
    # The median ignores a burst or a gain step in a few of the pieces.
    return float(np.median(ratios)) - GAUSSIAN_RATIO


def _has_cyclic_prefix(flat: np.ndarray, samples: np.ndarray) -> bool:
    """OFDM repeats itself one symbol later, but only for a part of each symbol; spurs and echoes do so always."""
    size = len(samples)
    correlation = np.abs(fft.rfft(power(flat), size))[: min(2 * LONGEST_SYMBOL, size // 8)]
    if len(correlation) < 4 * SHORTEST_SYMBOL:
        return False
    peaks = (correlation - 3 * ndimage.median_filter(correlation, 31))[2 * SHORTEST_SYMBOL :]
    lag = int(peaks.argmax()) + 2 * SHORTEST_SYMBOL
    if peaks.max() <= max(0.02, 2.5 / np.sqrt(len(flat))) * correlation[0]:
        return False
    rhythm = power(fft.fft(samples * np.roll(samples, lag).conj()))
    symbol_rates = rhythm[int(size / lag / 1.6) : int(size / lag / 1.015) + 1]
    return bool(symbol_rates.max() > 20 * np.median(rhythm[: 8 * size // lag]))
