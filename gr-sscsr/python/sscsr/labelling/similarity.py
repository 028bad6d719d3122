"""How alike two transmissions are, without a trained model."""

import numpy as np
from scipy import fft

from sscsr.dsp import power, runs, smooth, unit_power

BANDS = 20
DURATION_BINS = np.arange(2, 13, 1 / 6)
"""log2 of samples."""


def _rhythm(trace: np.ndarray) -> np.ndarray:
    """How the trace's variance is spread over logarithmic bands of frequency."""
    spectrum = power(fft.rfft(trace - trace.mean(1, keepdims=True))).mean(0)
    edges = np.geomspace(1, len(spectrum), BANDS + 1)
    return np.diff(np.interp(edges, np.arange(len(spectrum)) + 0.5, np.cumsum(spectrum)))


def _durations(states: np.ndarray) -> np.ndarray:
    """A soft histogram of how long True lasts, leaving out what a window's edge cuts."""
    lengths = [stop - start for row in states for start, stop in runs(row) if start and stop < len(row)]
    weights = np.exp(-(((np.log2(lengths or [1])[:, None] - DURATION_BINS) / 0.12) ** 2) / 2)
    return weights.sum(0)


def _shares(values: np.ndarray) -> np.ndarray:
    return np.sqrt(values / (values.sum() + 1e-12))


def describe(windows: np.ndarray) -> np.ndarray:
    """Of windows `[n, window]` at 0 Hz: pulse and gap lengths, and the rhythm of amplitude and of frequency."""
    windows = unit_power(windows.reshape(1, -1)).reshape(windows.shape)
    envelope = smooth(np.abs(windows), 4)
    on = envelope > np.quantile(envelope, 0.98) / 2
    turning = smooth(np.angle(windows[:, 1:] * windows[:, :-1].conj()), 4) * on[:, 1:]
    keyed = np.mean(on) < 0.9
    high = on if keyed else turning > turning.mean()
    return np.concatenate(
        [
            _shares(_durations(high)),
            _shares(_durations(~high)),
            _shares(_rhythm(envelope if keyed else turning)),
            [keyed, 2 * np.mean(on), 3 * np.std(turning)],
        ]
    )
