"""The spectrogram's geometry. It is tied to stream positions, so chunking cannot change a result."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft

ROW_FRAMES = 8
BIN_HZ = 1000
BLOCK_SECONDS = 0.008
MAX_POWER = 1e28
"""Summed over a block's rows. Beyond it, the transform of a long excerpt overflows float32."""


def is_usable(rows: np.ndarray) -> bool:
    """False for NaN and infinity too."""
    return bool(rows.sum() < MAX_POWER)


def _power_of_two(near: float, least: int, most: int) -> int:
    return min(max(2 ** round(math.log2(max(near, 1))), least), most)


@dataclass(frozen=True)
class Grid:
    """A frame is one FFT. A row is the mean of 8, and is what gets tested. A block is one step of tracking."""

    bins: int
    block: int
    """Samples."""

    @classmethod
    def for_rate(cls, sample_rate: float) -> "Grid":
        bins = _power_of_two(sample_rate / BIN_HZ, 256, 1024)
        return cls(bins, _power_of_two(sample_rate * BLOCK_SECONDS, bins * ROW_FRAMES, 65536))

    @property
    def row(self) -> int:
        """Samples."""
        return self.bins * ROW_FRAMES

    def frequency(self, edge: float) -> float:
        """Cycles a sample at the lower edge of a bin."""
        return (edge - 0.5) / self.bins - 0.5

    @cached_property
    def _taper(self) -> np.ndarray:
        hann = np.hanning(self.bins + 1)[:-1]
        # Alternating signs put 0 Hz in the middle bin; white noise of power 1 reads 1 in each.
        taper = hann * (-1) ** np.arange(self.bins) / np.sqrt(np.sum(hann**2))
        return taper.repeat(2).astype(np.float32)

    def frames(self, samples: np.ndarray) -> np.ndarray:
        """Power, float32 `[frames, bins]`, from the lowest frequency up."""
        tapered = samples.view(np.float32).reshape(-1, 2 * self.bins) * self._taper
        parts = fft.fft(tapered.view(np.complex64), overwrite_x=True).view(np.float32)
        np.square(parts, out=parts)
        return parts[:, ::2] + parts[:, 1::2]

    def rows(self, frames: np.ndarray) -> np.ndarray:
        return frames.reshape(-1, ROW_FRAMES, self.bins).sum(1).astype(np.float64) / ROW_FRAMES
