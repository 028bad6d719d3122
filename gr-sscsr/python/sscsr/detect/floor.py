"""A signal that is steady, flat and wide looks like the noise floor to the network. Its samples give it away."""

import math

import numpy as np

from sscsr.detect.matching import shared
from sscsr.detect.network import MAP_STEP, Band
from sscsr.detect.slab import Slab
from sscsr.detect.structure import has_structure
from sscsr.detect.track import Box
from sscsr.dsp import Spectrum, power, quantile

FLOOR_WIDTH, FLOOR_OFFSET = 0.3, 0.04
"""Cycles a sample. A flat band this wide and this near 0 Hz may be a receiver's passband."""
HUMP_WIDTH, HUMP_SNR = 0.02, 2
"""What is wider and weaker than this, and was there from the start, is a hump in the noise."""
FILLING = 0.85
"""A signal that is wider leaves no noise to be seen. A step in the gain looks the same."""
PLATEAU = 2.5
"""The least ratio of a passband to its surroundings."""
FEWEST_LEVELS = 24
"""Noise that spans fewer of a converter's steps is not Gaussian."""
OWN_POWER = 2
"""The most that the samples' power may exceed the floor's."""
HIDDEN_SNR = 30
"""Assumed where the signal leaves no noise to be seen."""


def may_be_floor(box: Box) -> bool:
    """A faint box that came on later is not the passband, which stands high over a stopband or was always there."""
    width, always = box.high - box.low, box.from_the_start or box.unchanged
    passband = width > FLOOR_WIDTH and abs(box.low + box.high) / 2 < 2 * FLOOR_OFFSET and (always or box.snr > 10)
    return not box.keyed and (passband or width > FILLING)


def _bins(samples: np.ndarray, low: float, high: float) -> np.ndarray:
    """Of a band in cycles a sample. White noise of power 1 has power 1 in each."""
    # Soft ends, or the cut itself is a click that stands out wherever the noise is low.
    ramp = np.hanning(512)[: min(256, len(samples))]
    tapered = (samples - samples.mean()) * np.float32(len(samples) ** -0.5)
    tapered[: len(ramp)] *= ramp
    tapered[::-1][: len(ramp)] *= ramp
    return Spectrum(tapered).band(low, high)[1]


def is_signal(samples: np.ndarray, low: float, high: float) -> bool:
    """Of a band in cycles a sample."""
    return len(np.unique(samples.real[:4096])) >= FEWEST_LEVELS and has_structure(_bins(samples, low, high))


def floor_signal(slab: Slab, samples: np.ndarray) -> Band | None:
    """The signal that the network took for the slab's noise, if there is one. `samples` end with the slab."""
    bins, floor = slab.grid.bins, slab.noise
    middle, lowest = len(floor) // 2, float(quantile(floor, 0.05))
    level = float(np.median(floor[len(floor) * 3 // 8 : len(floor) * 5 // 8]))
    low, high, noise = 0, bins, level / HIDDEN_SNR
    if level > PLATEAU * lowest:
        outside = np.flatnonzero(floor < max(math.sqrt(level * lowest), level / 10))
        low = int(outside[outside < middle].max(initial=-1) + 1) * MAP_STEP
        high, noise = int(outside[outside >= middle].min(initial=len(floor))) * MAP_STEP, lowest
    edges = slab.grid.frequency(low), slab.grid.frequency(high)
    # Where narrower signals hold most of the power, any structure is theirs.
    if (
        high - low < FLOOR_WIDTH * bins / 2
        or power(_bins(samples, *edges)).mean() > OWN_POWER * floor[low // MAP_STEP : high // MAP_STEP].mean()
    ):
        return None
    return Band(low, high, 0, bins, noise, math.inf, 0) if is_signal(samples, *edges) else None


def with_floor_signal(slab: Slab, band: Band, level: float) -> list[Band] | None:
    """The slab's bands, with `band` in place of its own parts. None once its power falls far below `level`."""
    if not level / 4 < slab.band_power(band.low, band.high):
        return None
    density = level / (band.high - band.low)
    others = [
        other
        for other in slab.bands
        if shared(other, band) <= 0 or slab.band_power(other.low, other.high) > 10 * density * (other.high - other.low)
    ]
    return sorted([band, *others], key=lambda each: each.low + each.high)
