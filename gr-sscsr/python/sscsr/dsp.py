"""Small pieces of signal processing. Frequencies are in cycles a sample."""

from collections.abc import Callable

import numpy as np

from sscsr.fourier import transform, transform_size

MAX_POWER = 1e28
"""Beyond this, the transform of a long excerpt overflows float32."""

Response = Callable[[np.ndarray], np.ndarray]
"""Amplitude response at frequencies in cycles a symbol."""


def root_raised_cosine(roll_off: float) -> Response:
    def response(frequency: np.ndarray) -> np.ndarray:
        into_slope = ((1 + roll_off) / 2 - np.abs(frequency)) * (np.pi / 2 / roll_off)
        return np.sin(np.minimum(np.maximum(into_slope, 0), np.pi / 2))

    return response


def raised_cosine(roll_off: float) -> Response:
    root = root_raised_cosine(roll_off)
    return lambda frequency: np.square(root(frequency))


def phasor(cycles: np.ndarray) -> np.ndarray:
    """exp(2 pi j cycles) as complex64."""
    angle = ((cycles - np.rint(cycles)) * (2 * np.pi)).astype(np.float32, copy=False)
    result = np.empty(angle.shape, np.complex64)
    result.real, result.imag = np.cos(angle), np.sin(angle)
    return result


def power(samples: np.ndarray) -> np.ndarray:
    return np.square(np.abs(samples))


def unit_power(samples: np.ndarray) -> np.ndarray:
    return samples * (np.mean(power(samples), axis=-1, keepdims=True) + np.float32(1e-30)) ** np.float32(-0.5)


def block_sums(values: np.ndarray, size: int) -> np.ndarray:
    """Of each `size` values in turn. Any that are left over are dropped."""
    return np.einsum("bv->b", values[: len(values) // size * size].reshape(-1, size))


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


def smooth(values: np.ndarray, width: int) -> np.ndarray:
    """A moving average along the last axis, mirrored at its ends. In float64, so that a peak leaves no residue."""
    width = min(max(1, width), values.shape[-1])
    before, after = values[..., : width // 2 + 1][..., ::-1], values[..., ::-1][..., : (width - 1) // 2]
    running = np.cumsum(np.concatenate([before, values, after], axis=-1), axis=-1, dtype=np.float64)
    return (running[..., width:] - running[..., :-width]) / width


def runs(mask: np.ndarray) -> list[list[int]]:
    """[start, stop) of each stretch of True."""
    padded = np.concatenate([[False], mask, [False]])
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2).tolist()


class Spectrum:
    """One transform of an excerpt, from which any band can be taken."""

    def __init__(self, samples: np.ndarray) -> None:
        self.duration = len(samples)
        self.size = transform_size(len(samples))
        self.bins = transform(samples, self.size)

    def band(self, low: float, high: float) -> tuple[int, np.ndarray]:
        """The first bin's number, and the bins from `low` to `high`, which may reach round the band's edge."""
        first = round(low * self.size)
        count, at = min(max(round(high * self.size) - first, 2), self.size), first % self.size
        return first, np.concatenate([self.bins[at : at + count], self.bins[: max(0, at + count - self.size)]])


def central_band(weights: np.ndarray, tail: float) -> list[float]:
    """The edges, in bins, below and above which the share `tail` of the weight lies."""
    running = np.cumsum(weights)
    targets = running[-1] * np.array([tail, 1 - tail])
    reached = running.searchsorted(targets)
    return (reached + 1 - (running[reached] - targets) / weights[reached]).tolist()


def occupied_band(density: np.ndarray) -> tuple[float, float]:
    """The edges, in bins, of a signal with this power density. Nine tenths of its amplitude spectrum set them.

    Amplitude, because by power a carrier would hide the sidebands that say what it is.
    """
    first, last = central_band(np.sqrt(density), 0.05)
    margin = (last - first) / 0.9 / 2
    return (first + last) / 2 - margin, (first + last) / 2 + margin
