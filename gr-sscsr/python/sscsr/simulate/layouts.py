"""Who transmits where and when. Frequencies are in cycles a sample, and times in samples."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sscsr.detect.floor import FLOOR_OFFSET, FLOOR_WIDTH, HUMP_WIDTH
from sscsr.detect.spectrogram import Grid
from sscsr.simulate.pulses import log_uniform
from sscsr.simulate.services import FLAT, WAVEFORMS

Spans = list[tuple[int, int]]
COMMON = (
    "programme_fm",
    "programme_fm",
    "programme_fm",
    "2FSK",
    "GMSK",
    "GMSK",
    "OOK",
    "QPSK",
    "OFDM",
    "packet_fsk",
    "CW",
    "CW",
)
KINDS = (*(kind for kind in WAVEFORMS if kind not in ("cell", "slow_fsk", "ringing_remote")), *COMMON)
NARROWEST_BINS = 2.5
FEWEST_TONE_BINS = 40
"""In fewer, a comb of tones looks like adjacent channels."""
LEAST_CYCLES = 60
"""The shortest burst, as its duration times its bandwidth."""


class Emission(NamedTuple):
    """One transmitter on one channel."""

    kind: str
    centre: float
    width: float
    snr_db: float
    """While it is on, in its own band."""
    spans: Spans
    spread_db: float = 0
    """The standard deviation of its bursts' levels."""


def strongest_spur_db(grid: Grid) -> float:
    """Over the noise in a fine bin. A steady carrier must be stronger than this to count as a signal."""
    return 33 - 1.5 * max(0, math.log2(grid.bins / 1024))


