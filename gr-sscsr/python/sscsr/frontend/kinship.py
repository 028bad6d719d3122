"""Whether two tracks are two transmissions, the two tones of one, or one and its distortion."""

from enum import Enum
from functools import cached_property

import numpy as np

from sscsr.frontend.scene import Scene
from sscsr.frontend.track import Track

NULL_SHARE = 0.06
"""A gap this narrow beside the bands that it parts is a null in one signal, as at the centre of OFDM."""
CARRIER_BINS = 5
CLIPPING_PRODUCT, COMPARABLE, DEBRIS, DWARFED = 5, 10, 30, 100
"""Ratios of power between two tracks."""
CORRELATED, LOCKED = 0.3, 0.7
"""Correlations of their envelopes."""
SHALLOW_VALLEY = 3
"""A valley is shallow within this factor of the weaker track."""
FILLED_VALLEY, SPLATTER_SNR = 2.5, 6
"""Times the noise."""


class Kinship(Enum):
    SEPARATE = 0
    SAME = 1
    BY_PRODUCT = 2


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
    if weak.low <= strong.high and strong.low <= weak.high and strong.power < COMPARABLE * weak.power:
        return weak.start <= strong.end and strong.start <= weak.end
    return weak.start >= strong.began - slack and weak.end <= strong.end + slack


def kinship(strong: Track, weak: Track, scene: Scene, ended: bool) -> Kinship:
    """`ended`: the end of both has been seen."""
    pair = Pair(strong, weak, scene)
    if pair.is_unbroken() or pair.alternates():
        return Kinship.SAME if pair.comparable else Kinship.BY_PRODUCT
    return Kinship.BY_PRODUCT if pair.weak_follows() or pair.weak_is_debris(ended) else Kinship.SEPARATE


class Pair:
    """The evidence about two tracks. Ratios are of power, the strong's over the weak's; gaps are in bins."""

    def __init__(self, strong: Track, weak: Track, scene: Scene) -> None:
        self.strong, self.weak, self.scene = strong, weak, scene
        self.ratio = strong.power / (weak.power + 1e-60)
        self.peak_ratio = strong.energy.max() / (weak.energy.max() + 1e-60)
        # Automatic gain raises the noise in OOK's gaps, which would pass for a second tone but for its weakness.
        self.comparable = self.ratio < COMPARABLE and self.peak_ratio < 2 * COMPARABLE
        self.gap = max(strong.low, weak.low) - min(strong.high, weak.high)
        self.began_together = abs(weak.began - strong.began) <= scene.grid.row
        self.noise = weak.noise[weak.low]

    @cached_property
    def correlation(self) -> float:
        return self.scene.correlation(self.strong, self.weak)

    def is_unbroken(self) -> bool:
        """Only a null, or a shallow valley, parts the two."""
        strong, weak, gap, noise = self.strong, self.weak, self.gap, self.noise
        if gap <= NULL_SHARE * (max if self.began_together else min)(strong.width, weak.width):
            return True
        near, alike = gap < strong.width + weak.width, self.began_together and self.comparable
        if not (near or alike):
            return False
        valley, step = min(strong.high, weak.high), max(2, gap / 4)
        lowest = min(self.scene.density(low, low + step) for low in np.linspace(valley, valley + max(0, gap - step), 4))
        if near and lowest - noise > (self.scene.density(weak.low, weak.high) - noise) / SHALLOW_VALLEY:
            return True
        return alike and lowest > FILLED_VALLEY * noise and self.scene.span_is_steady(strong, weak, self.ratio)

    def alternates(self) -> bool:
        """As the tones of FSK do."""
        return (self.correlation < -CORRELATED and self.ratio < COMPARABLE) or (
            self.correlation < 0 and self.scene.steadier_together(self.strong, self.weak)
        )

    def weak_follows(self) -> bool:
        """As a harmonic or an image does. The weaker it is, the less proof is needed."""
        return (
            self.correlation > LOCKED
            or (self.correlation > CORRELATED and max(self.ratio, self.peak_ratio) > 2)
            or (abs(self.correlation) > CORRELATED / 2 and self.ratio > COMPARABLE)
            or (self.scene.clipped and self.ratio > CLIPPING_PRODUCT)
        )

    def weak_is_debris(self, ended: bool) -> bool:
        """Far weaker, and at a place or a time where the strong one would leave something."""
        strong, weak, grid = self.strong, self.weak, self.scene.grid
        mirrored = abs(grid.frequency(strong.middle) + grid.frequency(weak.middle)) * grid.bins < 1 + weak.width / 4
        at_an_edge = min(weak.start - strong.began, strong.end - weak.end) < grid.row
        fleeting = weak.end - weak.start <= grid.row and (at_an_edge or self.gap < grid.bins / 8)
        splatter = weak.power < SPLATTER_SNR * self.noise * weak.width and self.gap < grid.bins / 4
        coincident = strong.began > 0 and self.began_together and ended and abs(weak.end - strong.end) <= grid.row
        return (self.ratio > DEBRIS and (mirrored or fleeting or splatter)) or (self.ratio > DWARFED and coincident)
