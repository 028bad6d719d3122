import numpy as np

PAGE = 1 << 18
"""Samples."""
KEPT = 1 << 21
"""Samples that detection keeps. A longer box is judged by its latest part."""
SPARE_PAGES = 16


class History:
    """Copies of a stream's samples, addressed by their position in it. Its pages are reused, as new memory is slow."""

    def __init__(self) -> None:
        self._pages: dict[int, np.ndarray] = {}
        self._spare: list[np.ndarray] = []
        self.oldest = self.end = 0

    def _page(self, number: int) -> np.ndarray:
        if number not in self._pages:
            self._pages[number] = self._spare.pop() if self._spare else np.empty(PAGE, np.complex64)
        return self._pages[number]

    def append(self, position: int, samples: np.ndarray) -> None:
        if position != self.end:  # the stream has started again
            self._pages.clear()
            self.oldest = self.end = position
        while len(samples):
            page, at = divmod(self.end, PAGE)
            part, samples = samples[: PAGE - at], samples[PAGE - at :]
            self._page(page)[at : at + len(part)] = part
            self.end += len(part)

    def read(self, start: int, stop: int) -> np.ndarray:
        """Valid until they are forgotten. Samples that are not held are an error, so that no others pass for them."""
        if start == stop:
            return np.empty(0, np.complex64)
        if not self.oldest <= start < stop <= self.end:
            raise IndexError(f"samples {start} to {stop} are not within {self.oldest} to {self.end}")
        pages = range(start // PAGE, (stop - 1) // PAGE + 1)
        parts = [self._page(page)[max(0, start - page * PAGE) : stop - page * PAGE] for page in pages]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def forget(self, before: int) -> None:
        before = min(max(before, self.oldest), self.end)
        self._spare += [self._pages.pop(page) for page in list(self._pages) if page < before // PAGE]
        del self._spare[SPARE_PAGES:]
        self.oldest = before
