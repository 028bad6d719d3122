"""Transmitters that send the same QPSK and differ only in their hardware."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from sscsr.dsp import phasor, root_raised_cosine, unit_power
from sscsr.simulate.pulses import noise, shape

SAMPLES_PER_SYMBOL = 8
ECHO_DELAY = 2


@dataclass(frozen=True)
class Transmitter:
    compression: float
    """b in the amplifier y = x / (1 + b r^2) exp(j a r^2 / (1 + r^2)), with r = |x| at unit power."""
    phase_shift: float
    """a in the same equation, radians."""
    iq_image: complex = 0
    """The IQ modulator sends x + iq_image conj(x)."""
    carrier_offset: float = 0
    """Cycles a sample."""
    phase_noise: float = 0
    """The oscillator's random walk, radians rms a sample."""


@dataclass(frozen=True)
class Scenario:
    transmitters: tuple[Transmitter, ...]
    snr_db: tuple[float, float]
    carrier_spread: float = 0
    """Each window's carrier is off by up to this many cycles a sample."""
    echo_rms: float = 0


def _amplifiers(compressions: list[float], phase_shifts: list[float]) -> tuple[Transmitter, ...]:
    return tuple(Transmitter(b, a) for b, a in product(compressions, phase_shifts))


def _production_batch(count: int) -> tuple[Transmitter, ...]:
    rng = np.random.default_rng(0)  # the same units in every set, whatever its seed
    return tuple(
        Transmitter(
            compression=rng.uniform(0.02, 0.3),
            phase_shift=rng.uniform(0.1, 0.7),
            iq_image=complex(*rng.normal(0, 0.05, 2)),
            carrier_offset=rng.uniform(-0.01, 0.01),
            phase_noise=rng.uniform(0.002, 0.03),
        )
        for _ in range(count)
    )


SCENARIOS = {
    "separable": Scenario(_amplifiers([0.05, 0.12, 0.22, 0.36, 0.55], [0.1, 0.9]), (18, 18)),
    "overlapping": Scenario(_amplifiers([0.04, 0.08, 0.13, 0.19, 0.26], [0.2, 0.6]), (12, 24), 0.002, 0.15),
    "hardware": Scenario(_production_batch(10), (15, 25), 0.0005, 0.05),
}


def transmit(
    transmitter: Transmitter, scenario: Scenario, count: int, window: int, rng: np.random.Generator
) -> np.ndarray:
    """Received windows, complex64 `[count, window]`, each with its own symbols, timing and phase."""
    symbol_count = window // SAMPLES_PER_SYMBOL + 16
    symbols = phasor(rng.integers(4, size=(count, symbol_count)) / 4 + 1 / 8)
    timing = rng.random((count, 1))
    x = unit_power(shape(symbols, symbol_count * SAMPLES_PER_SYMBOL, root_raised_cosine(0.35), timing))
    x = x + np.complex64(transmitter.iq_image) * x.conj()
    power = np.abs(x) ** 2
    x = x / (1 + transmitter.compression * power)
    x = x * phasor(transmitter.phase_shift * power / (1 + power) / (2 * np.pi))
    x = x + scenario.echo_rms * noise(rng, count, 1) * np.roll(x, ECHO_DELAY, axis=1)

    carrier = transmitter.carrier_offset + scenario.carrier_spread * rng.uniform(-1, 1, (count, 1))
    wander = np.cumsum(rng.normal(0, transmitter.phase_noise / (2 * np.pi), (count, window)), axis=1)
    x = unit_power(x[:, :window]) * phasor(rng.random((count, 1)) + carrier * np.arange(window) + wander)
    noise_rms = 10 ** (-rng.uniform(*scenario.snr_db, (count, 1)) / 20)
    return (x + noise_rms * noise(rng, count, window)).astype(np.complex64)
