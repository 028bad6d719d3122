"""Bands that a detector must get right, each drawn afresh from a seed. Here, frequencies are in Hz and times in s."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sscsr.detect.spectrogram import Grid
from sscsr.dsp import power
from sscsr.simulate.layouts import Emission
from sscsr.simulate.scenes import Scene, render

FM = "programme_fm"


class Sent(NamedTuple):
    kind: str
    offset: float
    bandwidth: float
    snr_db: float
    start: float = 0
    duration: float = math.inf


class Trial(NamedTuple):
    sample_rate: float
    seconds: float
    sent: list[Sent]
    fault: Callable[[np.ndarray], np.ndarray] = np.asarray
    """What the receiver does to the samples."""

    def scene(self, rng: Generator) -> Scene:
        rate, grid = self.sample_rate, Grid.for_rate(self.sample_rate)
        slabs = math.ceil(self.seconds * rate / grid.slab)
        emissions = [
            Emission(
                kind,
                offset / rate,
                bandwidth / rate,
                snr_db,
                [(round(start * rate), round(min((start + duration) * rate, slabs * grid.slab)))],
            )
            for kind, offset, bandwidth, snr_db, start, duration in self.sent
        ]
        scene = render(rng, grid, slabs, emissions)
        return scene._replace(samples=self.fault(scene.samples).astype(np.complex64))


def fm_band(rng: Generator) -> Trial:
    rate = rng.choice([10e6, 20e6])
    channels = np.arange(-0.46 * rate, 0.46 * rate, rng.choice([200e3, 300e3, 400e3]))
    return Trial(rate, 0.06, [Sent(FM, at, 140e3, rng.uniform(15, 45)) for at in rng.permutation(channels)[:25]])


def close_channels(rng: Generator) -> Trial:
    """12.5 kHz apart, at up to 20 MS/s, beside a signal that is a fifth of the band wide."""
    rate = rng.choice([2.4e6, 10e6, 20e6])
    first, kind = rng.uniform(0.05, 0.4) * rate, rng.choice([FM, "4FSK", "QPSK"])
    narrow = [Sent(kind, first + 12.5e3 * n, 8e3, rng.uniform(20, 30), 0.02 + 0.015 * n, 0.1) for n in range(4)]
    return Trial(rate, 0.19, [*narrow, Sent("broadcast_ofdm", -0.25 * rate, 0.2 * rate, 20)])


def crowd(rng: Generator) -> Trial:
    """300 at once."""
    kinds, places = rng.choice([FM, "QPSK", "GMSK"], 300), np.linspace(-4.7e6, 4.7e6, 300)
    sent = [
        Sent(kind, at, 16e3, rng.uniform(12, 30), rng.uniform(0, 0.03), 0.08)
        for kind, at in zip(kinds, places, strict=True)
    ]
    return Trial(10e6, 0.12, sent)


def strong_neighbour(rng: Generator) -> Trial:
    """50 dB stronger, with weak signals next to it, and where its image and its third harmonic would be."""
    at = rng.uniform(250e3, 350e3)
    weak = [Sent("QPSK", place, 50e3, 12, rng.uniform(0.05, 0.1), 0.12) for place in (at + 200e3, -at, -3 * at)]
    return Trial(2.4e6, 0.25, [Sent(rng.choice([FM, "QPSK"]), at, 100e3, 62), *weak])


def hopper(rng: Generator) -> Trial:
    rate, dwell = rng.choice([1e6, 2.4e6, 8e6]), rng.uniform(0.004, 0.01)
    places = rng.permutation(np.linspace(-0.42, 0.42, 16)) * rate
    return Trial(
        rate, 0.05 + 16 * dwell, [Sent("GMSK", at, 25e3, 22, 0.03 + n * dwell, dwell) for n, at in enumerate(places)]
    )


def taking_turns(rng: Generator) -> Trial:
    first, apart, turn = rng.uniform(-300e3, 200e3), rng.uniform(40e3, 150e3), rng.uniform(0.008, 0.02)
    sent = [Sent(("QPSK", "GMSK")[n % 2], first + n % 2 * apart, 25e3, 25, 0.05 + n * turn, turn) for n in range(12)]
    return Trial(rng.choice([1e6, 2.4e6]), 0.1 + 12 * turn, sent)


def successor(rng: Generator) -> Trial:
    """One follows another on its channel."""
    at, gap, (first, second) = rng.uniform(-1e5, 1e5), rng.uniform(0, 0.015), rng.permutation([18, 44])
    return Trial(
        rng.choice([250e3, 1e6]),
        0.7,
        [Sent("QPSK", at, 12e3, first, 0.1, 0.25), Sent(FM, at, 12e3, second, 0.35 + gap, 0.2)],
    )


def short_packets(rng: Generator) -> Trial:
    """100 microseconds long and 2 ms apart, as Bluetooth and ADS-B send."""
    kind, rate, at, width = [("GMSK", 8e6, rng.uniform(-3e6, 3e6), 1e6), ("pulse_position", 2.4e6, 0, 2.2e6)][
        rng.integers(2)
    ]
    return Trial(rate, 0.06, [Sent(kind, at, width, rng.uniform(18, 28), 0.005 + n * 0.002, 100e-6) for n in range(20)])


def tuned_onto_it(rng: Generator) -> Trial:
    """At 0 Hz and on from the first sample, from a narrow signal to one that fills the band."""
    kind, width = rng.choice(["broadcast_ofdm", "QPSK", "GMSK", FM]), rng.choice([10e3, 50e3, 120e3, 220e3])
    return Trial(250e3, 0.6, [Sent(kind, 0, width, rng.uniform(15, 30))])


def on_a_dc_offset(rng: Generator) -> Trial:
    kind, at = rng.choice(["pulse_position", "GMSK"]), rng.uniform(-5e3, 5e3)
    return Trial(1e6, 0.1, [Sent(kind, at, 100e3, 30, start, 0.004) for start in (0.003, 0.04, 0.08)], lambda x: x + 5)


def carriers(rng: Generator) -> Trial:
    first = rng.uniform(5e3, 60e3)
    return Trial(
        rng.choice([250e3, 2.4e6]), 0.4, [Sent("CW", at, 1e3, 40) for at in (first, first + rng.uniform(8e3, 40e3))]
    )


def gain_step(rng: Generator) -> Trial:
    gain, at = rng.choice([0.3, 0.5, 2, 3]), rng.integers(200_000, 600_000)
    sent = [Sent(FM, rng.uniform(2e5, 9e5), 150e3, 25), Sent("QPSK", rng.uniform(-9e5, -2e5), 50e3, 20)]
    return Trial(2.4e6, 0.35, sent, lambda x: np.concatenate([x[:at], gain * x[at:]]))


def intermodulation(rng: Generator) -> Trial:
    first, apart = rng.uniform(-2e5, 1e5), rng.uniform(40e3, 120e3)
    sent = [Sent(FM, first + n * apart, 12e3, 50, 0.1 + 0.1 * n, 0.35) for n in range(2)]
    return Trial(1e6, 0.6, sent, lambda x: x * (1 - 3e-5 * power(x)))


def clipped_sensor(rng: Generator) -> Trial:
    """OOK with gaps, or FSK with distant tones, at several times the converter's range."""
    kind, width = [("remote_control", 8e3), ("slow_fsk", rng.uniform(40e3, 100e3))][rng.integers(2)]
    limit = (10**4.5 * width / 250e3) ** 0.5 * rng.uniform(0.2, 0.6)
    sent = [Sent(kind, rng.uniform(-60e3, 60e3), width, 45, rng.uniform(0.1, 0.2), 0.15)]
    return Trial(250e3, 0.5, sent, lambda x: np.clip(x.view(np.float32), -limit, limit).view(np.complex64))


TRIALS: list[Callable[[Generator], Trial]] = [
    *(fm_band, close_channels, crowd, strong_neighbour, hopper, taking_turns, successor, short_packets),
    *(tuned_onto_it, on_a_dc_offset, carriers, gain_step, intermodulation, clipped_sensor),
]
