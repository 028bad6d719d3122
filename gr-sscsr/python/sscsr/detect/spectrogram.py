"""Two spectrograms of each slab of the stream: one fine in frequency, and one fine in time.

Slabs are fixed to stream positions, so the way a stream is cut into chunks cannot change a result.
"""

import math
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from sscsr.fourier import planned

BIN_HZ = 250
FEWEST_BINS, MOST_BINS = 256, 8192
PIECE = 1 << 16
"""Samples that are transformed together. More would not stay in the cache."""
COARSENING = 32
"""A coarse bin spans this many fine bins, and a fine frame this many coarse frames."""


@dataclass(frozen=True)
class Grid:
    bins: int
    """Of the fine spectrogram."""
    frames: int
    """Fine frames in a slab."""

    @classmethod
    def for_rate(cls, sample_rate: float) -> "Grid":
        """Bins of about 250 Hz. Slabs last 3 ms at 20 MS/s, 27 ms at 2.4 MS/s and 66 ms at 250 kS/s."""
        bins = min(max(2 ** round(math.log2(max(sample_rate / BIN_HZ, 1))), 512), MOST_BINS)
        return cls(bins, 16 if bins <= 1024 else 8)

    @classmethod
    def for_length(cls, length: int) -> "Grid":
        """For a whole stream that is shorter than its rate's slab."""
        return cls(max(FEWEST_BINS, 1 << max(0, (length // 8).bit_length() - 1)), 8)

    @property
    def slab(self) -> int:
        """Samples."""
        return self.bins * self.frames

    def frequency(self, edge: float) -> float:
        """Cycles a sample at a place on the bin axis, where bin k spans k to k + 1."""
        return (edge - 0.5) / self.bins - 0.5

    def edge(self, frequency: float) -> float:
        return (frequency + 0.5) * self.bins + 0.5


class Spectrograms(NamedTuple):
    """Amplitudes, float32, from the lowest frequency up. White noise of power 1 has power 1 in each cell."""

    fine: np.ndarray
    """`[slabs, frames, bins]`."""
    coarse: np.ndarray
    """`[slabs, frames * COARSENING, bins / COARSENING]`."""


@cache
def _taper(bins: int) -> np.ndarray:
    """Hann windows end to end, for I and Q in turn. NumPy multiplies long rows faster than short ones."""
    hann = np.hanning(bins + 1)[:-1]
    centred = hann * (-1) ** np.arange(bins)  # alternating signs put 0 Hz in the middle bin
    return np.tile(centred / np.sqrt(np.sum(hann**2)), PIECE // bins).repeat(2).astype(np.float32)


def amplitudes(samples: np.ndarray, bins: int) -> np.ndarray:
    """`[..., frames, bins]` of complex64 `[..., frames * bins]`."""
    values, result = samples.reshape(-1).view(np.float32), np.empty(samples.size, np.float32)
    for start in range(0, samples.size, PIECE):
        piece = values[2 * start : 2 * (start + PIECE)]
        with planned((len(piece) // (2 * bins), bins)) as plan:
            np.multiply(piece, _taper(bins)[: len(piece)], out=plan.input_array.view(np.float32).reshape(-1))
            plan.execute()
            np.abs(plan.output_array.reshape(-1), out=result[start : start + PIECE])
    return result.reshape(*samples.shape[:-1], -1, bins)


def spectrograms(slabs: np.ndarray, grid: Grid) -> Spectrograms:
    """Of complex64 `[slabs, grid.slab]`."""
    return Spectrograms(amplitudes(slabs, grid.bins), amplitudes(slabs, grid.bins // COARSENING))
