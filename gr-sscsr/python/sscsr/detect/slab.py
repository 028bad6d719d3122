"""One slab as the tracker sees it, and the power in any of its bands from frame to frame."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sscsr.detect.network import Band
from sscsr.detect.spectrogram import COARSENING, Grid

HANN_CORRELATION = 1.9
"""Neighbouring bins are not independent, so this many of them average noise as one would."""
LEAK = 2
"""Bins. A Hann window spreads a tone this far."""


class Envelope(NamedTuple):
    levels: np.ndarray
    """`[frames]`: a band's power, on the scale of the samples."""
    share: float
    """Of the whole band, that the levels were summed over."""
    looks: float
    """Independent values of noise in each level."""
    frame: int
    """Samples."""


@dataclass
class Slab:
    grid: Grid
    start: int
    fresh: int
    """Samples before this position were in the previous slab too. Only the stream's last slab overlaps."""
    fine: np.ndarray
    coarse: np.ndarray
    """Amplitudes `[frames, bins]`."""
    power: np.ndarray
    """`[bins]`."""
    noise: np.ndarray
    """`[bins / MAP_STEP]`."""
    cores: np.ndarray
    """`[bins]`: the network's log-odds."""
    bands: list[Band]
    clipped: bool
    usable: bool
    """False if it is silent, or holds values that are not numbers."""

    @property
    def end(self) -> int:
        return self.start + self.grid.slab

    def band_power(self, low: float, high: float) -> float:
        """The mean over the slab, on the scale of the samples. Edges are in fine bins."""
        return float(self.power[max(0, int(low)) : math.ceil(high)].sum()) / self.grid.bins

    def fine_levels(self, edges: np.ndarray) -> np.ndarray:
        """`[frames, bands]`: the power in each fine frame, of bands `[bands, 2]`."""
        bins = self.grid.bins
        places = np.clip(np.rint(edges).astype(int), 0, bins - 1).ravel()
        return np.add.reduceat(np.square(self.fine), places, axis=1)[:, ::2] / bins

    def envelope(self, low: float, high: float, noise: float) -> Envelope:
        """From the coarse spectrogram if its bins can show this band alone, and otherwise from the fine one."""
        bins, width = self.grid.bins, high - low
        own = self.band_power(low, high)
        around = self.band_power(low - LEAK * COARSENING, high + LEAK * COARSENING) - own
        first, stop = round(low / COARSENING), min(round(high / COARSENING) + 1, bins // COARSENING)
        alone = around < own or (width > COARSENING and around < 3 * noise * LEAK * COARSENING / bins)
        if not alone:
            first, stop = first + LEAK, stop - LEAK
        # A DC offset would look like a signal that is always on.
        offset = low - LEAK < bins / 2 < high + LEAK and self.power[bins // 2] > noise * width / 4
        if stop - first >= (6 * LEAK if offset else 1 if alone else LEAK):
            return _summed(self.coarse, first, stop, offset)
        first, stop = int(low), math.ceil(high)
        return _summed(self.fine, first, stop, offset and stop - first >= 6 * LEAK)


def _summed(cells: np.ndarray, first: int, stop: int, without_dc: bool) -> Envelope:
    bins = cells.shape[1]
    parts = [cells[:, first:stop]]
    if without_dc:
        parts = [cells[:, first : bins // 2 - 1], cells[:, bins // 2 + 2 : stop]]
    count = sum(part.shape[1] for part in parts)
    levels = sum(np.einsum("tf,tf->t", part, part) for part in parts)
    return Envelope(np.asarray(levels, float) / bins, count / bins, max(1, count / HANN_CORRELATION), bins)
