"""The detector's network: from the features of slabs to the bands that hold a signal."""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sscsr.detect.features import Features
from sscsr.infer.session import cpu_session

BUNDLED = Path(__file__).parents[1] / "models" / "detector.onnx"
CORE = 0.7
"""The network marks this share of each signal's band, so that neighbours stay apart."""
MAP_STEP = 16
"""Fine bins to each value of the maps of noise, width and keying."""
CONTOUR = -0.5
"""The log-odds at the edge of a core."""
CRACK = 0.15
"""Cores that lie closer than this share of their signal's width are one. Those of neighbours are twice as far."""


class Band(NamedTuple):
    """A signal in one slab. Edges are in fine bins."""

    low: float
    high: float
    clear_low: float
    clear_high: float
    """Halfway to its neighbours."""
    noise: float
    """Power in one bin."""
    odds: float
    """The highest log-odds in its core."""
    keyed: float
    """The probability that its gaps are part of it, as OOK's are."""


class Marks(NamedTuple):
    cores: np.ndarray
    """`[slabs, bins]`: the log-odds that a bin is in a signal's core."""
    noise: np.ndarray
    """`[slabs, bins / MAP_STEP]`: the noise's power in one bin."""
    width: np.ndarray
    keyed: np.ndarray
    """The same shape: the logarithm of the width in bins of the signal there, and the log-odds that it is keyed."""


@cache
def _session() -> Any:
    return cpu_session(BUNDLED.read_bytes())


def mark(features: Features) -> Marks:
    cores, maps = _session().run(None, {"fine": features.fine, "coarse": features.coarse})
    return Marks(cores, np.exp(maps[:, 0] + features.reference[:, None]), maps[:, 1], maps[:, 2])


def find_bands(marks: Marks, least_odds: float) -> list[list[Band]]:
    """Of each slab, from the lowest frequency up. A core whose log-odds never reach `least_odds` is left out."""
    count, bins = marks.cores.shape
    inside = np.zeros((count, bins + 2), bool)
    np.greater(marks.cores, CONTOUR, out=inside[:, 1:-1])
    slab, edges = np.divmod(np.flatnonzero(inside[:, 1:] != inside[:, :-1]), bins + 1)
    bands: list[list[Band]] = [[] for _ in range(count)]
    if not len(edges):
        return bands
    slab, first, stop = slab[::2], edges[::2], edges[1::2]
    width = np.exp(marks.width[slab, (first + stop) // (2 * MAP_STEP)])
    apart = (slab[1:] != slab[:-1]) | (first[1:] - stop[:-1] > CRACK * np.minimum(width[1:], width[:-1]))
    opens, closes = np.append(True, apart), np.append(apart, True)
    slab, first, stop = slab[opens], first[opens], stop[closes]
    odds = np.maximum.reduceat(marks.cores.ravel(), slab * bins + first)
    slab, first, stop, odds = (values[odds >= least_odds] for values in (slab, first, stop, odds))

    middle, half = (first + stop) / 2, (stop - first) / (2 * CORE)
    low, high = np.maximum(middle - half, 0), np.minimum(middle + half, bins)
    between = np.where(slab[1:] == slab[:-1], (high[:-1] + low[1:]) / 2, np.nan)
    clear_low = np.fmax(np.append(np.nan, between), middle - bins / 2)
    clear_high = np.fmin(np.append(between, np.nan), middle + bins / 2)
    steps = (first[:, None] + (stop - first)[:, None] * np.array([0.1, 0.3, 0.5, 0.7, 0.9])).astype(int) // MAP_STEP
    noise = marks.noise[slab[:, None], steps].mean(1)
    keyed = 0.5 + np.tanh(marks.keyed[slab[:, None], steps].mean(1) / 2) / 2
    columns = (slab, low, high, clear_low, clear_high, noise, odds, keyed)
    for index, *fields in zip(*(column.tolist() for column in columns), strict=False):
        bands[index].append(Band(*fields))
    return bands
