import numpy as np

from sscsr.frontend.grid import MAX_POWER


class History:
    """The latest samples of a stream, addressed by their position in it."""

    def __init__(self, capacity: int) -> None:
        self._ring = np.empty(capacity, np.complex64)
        self.capacity = capacity
        self.end = 0

    @property
    def oldest(self) -> int:
        return max(0, self.end - self.capacity)

    def append(self, samples: np.ndarray) -> None:
        """At most `capacity` samples."""
        at = self.end % self.capacity
        head = samples[: self.capacity - at]
        self._ring[at : at + len(head)] = head
        self._ring[: len(samples) - len(head)] = samples[len(head) :]
        self.end += len(samples)

    def read(self, start: int, stop: int) -> np.ndarray:
        """Valid until the next `append`."""
        at = start % self.capacity
        head = self._ring[at : at + stop - start]
        missing = stop - start - len(head)
        return np.concatenate([head, self._ring[:missing]]) if missing else head

    def excerpt(self, start: int, end: int, around: int, most: int) -> np.ndarray:
        """Up to `most` of the samples in [start, end), centred on `around` if they can be. Unusable ones are 0."""
        start, end = max(start, self.oldest), min(end, self.end)
        start = max(start, min(around - most // 2, end - most))
        samples = self.read(start, min(end, start + most))
        usable = np.abs(samples.view(np.float32)) < MAX_POWER**0.5
        return samples if usable.all() else np.where(usable.reshape(-1, 2).all(1), samples, 0)
