"""What the display shows, kept apart from Qt: a waterfall's rows and the latest records."""

from collections import deque

import numpy as np

from sscsr.detect.spectrogram import amplitudes
from sscsr.record import Record

ROWS = 400
BINS = 512
ROW_FRAMES = 8
RECORDS_KEPT = 200


class Waterfall:
    def __init__(self, sample_rate: float, seconds: float) -> None:
        self.stride = max(BINS, round(sample_rate * seconds / ROWS))
        """Samples a row. Only the first few frames of each are transformed, so the cost is the same at any rate."""
        self.power = np.zeros((ROWS, BINS), np.float32)
        self.rows_done = 0
        self.records: deque[Record] = deque(maxlen=RECORDS_KEPT)
        self._row = np.zeros(min(self.stride // BINS, ROW_FRAMES) * BINS, np.complex64)

    def add(self, position: int, samples: np.ndarray) -> None:
        end = position + len(samples)
        for row in range(position // self.stride, (end - 1) // self.stride + 1):
            start = row * self.stride
            first, last = max(start, position), min(start + len(self._row), end)
            if first < last:
                self._row[first - start : last - start] = samples[first - position : last - position]
                if last == start + len(self._row):
                    with np.errstate(all="ignore"):
                        self.power[row % ROWS] = np.nan_to_num(np.square(amplitudes(self._row, BINS)).mean(0))
                    self.rows_done = row + 1

    def shades(self, range_db: float = 45) -> np.ndarray:
        """uint8 `[ROWS, BINS]`, newest row first, from just under the noise upwards."""
        decibels = 10 * np.log10(self.power[(self.rows_done - 1 - np.arange(ROWS)) % ROWS] + np.float32(1e-30))
        noise = np.quantile(decibels[: max(1, min(self.rows_done, ROWS)), ::8], 0.2)
        return (np.clip((decibels - noise + 3) / range_db, 0, 1) * 255).astype(np.uint8)