@dataclass
class Planner:
    rng: Generator
    grid: Grid
    length: int
    edge: float
    """Signals lie within this of 0 Hz."""

    def __post_init__(self) -> None:
        self.emissions: list[Emission] = []

    def chance(self, probability: float) -> bool:
        return bool(self.rng.random() < probability)

    def kind(self) -> str:
        return KINDS[self.rng.integers(len(KINDS))]

    def width(self, most: float) -> float:
        """With a `most` of 0, one of the narrowest."""
        if not most:
            return self.rng.uniform(1, 1.6) * (NARROWEST_BINS if self.grid.bins > 2048 else 6) / self.grid.bins
        least = (NARROWEST_BINS if self.grid.bins > 2048 else 4) / self.grid.bins
        least *= self.rng.choice([1, 1, max(1, self.grid.bins / 1000)])  # or wide signals would be rare among many bins
        return log_uniform(self.rng, least, max(least * 1.5, min(most, 2 * self.edge)))

    def centre(self, width: float) -> float:
        if self.chance(0.2):  # users tune onto what they want
            return self.rng.choice([0, self.rng.normal(0, 0.1)]) * width
        return self.rng.uniform(-1, 1) * max(0, self.edge - width / 2 + self.chance(0.1) * width / 3)

    def snr_db(self) -> float:
        return self.rng.uniform(*[(-2, 4), (2, 10), (8, 32), (8, 32), (30, 62)][self.rng.integers(5)])

    def spans(self, width: float, snr_db: float, steady: float = 0.35) -> Spans:
        if self.chance(steady):
            return [(0, self.length)]
        shortest = max(LEAST_CYCLES, 500 / 10 ** (snr_db / 5)) / width
        on = log_uniform(self.rng, shortest, max(shortest, self.length) * 1.5)
        off = log_uniform(self.rng, max(on / 4, self.grid.slab / 20), max(on, self.length))
        start, spans = self.rng.uniform(-0.2, 0.8) * min(self.length, 3 * off + on), []
        while start < self.length:
            spans.append((max(0, int(start)), min(self.length, int(start + on))))
            start += on + off * self.rng.uniform(0.7, 1.3)
        return [(start, end) for start, end in spans if end > start]

    def add(self, kind: str, centre: float, width: float, snr_db: float, spans: Spans) -> None:
        """Unless it would share both its band and a slab with another, or could not be told from the noise."""
        steady = bool(spans) and spans[0][0] < self.grid.slab / 8 and spans[0][1] > self.grid.slab * 7 / 8
        if kind in FLAT and steady and width > FLOOR_WIDTH and abs(centre) < FLOOR_OFFSET:
            return
        if kind == "CW":
            width = NARROWEST_BINS / self.grid.bins
            snr_db = max(snr_db, strongest_spur_db(self.grid) + self.rng.uniform(1, 15) if steady else 16)
            if steady and abs(centre) < 2 * width:
                return
        if kind in ("multitone", "many_tone_fsk") and width * self.grid.bins < FEWEST_TONE_BINS:
            kind = "4FSK"
        if kind in ("AM", "residual_carrier"):
            snr_db = max(snr_db, 10)
        if steady and width > HUMP_WIDTH:
            snr_db = max(snr_db, self.rng.uniform(3, 6) if kind in FLAT else self.rng.uniform(7, 10))
        near = [each for each in self.emissions if abs(each.centre - centre) < 0.525 * (each.width + width)]
        taken = {slab for each in near for slab in self._slabs(each.spans)}
        if spans and abs(centre) < self.edge and not (taken and taken & self._slabs(spans)):
            self.emissions.append(
                Emission(kind, centre, width, snr_db, spans, self.rng.choice([0, 0, 1, 5]) * (len(spans) > 1))
            )

    def _slabs(self, spans: Spans) -> set[int]:
        size = self.grid.slab
        return {slab for start, end in spans for slab in range(start // size, (end - 1) // size + 1)}


def scattered(plan: Planner, count: int | None = None) -> None:
    for _ in range(int(log_uniform(plan.rng, 1, plan.grid.bins / 100 + 2)) if count is None else count):
        width, snr_db = plan.width(0.35), plan.snr_db()
        plan.add(plan.kind(), plan.centre(width), width, snr_db, plan.spans(width, snr_db))


def empty(plan: Planner) -> None:
    """Noise alone."""


def tuned(plan: Planner) -> None:
    """A recording that was made for one signal."""
    width, snr_db = min(log_uniform(plan.rng, 0.03, 0.9), 1.9 * plan.edge), plan.snr_db()
    centre = plan.rng.normal(0, 0.1) * width if plan.chance(0.6) else plan.centre(width)
    kind = "packet_fsk" if plan.chance(0.2) else plan.kind()
    plan.add(kind, centre, width, snr_db, plan.spans(width, snr_db, 0.25))


def raster(plan: Planner) -> None:
    """The channels of one service, such as broadcast FM or land mobile radio, in part of the band or all of it."""
    rng = plan.rng
    width = plan.width(0.1) if plan.chance(0.6 if plan.grid.bins > 4096 else 0.92) else plan.width(0)
    step = max(width * log_uniform(rng, 1.1, rng.choice([1.8, 3])), 4.6 / plan.grid.bins)
    count = min(int(log_uniform(rng, 2, rng.choice([10, 400]))), int(2 * plan.edge / step), 300)
    first = rng.uniform(-plan.edge, plan.edge - count * step) + step / 2
    kind, mixed, taken, steady = plan.kind(), plan.chance(0.35), rng.uniform(0.4, 1.3), rng.choice([0, 0.3, 1])
    weakest, spread = rng.uniform(4, 28), rng.choice([0, 10, 25, 30, 50])
    together = plan.spans(width, weakest, 0) if plan.chance(0.15) else None
    for channel in np.flatnonzero(rng.random(count) < taken):
        snr_db = weakest + rng.uniform(0, spread)
        spans = together or plan.spans(width, snr_db, steady)
        own_width = width * (rng.uniform(0.5, 1) if mixed and width * plan.grid.bins > 6 else 1)
        plan.add(plan.kind() if mixed else kind, first + channel * step, own_width, snr_db, spans)
    scattered(plan, rng.choice([0, 0, 3]))


def adjacent(plan: Planner) -> None:
    """Small groups of the closest channels that the grid can part."""
    rng, bins = plan.rng, plan.grid.bins
    for _ in range(int(log_uniform(rng, 1, bins / 200 + 1))):
        step = log_uniform(rng, 4.6 if bins > 2048 else 8, 24) / bins
        width, first = max(NARROWEST_BINS / bins, step / rng.uniform(1.3, 2)), rng.uniform(-1, 1) * plan.edge
        kind, snr_db = (
            str(rng.choice(["programme_fm", "programme_fm", "4FSK", "QPSK", "GMSK", "AM"])),
            rng.uniform(12, 35),
        )
        for channel in range(rng.integers(2, 7)):
            plan.add(kind, first + channel * step, width, snr_db + rng.normal(0, 4), plan.spans(width, snr_db, 0.6))
    scattered(plan, rng.choice([0, 2]))


def faint(plan: Planner) -> None:
    """Long bursts near the noise."""
    for _ in range(int(log_uniform(plan.rng, 1, plan.grid.bins / 300 + 2))):
        width, start = plan.width(0.35), int(plan.rng.uniform(0.1, 0.7) * plan.length)
        end = min(plan.length, start + int(log_uniform(plan.rng, 800, 6000) / width))
        plan.add(plan.kind(), plan.centre(width), width, plan.rng.uniform(-2, 6), [(start, end)])


def hopping(plan: Planner) -> None:
    """A hopper, or a few transmitters that take turns."""
    rng = plan.rng
    width = max(plan.width(rng.choice([0.02, 0.12])), 6 / plan.grid.bins)
    step = width * log_uniform(rng, 1.2, 25)
    count = max(1, min(rng.choice([2, 2, 3, 10, 40]), int(2 * plan.edge / step)))
    first = rng.uniform(-plan.edge, max(-plan.edge, plan.edge - count * step)) + step / 2
    dwell = max(int(log_uniform(rng, 80, 1500) / width), plan.length // 150)
    starts = np.arange(rng.integers(plan.length // 2), plan.length, dwell)
    channels = np.arange(len(starts)) % count if count < 4 else rng.integers(count, size=len(starts))
    kinds = ["GMSK", "QPSK", "BPSK", "OFDM", "4FSK", "packet_fsk"]
    kind, snr_db, duty = rng.choice(kinds), rng.uniform(10, 40), rng.choice([1, 1, 0.8, 0.5])
    for channel in range(count):
        spans = [(start, min(plan.length, start + int(dwell * duty))) for start in starts[channels == channel].tolist()]
        plan.add(str(kind), first + channel * step, width, snr_db + rng.normal(0, 2), spans)
    scattered(plan, rng.choice([0, 0, 3]))


def sensors(plan: Planner) -> None:
    """A few ISM-band devices, often close to the antenna."""
    rng = plan.rng
    for _ in range(rng.choice([1, 1, 1, 2, 2, 3])):
        kind = str(
            rng.choice(
                [
                    "OOK",
                    "OOK",
                    "remote_control",
                    "remote_control",
                    "ringing_remote",
                    "ringing_remote",
                    "2FSK",
                    "slow_fsk",
                    "slow_fsk",
                    "packet_fsk",
                ]
            )
        )
        width = log_uniform(rng, 0.03, 0.65) if "FSK" in kind.upper() else log_uniform(rng, 0.003, 0.1)
        width = min(1.8 * plan.edge, max(width * min(1, 2048 / plan.grid.bins) ** rng.random(), 3 / plan.grid.bins))
        snr_db = rng.uniform(8, 62) if not plan.emissions or plan.chance(0.5) else plan.emissions[0].snr_db
        plan.add(kind, plan.centre(width), width, snr_db, plan.spans(max(width, 0.03), snr_db, 0.2))
    if plan.chance(0.35):  # a weak neighbour, which clipping blocks in step with the sensor's keying
        width = log_uniform(rng, 0.01, 0.12)
        plan.add(
            str(rng.choice(["programme_fm", "GMSK"])), plan.centre(width), width, rng.uniform(7, 16), [(0, plan.length)]
        )


def neighbourhood(plan: Planner) -> None:
    """Many slow sensors at once, each of which sends only a few pulses in a slab."""
    rng, bins = plan.rng, plan.grid.bins
    for _ in range(int(log_uniform(rng, 1, 2 + bins / 800))):
        kind = str(
            rng.choice(["remote_control", "remote_control", "remote_control", "OOK", "ringing_remote", "slow_fsk"])
        )
        width = min(0.4, (log_uniform(rng, 100, 500) if kind == "slow_fsk" else log_uniform(rng, 6, 80)) / bins)
        snr_db = rng.uniform(18, 50)
        plan.add(kind, plan.centre(width), width, snr_db, plan.spans(width / 3, snr_db, 0.5))


def packets(plan: Planner) -> None:
    """Short, wide packets: transponders, Bluetooth and Wi-Fi."""
    rng = plan.rng
    for _ in range(rng.choice([1, 1, 2, 4])):
        kind = str(rng.choice(["pulse_position", "pulse_position", "GMSK", "GMSK", "OFDM", "OFDM", "packet_fsk"]))
        filling = plan.chance(0.6 if kind in ("pulse_position", "OFDM") else 0.2)
        width = min(rng.uniform(0.6, 1.1) if filling else log_uniform(rng, 0.02, 0.6), 2.1 * plan.edge)
        on = int(log_uniform(rng, 100, 500 if kind == "pulse_position" else 8000) / width)
        count = min(int(log_uniform(rng, 2, 200)), int(plan.length / on * 0.95) + 1)
        starts = np.sort(rng.choice(plan.length // on + 1, count, replace=False)) * on
        spans = [
            (start, min(plan.length, start + on - max(20, on // 20)))
            for start in starts.tolist()
            if start < plan.length
        ]
        plan.add(kind, rng.normal(0, 0.025) if filling else plan.centre(width), width, rng.uniform(6, 45), spans)


def wideband(plan: Planner) -> None:
    """Cells and broadcast multiplexes, with narrow channels beside them."""
    rng = plan.rng
    for _ in range(rng.choice([1, 1, 2, 4])):
        kind = str(rng.choice(["cell", "cell", "OFDM", "flat_noise", "QPSK"]))
        width = min(log_uniform(rng, 0.07, 1.3), 1, 2 * plan.edge)
        snr_db = rng.uniform(0 if kind != "cell" else 5, 40)
        plan.add(kind, plan.centre(width), width, snr_db, plan.spans(width / 10, snr_db, 0.6))
    rng.choice([empty, scattered, raster])(plan)  # type: ignore[arg-type]


def overloading(plan: Planner) -> None:
    """A few very strong signals, whose products a receiver may add, and weak ones that are real."""
    rng = plan.rng
    width = plan.width(0.06)
    strongest = rng.uniform(38, 62)
    for _ in range(rng.choice([1, 2, 2, 2, 3])):
        kind = "programme_fm" if plan.chance(0.4) else plan.kind()
        snr_db = strongest - rng.uniform(0, 1) ** 2 * 12
        plan.add(kind, rng.uniform(-0.7, 0.7) * plan.edge, width, snr_db, plan.spans(width / 30, snr_db))
    for strong in plan.emissions[:2]:
        place, own_width = strong.centre * rng.choice([-1, -1, -3]), width * log_uniform(rng, 0.3, 2)
        if plan.chance(0.6):  # just where an image or a harmonic would be
            snr_db = rng.uniform(8, 30)
            plan.add(plan.kind(), place, max(own_width, plan.width(0)), snr_db, plan.spans(own_width, snr_db))
    scattered(plan, rng.choice([0, 1, 2]))


def carriers(plan: Planner) -> None:
    for _ in range(plan.rng.integers(1, 6)):
        centre = plan.rng.uniform(-1, 1) * plan.edge * plan.rng.choice([0.2, 1])
        plan.add("CW", centre, 0.003, plan.rng.uniform(16, 45), plan.spans(0.003, 30, 0.75))


LAYOUTS: dict[Callable[[Planner], None], float] = {
    empty: 0.05,
    scattered: 0.08,
    tuned: 0.11,
    raster: 0.13,
    hopping: 0.08,
    sensors: 0.14,
    neighbourhood: 0.05,
    packets: 0.08,
    wideband: 0.08,
    overloading: 0.07,
    carriers: 0.02,
    adjacent: 0.05,
    faint: 0.06,
}
"""Each with its share of the scenes."""
