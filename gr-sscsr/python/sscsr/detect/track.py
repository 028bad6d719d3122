"""One transmission, followed from slab to slab."""

from typing import NamedTuple

from sscsr.detect.keying import DIP_WINDOWS, Span, looks_needed
from sscsr.detect.network import Band
from sscsr.detect.slab import HANN_CORRELATION, Slab
from sscsr.detect.spectrogram import Grid

# A cycle is the inverse of a signal's bandwidth: about one symbol.
HANG_CYCLES = 100
KEYED_HANG_CYCLES = 500
LONGEST_HANG_SECONDS = 0.02
PULSE_CYCLES = 50
"""A shorter burst is a pulse, and so part of a keyed transmission."""
KEYED = 0.3
"""The network's probability from which a signal is treated as keyed. Cutting OOK into pulses is the worse error."""
LONGEST_HANG_SLABS = 8
SAME_POWER, SAME_WIDTH = 2, 1.3
"""Factors within which a signal that goes on counts as unchanged."""


class Box(NamedTuple):
    """A transmission, or one interval of it. Positions are in samples, and frequencies in cycles a sample."""

    start: int
    end: int
    low: float
    high: float
    clear: tuple[float, float]
    """The band around it that no other signal uses."""
    noise: float
    """The power that noise of this density has over the whole band."""
    power: float
    loudest: float
    """The power of the strongest signal that was on at the same time."""
    strongest: int
    """Where it was strong and wide, and so shows best what it is."""
    clipped: bool
    keyed: bool
    odds: float
    """The network's highest log-odds for it; infinite if only its samples showed it."""
    from_the_start: bool
    """It was on at the stream's first sample."""
    track: int
    """The same number for each interval of one transmission."""
    unchanged: bool
    """It has the power and the band of the interval before it."""
    goes_on: bool
    now: int = 0
    """How far the stream had been read when the box was complete."""

    @property
    def snr(self) -> float:
        """In its own band, as a ratio."""
        return self.power / (self.noise * (self.high - self.low))


def hang_time(width: float, keyed: bool, sample_rate: float, grid: Grid) -> float:
    """The longest gap within one transmission, in samples. `width` is in fine bins."""
    cycle = grid.bins / width
    plain = min(HANG_CYCLES * cycle, max(grid.slab / 2, LONGEST_HANG_SECONDS * sample_rate))
    return max(plain, min(KEYED_HANG_CYCLES * cycle, LONGEST_HANG_SECONDS * sample_rate)) if keyed else plain


class Track:
    """Positions are in samples, and edges in fine bins."""

    def __init__(self, number: int, band: Band, start: int) -> None:
        self.number = number
        self.began = self.start = self.end = self.strongest = start
        """`start` moves on with each box of a signal that goes on; `began` stays."""
        self.low, self.high, self.clear_low, self.clear_high, self.noise, self.odds, self.keyed = band
        self.power = 0.0
        """Of its latest span."""
        self.loudest = 0.0
        self.sightings = 0
        """Slabs in which the network saw it."""
        self.unseen = 0
        """Slabs since then."""
        self.disputes = 0
        """Slabs in a row in which the network split it, or joined it to another."""
        self._weight = self._energy = self._peak = 0.0
        self._on = self._run = 0
        self._clipped = False
        self._latest = 0.0, start
        self._previous: Box | None = None

    @property
    def width(self) -> float:
        return self.high - self.low

    def is_keyed(self, grid: Grid) -> bool:
        return self.keyed > KEYED or self._run * self.width < PULSE_CYCLES * grid.bins

    def hang(self, sample_rate: float, grid: Grid) -> float:
        """Samples. It takes longer to be sure that a faint signal has gone."""
        snr = self.power * grid.bins / (self.noise * self.width)
        faint = DIP_WINDOWS * looks_needed(snr) * HANN_CORRELATION * grid.bins / self.width
        longest = max(faint, hang_time(self.width, self.is_keyed(grid), sample_rate, grid))
        return min(longest, LONGEST_HANG_SLABS * grid.slab)

    def extend(self, slab: Slab, span: Span) -> None:
        start, end = slab.start + span.start, slab.start + span.end
        self._run = end - start + (self._run if start <= self.end else 0)
        self.end = max(self.end, end)
        self.power = span.power
        self._energy += span.power * span.on
        self._on += span.on
        self._clipped |= slab.clipped
        self._latest = span.power * span.on, slab.start + span.strongest

    def extend_back(self, start: int) -> None:
        self._run += self.start - start
        self.began = self.start = start

    def sight(self, band: Band, duration: int) -> None:
        """Average in a band that was seen for `duration` samples. A pause, in which FM is narrow, counts little."""
        weight = duration * (band.high - band.low)
        self._weight += weight
        energy, strongest = self._latest
        if energy * (band.high - band.low) > self._peak:
            self._peak, self.strongest = energy * (band.high - band.low), strongest
        share = weight / self._weight
        self.low += (band.low - self.low) * share
        self.high += (band.high - self.high) * share
        self.clear_low = max(self.clear_low + (band.clear_low - self.clear_low) * share, band.clear_low)
        self.clear_high = min(self.clear_high + (band.clear_high - self.clear_high) * share, band.clear_high)
        self.noise += (band.noise - self.noise) * max(share, 0.25)
        self.keyed += (band.keyed - self.keyed) * share
        self.odds = max(self.odds, band.odds)
        self.sightings += 1
        self.unseen = 0

    def take_box(self, grid: Grid, goes_on: bool) -> Box:
        """All that no earlier box has covered."""
        low, high = grid.frequency(self.low), grid.frequency(self.high)
        clear = min(low, grid.frequency(self.clear_low)), max(high, grid.frequency(self.clear_high))
        power, last = self._energy / max(self._on, 1), self._previous
        unchanged = (
            last is not None
            and power < SAME_POWER * last.power < SAME_POWER**2 * power
            and max(high, last.high) - min(low, last.low) < SAME_WIDTH * (min(high, last.high) - max(low, last.low))
        )
        self._previous = Box(
            *(self.start, self.end, low, high, clear, self.noise, power, self.loudest, self.strongest, self._clipped),
            *(self.keyed > KEYED, self.odds, self.began == 0, self.number, unchanged, goes_on),
        )
        self.start = self.strongest = self.end
        self._weight = min(self._weight, grid.slab * self.width)
        self._energy = self._peak = self._on = self.loudest = 0
        self._clipped = False
        return self._previous
