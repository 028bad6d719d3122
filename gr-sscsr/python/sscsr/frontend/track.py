"""One signal followed from block to block."""

import numpy as np

from sscsr.dsp import quantile
from sscsr.frontend.regions import Excess, core

DROP = 200
"""What is this much weaker than a signal, before or after it in its band, is something else."""
ON_SIGMAS = 5
ON_DEPTH = 100
"""A frame holds the signal if it stands this many deviations over the noise, and within this factor of the peak."""


class Track:
    """Positions are in samples, `low` and `high` in bins."""

    def __init__(self, bins: int, low: int, high: int, broad: bool = False) -> None:
        self.low, self.high = low, high
        self.broad = broad
        """Stands for a rise of the whole band."""
        self.began = self.start = self.end = -1
        """`start` moves on with each record of a signal that goes on; `began` stays."""
        self.energy = np.zeros(bins)
        self.noise = np.zeros(bins)
        self.strength = 0.0
        """The power of the strongest frame, which is at `strongest`."""
        self.strongest = 0
        self.active = 0
        """How many frames held the signal."""

    @property
    def width(self) -> int:
        return self.high - self.low

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2

    @property
    def power(self) -> float:
        """While on, summed over bins."""
        return float(self.energy.sum()) / max(self.active, 1)

    @property
    def noise_density(self) -> float:
        return float(quantile(self.noise[self.low : self.high], 0.5))

    @property
    def snr(self) -> float:
        return self.power / (self.noise_density * self.width)

    def extend(self, position: int, frames: np.ndarray, excess: Excess, low: int, high: int) -> None:
        """Add bins [low, high) of the block at `position`, whose power is `frames` `[frames, bins]`."""
        levels = frames[:, low:high].sum(1)
        noise = float(excess.noise[low:high].sum())
        top = int(levels.argmax())
        strength = float(levels[top]) - noise
        threshold = max(noise * ON_SIGMAS / (high - low) ** 0.5, max(strength, self.strength) / ON_DEPTH)
        on = np.flatnonzero(levels >= noise + min(threshold, strength * 0.8))
        if not len(on) or strength < self.strength / DROP:
            return
        size = frames.shape[1]
        first = position + int(on[0]) * size
        if self.start < 0 or (self.start == self.began and strength > DROP * self.strength):
            self.began = self.start = first
        self.end = max(self.end, position + (int(on[-1]) + 1) * size)
        self.active += len(on)
        self.energy[low:high] += excess.spectrum[low:high] * len(frames)
        self.noise = excess.noise
        if strength > self.strength:
            self.strength, self.strongest = strength, position + top * size
        if not self.broad and (low, high) != (self.low, self.high):
            self.low, self.high = core(self.energy)

    def absorb(self, other: "Track") -> None:
        self.began, self.start = min(self.began, other.began), min(self.start, other.start)
        self.end = max(self.end, other.end)
        self.low, self.high = min(self.low, other.low), max(self.high, other.high)
        self.energy += other.energy
        self.active = max(self.active, other.active)
        if other.strength > self.strength:
            self.strength, self.strongest = other.strength, other.strongest

    def restart(self) -> None:
        """Go on, after a record has covered everything so far."""
        self.start = self.strongest = self.end
        self.energy *= 1e-3  # keeps the band until new blocks outweigh it
        self.strength, self.active = 0.0, 0
