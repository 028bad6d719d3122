"""Cuts narrow bands out of a stream by fast convolution. All signals share one forward transform."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from sscsr.dsp import finite, phasor, raised_cosine
from sscsr.fourier import planned, transform, transform_size
from sscsr.history import History

FLAT_SHARE = 0.75
"""Of a channel's rate, which its filter passes unchanged. As much of each frame is kept, and the rest overlaps."""
FEWEST_BINS = 64
"""In a channel. With fewer, its filter would ring for longer than the frames overlap."""
SIZE = 4096
HOP = int(SIZE * FLAT_SHARE)
MARGIN = (SIZE - HOP) // 2
"""Samples."""
BLOCK = 10
"""Frames that are transformed together."""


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
    slope = (1 - FLAT_SHARE) / (1 + FLAT_SHARE)
    return raised_cosine(slope)((np.arange(bins) / bins - 0.5) * (1 + slope)).astype(np.complex64)


class Channeliser:
    """Overlap-save. Frame k gives the samples from k times `HOP`, so an excerpt depends on the stream alone."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._blocks: dict[int, np.ndarray] = {}

    def decimation(self, span: float) -> int:
        """The most that keeps `span` cycles a sample."""
        return min(1 << max(0, math.floor(math.log2(FLAT_SHARE / span))), SIZE // FEWEST_BINS)

    def forget(self, before: int) -> int:
        """Gives the position from which the history is still needed."""
        first = before // (HOP * BLOCK)
        self._blocks = {block: spectra for block, spectra in self._blocks.items() if block >= first}
        return first * HOP * BLOCK - MARGIN

    def cut(self, start: int, end: int, centre: float, span: float, now: int) -> Excerpt:
        """The band of `span` around `centre`. Samples from `now` on count as 0, as they may not have come yet."""
        decimation = self.decimation(span)
        if decimation == 1:
            return Excerpt(finite(self._history.read(start, end)).copy(), start, 1, 0.0)
        bins = SIZE // decimation
        middle = round(centre * SIZE)
        first, stop = start // HOP, (end - 1) // HOP + 1
        low = (middle - bins // 2) % SIZE
        columns = slice(low, low + bins) if low + bins <= SIZE else np.arange(low, low + bins) % SIZE
        blocks = range(first // BLOCK, (stop - 1) // BLOCK + 1)
        # Each frame's transform takes its own first sample for time 0, so the shift's phase must be carried on.
        turns = phasor((np.arange(first, stop) * HOP - MARGIN) * -middle % SIZE / SIZE)[:, None]
        skipped = first % BLOCK
        with planned((transform_size(stop - first), bins), "backward") as plan, np.errstate(all="ignore"):
            channel = np.concatenate([self._spectra(block, now)[:, columns] for block in blocks])
            plan.input_array[stop - first :] = 0
            np.multiply(
                channel[skipped : skipped + stop - first], _response(bins), out=plan.input_array[: stop - first]
            )
            plan.execute()
            inner = plan.output_array[: stop - first, MARGIN // decimation : (MARGIN + HOP) // decimation]
            kept = (inner * (turns * np.float32(1 / SIZE))).ravel()
        kept[1::2] *= -1  # the channel's centre was its middle bin, not its first
        return Excerpt(finite(kept), first * HOP, decimation, middle / SIZE).between(
            start, max(end, start + decimation)
        )

    def _spectra(self, block: int, now: int) -> np.ndarray:
        """`[frames, size]`."""
        start = block * BLOCK * HOP - MARGIN
        stop = start + (BLOCK - 1) * HOP + SIZE
        if stop <= now and block in self._blocks:
            return self._blocks[block]
        samples = self._history.read(max(start, self._history.oldest), min(stop, now))
        if len(samples) < stop - start:
            samples = np.pad(samples, (max(self._history.oldest - start, 0), max(stop - now, 0)))
        spectra = transform(np.ndarray((BLOCK, SIZE), np.complex64, samples, strides=(8 * HOP, 8)))
        if stop <= now:
            self._blocks[block] = spectra
        return spectra
