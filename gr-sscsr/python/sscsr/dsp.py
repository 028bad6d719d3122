"""Small pieces of signal processing. Frequencies are in cycles a sample."""

from collections.abc import Callable

import numpy as np
from scipy import fft, ndimage

MAX_POWER = 1e28
"""Beyond this, the transform of a long excerpt overflows float32."""

Response = Callable[[np.ndarray], np.ndarray]
"""Amplitude response at frequencies in cycles a symbol."""


def raised_cosine(roll_off: float) -> Response:
    def response(frequency: np.ndarray) -> np.ndarray:
        into_slope = np.clip((np.abs(frequency) - (1 - roll_off) / 2) / roll_off, 0, 1)
        return np.cos(np.pi / 2 * into_slope) ** 2

    return response


def root_raised_cosine(roll_off: float) -> Response:
    return lambda frequency: np.sqrt(raised_cosine(roll_off)(frequency))


def phasor(cycles: np.ndarray) -> np.ndarray:
    """exp(2 pi j cycles) as complex64."""
    angle = ((cycles - np.rint(cycles)) * (2 * np.pi)).astype(np.float32)
    return np.stack([np.cos(angle), np.sin(angle)], axis=-1).view(np.complex64)[..., 0]


def power(samples: np.ndarray) -> np.ndarray:
    return np.square(samples.real) + np.square(samples.imag)


def unit_power(samples: np.ndarray) -> np.ndarray:
    return samples / np.sqrt(np.mean(power(samples), axis=-1, keepdims=True) + np.float32(1e-30))


def quantile(values: np.ndarray, share: float) -> np.ndarray:
    """Along the last axis, to the nearest value: a tenth of the cost of NumPy's on short arrays."""
    place = round(share * (values.shape[-1] - 1))
    return np.partition(values, place)[..., place]


def finite(samples: np.ndarray) -> np.ndarray:
    """The same, with 0 for each sample that is not a number or is too large to transform."""
    values = samples.view(np.float32)
    if values.min(initial=0) > -(MAX_POWER**0.5) and values.max(initial=0) < MAX_POWER**0.5:
        return samples
    return np.where((np.abs(values) < MAX_POWER**0.5).reshape(-1, 2).all(1), samples, np.complex64(0))


def strongest_part(start: int, end: int, strongest: int, length: int) -> tuple[int, int]:
    """Up to `length` of the positions from `start` to `end`, centred on `strongest` if they can be."""
    start = max(start, min(strongest - length // 2, end - length))
    return start, min(end, start + length)


def smooth(values: np.ndarray, width: int, mode: str = "nearest") -> np.ndarray:
    """A moving average along the last axis, in float64 so that a strong peak leaves no residue."""
    return ndimage.uniform_filter1d(values, max(1, width), output=np.float64, mode=mode)


def runs(mask: np.ndarray) -> list[list[int]]:
    """[start, stop) of each stretch of True."""
    padded = np.concatenate([[False], mask, [False]])
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2).tolist()


def transform_size(count: int) -> int:
    """At most a quarter more. So few sizes occur that their FFT plans stay cached."""
    step = 1 << max(0, count.bit_length() - 3)
    return -(-count // step) * step


class Spectrum:
    """One transform of an excerpt, from which any band can be taken."""

    def __init__(self, samples: np.ndarray) -> None:
        self.duration = len(samples)
        self.size = transform_size(len(samples))
        self.bins = fft.fft(samples, self.size)

    def band(self, low: float, high: float) -> tuple[np.ndarray, np.ndarray]:
        """The frequencies and bins from `low` to `high`, which may reach round the band's edge."""
        first = round(low * self.size)
        index = np.arange(first, max(round(high * self.size), first + 2))
        return index / self.size, self.bins.take(index, mode="wrap")


def occupied_band(density: np.ndarray) -> tuple[float, float]:
    """The edges, in bins, of a signal with this power density. Nine tenths of its amplitude spectrum set them.

    Amplitude, because by power a carrier would hide the sidebands that say what it is.
    """
    running = np.cumsum(np.sqrt(density))
    first, last = np.searchsorted(running, running[-1] * np.array([0.05, 0.95])).tolist()
    margin = max((last - first) / 0.9, 1) / 2
    return (first + last) / 2 - margin, (first + last) / 2 + margin
