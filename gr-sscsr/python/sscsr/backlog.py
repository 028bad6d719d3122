from collections import deque

import numpy as np


class Backlog:
    """Samples that wait for their label, addressed by their position in the stream."""

    def __init__(self) -> None:
        self._chunks: deque[tuple[int, np.ndarray]] = deque()

    def append(self, position: int, samples: np.ndarray) -> None:
        if self._chunks and position < self._chunks[-1][0] + len(self._chunks[-1][1]):
            self._chunks.clear()  # the stream has started again
        self._chunks.append((position, samples.copy()))

    def read(self, start: int, stop: int) -> np.ndarray:
        parts = [np.empty(0, np.complex64)]
        for position, chunk in self._chunks:
            if position >= stop:
                break
            parts.append(chunk[max(start - position, 0) : stop - position])
        return np.concatenate(parts)

    def forget(self, before: int) -> None:
        while self._chunks and self._chunks[0][0] + len(self._chunks[0][1]) <= before:
            self._chunks.popleft()
