"""Takes a batch of slabs through the spectrograms and the network."""

import numpy as np

from sscsr.detect.features import Memory, describe
from sscsr.detect.network import find_bands, mark
from sscsr.detect.slab import Slab
from sscsr.detect.spectrogram import Grid, spectrograms
from sscsr.dsp import MAX_POWER

SILENCE = 1e-30


class Scanner:
    def __init__(self, grid: Grid, least_odds: float) -> None:
        self._grid, self._least_odds = grid, least_odds
        self._memory = Memory()

    def scan(self, position: int, samples: np.ndarray) -> list[Slab]:
        """`samples` are whole slabs, and follow those of the last call."""
        grid, slabs = self._grid, samples.reshape(-1, self._grid.slab)
        with np.errstate(all="ignore"):
            spectra = spectrograms(slabs, grid)
            features = describe(slabs, spectra)
            total = features.power.sum(1)
            usable = (total > SILENCE) & (total < MAX_POWER)  # false for NaN too
            self._memory.recall(features, usable)
        features.fine[~usable], features.coarse[~usable], features.reference[~usable] = 0, 0, 0
        marks = mark(features)
        bands, starts = find_bands(marks, self._least_odds), range(position, position + slabs.size, grid.slab)
        columns = *spectra, features.power, marks.noise, marks.cores, bands, features.clipped.tolist(), usable.tolist()
        return [Slab(grid, start, start, *fields) for start, *fields in zip(starts, *columns, strict=True)]
