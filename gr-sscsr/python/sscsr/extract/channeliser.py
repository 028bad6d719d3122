"""Cuts narrow bands out of a stream by fast convolution. All signals share one forward transform."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import fft

from sscsr.dsp import finite, phasor
from sscsr.history import History

FLAT_SHARE = 0.75
"""Of a channel's rate, which its filter passes unchanged. As much of each frame is kept, and the rest overlaps."""
FEWEST_BINS = 64
"""In a channel. With fewer, its filter would ring for longer than the frames overlap."""
BLOCK = 1 << 16
"""Samples that are transformed together."""


class Excerpt(NamedTuple):
    """One band of a stream, shifted down by `shift` cycles a sample, and decimated."""

    samples: np.ndarray
    start: int
    """The stream's position of the first sample."""
    decimation: int
    shift: float

    def between(self, start: int, end: int) -> "Excerpt":
        """The part from one position of the stream to another."""
        first, stop = (max(0, (position - self.start) // self.decimation) for position in (start, end))
        return self._replace(samples=self.samples[first:stop], start=self.start + first * self.decimation)


@cache
def _response(bins: int) -> np.ndarray:
    """From the lowest frequency up."""
    into_slope = np.clip((np.abs(np.arange(bins) / bins - 0.5) - FLAT_SHARE / 2) / ((1 - FLAT_SHARE) / 2), 0, 1)
    return (np.cos(np.pi / 2 * into_slope) ** 2).astype(np.float32)


class Channeliser:
    """Overlap-save. Frame k gives the samples from k times `hop`, so an excerpt depends on the stream alone."""

    def __init__(self, history: History, size: int) -> None:
        self._history, self._size = history, size
        self.hop = int(size * FLAT_SHARE)
        self.margin = (size - self.hop) // 2
        self._block_frames = max(1, BLOCK // size // 2)
        self._blocks: dict[int, np.ndarray] = {}

    def decimation(self, span: float) -> int:
        """The most that keeps `span` cycles a sample."""
        return min(1 << max(0, math.floor(math.log2(FLAT_SHARE / span))), self._size // FEWEST_BINS)

    def forget(self, before: int) -> int:
        """Gives the position from which the history is still needed."""
        first = before // (self.hop * self._block_frames)
        self._blocks = {block: spectra for block, spectra in self._blocks.items() if block >= first}
        return first * self.hop * self._block_frames - self.margin

    def cut(self, start: int, end: int, centre: float, span: float, now: int) -> Excerpt:
        """The band of `span` around `centre`. Samples from `now` on count as 0, as they may not have come yet."""
        decimation = self.decimation(span)
        if decimation == 1:
            return Excerpt(finite(self._history.read(start, end)).copy(), start, 1, 0.0)
        size, bins = self._size, self._size // decimation
        middle = round(centre * size)
        first, stop = start // self.hop, (end - 1) // self.hop + 1
        low = (middle - bins // 2) % size
        columns = slice(low, low + bins) if low + bins <= size else np.arange(low, low + bins) % size
        blocks = range(first // self._block_frames, (stop - 1) // self._block_frames + 1)
        channel = np.concatenate([self._spectra(block, now)[:, columns] for block in blocks])
        channel = channel[first % self._block_frames :][: stop - first]
        # Each frame's transform takes its own first sample for time 0, so the shift's phase must be carried on.
        channel *= phasor((np.arange(first, stop) * self.hop - self.margin) * -middle % size / size)[:, None]
        channel *= _response(bins) / decimation
        frames = fft.ifft(fft.ifftshift(channel, axes=1), overwrite_x=True)
        kept = frames[:, self.margin // decimation : (self.margin + self.hop) // decimation].ravel()
        return Excerpt(kept, first * self.hop, decimation, middle / size).between(start, max(end, start + decimation))

    def _spectra(self, block: int, now: int) -> np.ndarray:
        """`[frames, size]`."""
        start = block * self._block_frames * self.hop - self.margin
        stop = start + (self._block_frames - 1) * self.hop + self._size
        if stop <= now and block in self._blocks:
            return self._blocks[block]
        samples = finite(self._history.read(max(start, 0), min(stop, now)))
        if len(samples) < stop - start:
            samples = np.pad(samples, (max(-start, 0), max(stop - now, 0)))
        spectra = fft.fft(np.lib.stride_tricks.sliding_window_view(samples, self._size)[:: self.hop])
        if stop <= now:
            self._blocks[block] = spectra
        return spectra
