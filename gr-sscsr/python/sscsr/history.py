from bisect import bisect_right

import numpy as np


class History:
    """Copies of a stream's samples, addressed by their position in it."""

    def __init__(self) -> None:
        self._starts: list[int] = []
        self._chunks: list[np.ndarray] = []
        self.end = 0

    @property
    def oldest(self) -> int:
        return self._starts[0] if self._starts else self.end

    def append(self, position: int, samples: np.ndarray) -> None:
        if position != self.end:  # the stream has started again
            self._starts, self._chunks = [], []
        self._starts.append(position)
        self._chunks.append(samples.copy())
        self.end = position + len(samples)

    def read(self, start: int, stop: int) -> np.ndarray:
        """Not to be written to. Asking for samples that are not held is an error, so that no others pass for them."""
        if start == stop:
            return np.empty(0, np.complex64)
        if not self.oldest <= start < stop <= self.end:
            raise IndexError(f"samples {start} to {stop} are not within {self.oldest} to {self.end}")
        held = range(bisect_right(self._starts, start) - 1, bisect_right(self._starts, stop - 1))
        parts = [self._chunks[at][max(0, start - self._starts[at]) : stop - self._starts[at]] for at in held]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def forget(self, before: int) -> None:
        count = len(self._starts) if before >= self.end else max(0, bisect_right(self._starts, before) - 1)
        del self._starts[:count], self._chunks[:count]
