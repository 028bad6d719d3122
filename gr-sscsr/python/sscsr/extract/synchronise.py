"""Blind symbol and carrier recovery, so that a network sees PSK and QAM as still constellations."""

import numpy as np
from scipy import fft

from sscsr.dsp import phasor, power, quantile, root_raised_cosine, transform_size

SAMPLES_PER_SYMBOL = 4
SYMBOL_RATES = (0.14, 0.42)
"""Cycles a sample: where the rate of a linear modulation lies once its bandwidth is normalised."""
LINE_THRESHOLD = 5.0
KEPT_SHARE = 0.75
"""Of the power. A matched filter that passes less was made from some other rhythm, such as FSK's."""
DEEP_LINE, KEPT_SHARE_OF_PULSES = 0.15, 0.6
"""Pulses shorter than a symbol are wider than the filter, but make a line that FSK cannot."""
OVERSAMPLING = 4
MATCHED_FILTER = root_raised_cosine(0.4)


def recover_symbols(samples: np.ndarray) -> np.ndarray | None:
    """Filtered and resampled so that every fourth sample is a symbol. None if there is no symbol clock."""
    size = transform_size(len(samples))
    strength = power(samples)
    lines = fft.rfft(strength - strength.mean(), OVERSAMPLING * size)
    low, high = (int(rate * OVERSAMPLING * size) for rate in SYMBOL_RATES)
    candidates = power(lines[low:high])
    # The self-noise of the envelope falls with frequency, so each part is judged against its own level.
    parts = candidates[: len(candidates) // 8 * 8].reshape(8, -1)
    centres = (np.arange(8) + 0.5) * parts.shape[1]
    medians = np.interp(np.arange(len(candidates)), centres, quantile(parts[:, ::2], 0.5))
    significant = candidates > medians * ((np.log(len(candidates)) + LINE_THRESHOLD) / np.log(2))
    if not significant.any():
        return None
    best = int((candidates * significant).argmax())  # the strongest, so the clock and not its harmonic
    rate = (low + best) / (OVERSAMPLING * size)
    first = -np.angle(lines[low + best]) / (2 * np.pi) % 1 / rate

    spectrum = fft.fft(samples, size) * MATCHED_FILTER(fft.fftfreq(size).astype(np.float32) / np.float32(rate))
    pulsed = abs(lines[low + best]) > DEEP_LINE * strength.sum()
    if power(spectrum).sum() < (KEPT_SHARE_OF_PULSES if pulsed else KEPT_SHARE) * size * strength.sum():
        return None
    padded = np.zeros(OVERSAMPLING * size, np.complex64)
    padded[: size // 2], padded[size // 2 - size :] = spectrum[: size // 2], spectrum[size // 2 :]
    fine = fft.ifft(padded, overwrite_x=True)
    count = int((len(samples) - 1 - first) * rate) * SAMPLES_PER_SYMBOL
    fraction, index = np.modf((first + np.arange(count) / (rate * SAMPLES_PER_SYMBOL)) * OVERSAMPLING)
    index = index.astype(int)
    before, after = fine[index], fine[index + 1]
    return before + (after - before) * fraction.astype(np.float32)


def recover_carrier(windows: np.ndarray) -> np.ndarray:
    """Stop the constellation of each window `[windows, samples]` turning, by the line in its fourth power."""
    symbols = windows[:, ::SAMPLES_PER_SYMBOL]
    symbols = symbols / (np.abs(symbols).max() + np.float32(1e-30))
    size = fft.next_fast_len(8 * symbols.shape[1])
    lines = fft.fft(np.square(np.square(symbols)), size)
    evidence = power(lines)
    best = (evidence + 2 * evidence.mean(0)).argmax(1)
    phase = np.angle(-lines[np.arange(len(lines)), best]) / (2 * np.pi)
    turning = fft.fftfreq(size)[best] / SAMPLES_PER_SYMBOL
    return windows * phasor(-(phase[:, None] + turning[:, None] * np.arange(windows.shape[1])) / 4)
