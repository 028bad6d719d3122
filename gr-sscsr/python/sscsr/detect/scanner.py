"""Takes batches of slabs through the spectrograms and the network, on several threads."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future

import numpy as np

from sscsr.detect.features import Memory, describe
from sscsr.detect.network import find_bands, mark
from sscsr.detect.slab import Slab
from sscsr.detect.spectrogram import Grid, spectrograms
from sscsr.dsp import MAX_POWER
from sscsr.workers import Workers

SILENCE = 1e-30


class Scanner:
    def __init__(self, grid: Grid, least_odds: float, workers: Workers) -> None:
        self._grid, self._least_odds, self._workers = grid, least_odds, workers
        self._memory = Memory()

    def scan(self, batches: Iterable[tuple[int, np.ndarray]]) -> Iterator[Slab]:
        """Each batch is a position and the samples of some whole slabs."""
        pending: deque[Future[list[Slab]]] = deque()
        turn = threading.Event()
        turn.set()
        for position, samples in batches:
            done = threading.Event()
            pending.append(self._workers.submit(self._scan, position, samples, turn, done))
            turn = done
            if len(pending) > 2 * (self._workers.threads - 1):
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()

    def _scan(self, position: int, samples: np.ndarray, turn: threading.Event, done: threading.Event) -> list[Slab]:
        grid, slabs = self._grid, samples.reshape(-1, self._grid.slab)
        with np.errstate(all="ignore"):
            try:
                spectra = spectrograms(slabs, grid)
                features = describe(slabs, spectra)
                total = features.power.sum(1)
                usable = (total > SILENCE) & (total < MAX_POWER)  # false for NaN too
                turn.wait()  # the memory must see the slabs in order
                self._memory.recall(features, usable)
            finally:
                done.set()
            features.fine[~usable], features.coarse[~usable] = 0, 0
            marks = mark(features)
            bands = find_bands(marks, self._least_odds)
        starts = range(position, position + len(samples), grid.slab)
        columns = *spectra, features.power, marks.noise, marks.cores, bands, features.clipped.tolist(), usable.tolist()
        return [Slab(grid, start, start, *fields) for start, *fields in zip(starts, *columns, strict=True)]
