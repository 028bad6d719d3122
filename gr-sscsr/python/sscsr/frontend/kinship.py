"""Whether two tracks are two transmissions, the two tones of one, or one and its distortion."""

from enum import Enum

import numpy as np
from scipy import fft

from sscsr.dsp import Spectrum, is_clipped, power
from sscsr.frontend.grid import Grid
from sscsr.frontend.track import Track

NULL_SHARE = 0.06
"""A gap this narrow beside the bands that it parts is a null in one signal, as at the centre of OFDM."""
CARRIER_BINS = 5


class Kinship(Enum):
    SEPARATE = 0
    SAME = 1
    BY_PRODUCT = 2


class Scene:
    """The samples during which tracks are compared."""

    def __init__(self, grid: Grid, samples: np.ndarray) -> None:
        self.grid = grid
        self.spectrum = Spectrum(samples)
        self.clipped = is_clipped(samples)

    def correlation(self, first: Track, second: Track) -> float:
        """Of the two envelopes, less what chance could give."""
        width = min(abs(first.middle - second.middle), 2 * max(first.width, second.width) + 4) / self.grid.bins
        a, b = (self.spectrum.envelope(self.grid.frequency(t.middle), width) for t in (first, second))
        a, b = (a - a.mean()).astype(np.float64), (b - b.mean()).astype(np.float64)
        value = np.sum(a * b) / (np.sqrt(np.sum(a * a) * np.sum(b * b)) + 1e-60)
        return float(np.sign(value) * max(0, abs(value) - 2 / np.sqrt(len(a))))

    def density(self, low: float, high: float) -> float:
        """The mean power of bins [low, high)."""
        bins = self.spectrum.band(self.grid.frequency(low), self.grid.frequency(high))[1]
        return float(power(bins).mean()) / self.spectrum.duration

    def steadier_together(self, strong: Track, weak: Track) -> bool:
        """The parts of a frequency modulation add up to a constant envelope. Separate signals beat."""
        margin = 1 + min(strong.width, weak.width) / 2
        low, high = min(strong.low, weak.low) - margin, max(strong.high, weak.high) + margin
        frequencies, bins = self.spectrum.band(self.grid.frequency(low), self.grid.frequency(high))
        place = (frequencies + 0.5) * self.grid.bins + 0.5
        to_strong, to_weak = (np.abs(place - track.middle) - track.width / 2 for track in (strong, weak))
        both = np.minimum(to_strong, to_weak) < margin
        return _unsteadiness(bins * both) < min(0.4, 0.9 * _unsteadiness(bins * (both & (to_strong < to_weak))))

    def span_is_steady(self, strong: Track, weak: Track, ratio: float) -> bool:
        """Steadier, with all that lies between them, than two signals of this power ratio could be."""
        low, high = min(strong.low, weak.low), max(strong.high, weak.high)
        edges = (self.grid.frequency(edge) for edge in (low - (high - low) / 3, high + (high - low) / 3))
        return _unsteadiness(self.spectrum.band(*edges)[1]) < ratio / (1 + ratio) ** 2


def _unsteadiness(bins: np.ndarray) -> float:
    """The variance of the power over its mean squared: 0 for a constant envelope, 1 for noise."""
    levels = power(fft.ifft(bins, fft.next_fast_len(len(bins)))).astype(np.float64)
    return float(levels.var() / (levels.mean() ** 2 + 1e-90))


def has_mirror_image(weak: Track, carrier: Track, tracks: list[Track]) -> bool:
    """Sidebands come in pairs around a carrier."""
    return (
        carrier.width <= CARRIER_BINS
        and carrier.energy.max() > 2 * weak.energy.max()
        and any(
            abs(weak.middle + twin.middle - 2 * carrier.middle) <= 2 + weak.width / 4
            and weak.power / 3 < twin.power < 3 * weak.power
            for twin in tracks
            if twin is not weak and twin is not carrier
        )
    )


def may_be_kin(strong: Track, weak: Track, slack: int) -> bool:
    """The weaker lies within the stronger in time, or they meet in both time and frequency."""
    if weak.low <= strong.high and strong.low <= weak.high and strong.power < 10 * weak.power:
        return weak.start <= strong.end and strong.start <= weak.end
    return weak.start >= strong.began - slack and weak.end <= strong.end + slack


def kinship(strong: Track, weak: Track, scene: Scene, ended: bool) -> Kinship:
    """`ended`: the end of both has been seen."""
    grid = scene.grid
    ratio = strong.power / (weak.power + 1e-60)
    peak_ratio = strong.energy.max() / (weak.energy.max() + 1e-60)
    gap = max(strong.low, weak.low) - min(strong.high, weak.high)
    # Under automatic gain, noise rises in the gaps of OOK, which would pass for a second tone but for its weakness.
    part = Kinship.SAME if ratio < 10 and peak_ratio < 20 else Kinship.BY_PRODUCT
    began_together = abs(weak.began - strong.began) <= grid.row
    if gap <= NULL_SHARE * (max if began_together else min)(strong.width, weak.width):
        return part
    noise, valley = weak.noise[weak.low], min(strong.high, weak.high)
    near, alike = gap < strong.width + weak.width, began_together and part is Kinship.SAME
    if near or alike:
        step = max(2, gap / 4)
        lowest = min(scene.density(low, low + step) for low in np.linspace(valley, valley + max(0, gap - step), 4))
        if near and lowest - noise > (scene.density(weak.low, weak.high) - noise) / 3:
            return part
        if alike and lowest > 2.5 * noise and scene.span_is_steady(strong, weak, ratio):
            return part
    correlation = scene.correlation(strong, weak)
    if (correlation < -0.3 and ratio < 10) or (correlation < 0 and scene.steadier_together(strong, weak)):
        return part
    mirrored = abs(grid.frequency(strong.middle) + grid.frequency(weak.middle)) * grid.bins < 1 + weak.width / 4
    ended_together = ended and abs(weak.end - strong.end) <= grid.row
    at_an_edge = min(weak.start - strong.began, strong.end - weak.end) < grid.row
    fleeting = weak.end - weak.start <= grid.row and (at_an_edge or gap < grid.bins / 8)
    splatter = weak.power < 6 * noise * weak.width and gap < grid.bins / 4
    if (
        (correlation > 0.3 and (max(ratio, peak_ratio) > 2 or correlation > 0.7))
        or (abs(correlation) > 0.15 and ratio > 10)
        or (scene.clipped and ratio > 5)
        or (ratio > 30 and (mirrored or fleeting or splatter))
        or (ratio > 100 and strong.began > 0 and began_together and ended_together)
    ):
        return Kinship.BY_PRODUCT
    return Kinship.SEPARATE
