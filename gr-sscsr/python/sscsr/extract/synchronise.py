"""Blind symbol and carrier recovery, so that a network sees PSK and QAM as still constellations."""

import cmath
import math

import numpy as np

from sscsr.dsp import phasor, power, quantile, root_raised_cosine
from sscsr.fourier import planned, transform, transform_size

SAMPLES_PER_SYMBOL = 4
SYMBOL_RATES = (0.14, 0.42)
"""Cycles a sample: where the rate of a linear modulation lies once its bandwidth is normalised."""
LINE_THRESHOLD = 5.0
KEPT_SHARE = 0.75
"""Of the power. A matched filter that passes less was made from some other rhythm, such as FSK's."""
DEEP_LINE, KEPT_SHARE_OF_PULSES = 0.15, 0.6
"""Pulses shorter than a symbol are wider than the filter, but make a line that FSK cannot."""
OVERSAMPLING = 4
PARTS, GROUPS = 8, 8
"""The symbol rates are cut into parts, each with its own level, and those into groups, each with one candidate."""
MATCHED_FILTER, MATCHED_REACH = root_raised_cosine(0.4), 0.7


def recover_symbols(samples: np.ndarray) -> np.ndarray | None:
    """Of 64 or more samples at unit power. Every fourth sample of the result is a symbol. None if there is no clock."""
    size = transform_size(len(samples))
    strength = power(samples)
    total = float(strength.sum())
    lines = transform(strength - np.float32(total / len(samples)), OVERSAMPLING * size, "real")
    low, high = (int(rate * OVERSAMPLING * size) for rate in SYMBOL_RATES)
    candidates = np.abs(lines[low : high - (high - low) % (PARTS * GROUPS)]).reshape(PARTS * GROUPS, -1)
    # The self-noise of the envelope falls with frequency, so each part is judged against its own level.
    medians = quantile(candidates.reshape(PARTS, -1)[:, ::OVERSAMPLING], 0.5)
    places = candidates.argmax(1) + np.arange(0, candidates.size, candidates.shape[1])
    peaks, levels = (
        candidates.ravel()[places],
        np.interp(places * (PARTS / candidates.size) - 0.5, np.arange(PARTS), medians),
    )
    peaks *= peaks > levels * math.sqrt((math.log(candidates.size) + LINE_THRESHOLD) / math.log(2))
    if not peaks.any():
        return None
    best = low + int(places[peaks.argmax()])  # the strongest, so the clock and not its harmonic
    rate = best / (OVERSAMPLING * size)
    first = -cmath.phase(lines[best]) / (2 * math.pi) % 1 / rate

    spectrum, half = transform(samples, size), int(MATCHED_REACH * rate * size)
    response = MATCHED_FILTER(np.arange(half + 1, dtype=np.float32) / np.float32(rate * size)) * np.float32(1 / size)
    passed = np.concatenate([spectrum[-half:] * response[:0:-1], spectrum[: half + 1] * response])
    pulsed = abs(lines[best]) > DEEP_LINE * total
    if power(passed).sum() * size < (KEPT_SHARE_OF_PULSES if pulsed else KEPT_SHARE) * total:
        return None
    count = int((len(samples) - 1 - first) * rate) * SAMPLES_PER_SYMBOL
    times = np.arange(count) * (OVERSAMPLING / (rate * SAMPLES_PER_SYMBOL)) + first * OVERSAMPLING
    index = times.astype(int)
    with planned((OVERSAMPLING * size,), "backward") as plan:
        padded = plan.input_array
        padded[: half + 1], padded[half + 1 : -half], padded[-half:] = passed[half:], 0, passed[:half]
        plan.execute()
        before, after = plan.output_array.take(index), plan.output_array[1:].take(index)
    return before + (after - before) * (times - index).astype(np.float32)


def recover_carrier(windows: np.ndarray) -> np.ndarray:
    """Stop the constellation of each window `[windows, samples]` turning, by the line in its fourth power."""
    symbols = windows[:, ::SAMPLES_PER_SYMBOL]
    size = transform_size(8 * symbols.shape[1])
    lines = transform(np.square(np.square(symbols)), size)
    evidence = power(lines)
    best = (evidence + evidence.sum(0) * np.float32(2 / len(lines))).argmax(1)
    phase = np.angle(-lines[np.arange(len(lines)), best]) * np.float32(-1 / (8 * np.pi))
    turning = (((best / size + 0.5) % 1 - 0.5) / (-4 * SAMPLES_PER_SYMBOL)).astype(np.float32)
    return windows * phasor(phase[:, None] + turning[:, None] * np.arange(windows.shape[1], dtype=np.float32))
