import numpy as np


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
