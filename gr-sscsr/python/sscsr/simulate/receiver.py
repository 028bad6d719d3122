"""A real receiver's faults. Noise of power 1 comes in with the signals."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import fft

from sscsr.detect.spectrogram import Grid
from sscsr.dsp import phasor, power, root_raised_cosine
from sscsr.simulate.layouts import strongest_spur_db
from sscsr.simulate.pulses import log_uniform, noise


class Passband(NamedTuple):
    """Amplitudes at the fine bins' frequencies."""

    response: np.ndarray
    noise: np.ndarray
    """Before the response."""
    edge: float
    """Cycles a sample, beyond which a filter stops signals."""


def passband(rng: Generator, grid: Grid, filtering: float) -> Passband:
    """A filter's roll-off, slope and ripple, and soft humps of noise. `filtering`: the chance of a channel filter."""
    frequency = np.arange(grid.bins) / grid.bins - 0.5
    response, edge = np.ones(grid.bins), 0.5
    if rng.random() < filtering:
        edge = rng.uniform(0.16, 0.48)
        sharp = root_raised_cosine(log_uniform(rng, 0.01, 0.5))(frequency / (2 * edge))
        response = sharp if rng.random() < 0.6 else 1 / (1 + np.abs(frequency / edge) ** log_uniform(rng, 6, 40))
        sidelobes = np.cos(np.abs(frequency) * rng.uniform(10, 200) + rng.uniform(0, 3)) * np.exp(
            -rng.uniform(0, 12) * np.abs(frequency)
        )
        stopband = log_uniform(rng, 0.0005, 0.5) if rng.random() < 0.6 else log_uniform(rng, 0.0003, 0.1) * sidelobes
        response = np.hypot(response, stopband) + 1e-5
        edge *= 0.92
    elif rng.random() < 0.6:
        response = 1 / np.hypot(1, np.abs(frequency / rng.uniform(0.33, 0.55)) ** log_uniform(rng, 1.5, 25))
    response *= 10 ** (frequency * rng.choice([0, 0.1, 0.1, 0.7]) * rng.uniform(-1.2, 1.2))
    response *= 1 + rng.choice([0, 0.08]) * rng.random() * np.cos(frequency * rng.uniform(10, 40) + rng.uniform(0, 7))
    level = np.ones(grid.bins)
    if rng.random() < 0.35:  # flicker noise
        level += log_uniform(rng, 0.2, 4) / (
            1 + np.abs(frequency / log_uniform(rng, 0.002, 0.06)) ** rng.uniform(1, 2.2)
        )
    for _ in range(rng.poisson(0.4)):  # switching supplies and computers
        offset = (frequency - rng.uniform(-0.5, 0.5)) / log_uniform(rng, 0.015, 0.15)
        level += log_uniform(rng, 0.2, 1.4) / (1 + np.abs(offset) ** rng.uniform(1.5, 3.5))
    return Passband(response, level, edge)


def _wandering(rng: Generator, length: int, knots: int) -> np.ndarray:
    """Complex noise that takes `knots` independent values in `length` samples."""
    knots = max(2, knots)
    return (
        np.interp(np.arange(0, length, 64), np.linspace(0, length, knots), noise(rng, knots))
        .astype(np.complex64)
        .repeat(64)
    )


def _spurs(rng: Generator, grid: Grid, length: int) -> np.ndarray:
    """Weak steady tones, alone or in a comb, some of which flicker or drift."""
    count = int(rng.choice([0, 1, 2, 4, 8, 15, 30]))
    places = rng.uniform(-0.5, 0.5, count)
    if rng.random() < 0.3:
        places = rng.uniform(-0.5, 0.5) + np.arange(count) * log_uniform(rng, 0.005, 0.1)
    levels_db = strongest_spur_db(grid) - rng.uniform(0, 20) - 25 * rng.random(count)
    levels_db[: rng.integers(3)] = strongest_spur_db(grid) - rng.uniform(0, 20)
    groups = np.zeros((2, length), np.complex64)
    amplitudes = np.sqrt(1.5 * 10 ** (levels_db / 10) / grid.bins) * phasor(rng.random(count))
    groups[
        (rng.random(count) < rng.choice([0.1, 0.5, 0.9])).astype(int), np.rint(places * length).astype(int) % length
    ] = amplitudes
    steady, restless = fft.ifft(groups, norm="forward")
    restless *= 0.7 + 0.3 * _wandering(rng, length, int(log_uniform(rng, 2, 4 * length / grid.bins)))
    if rng.random() < 0.5:  # a computer's spurs come and go together, and are a few bins wide
        on = np.arange(length) / (grid.slab * log_uniform(rng, 0.08, 1)) % 1 < rng.uniform(0.5, 0.95)
        restless *= on * np.float32(10 ** (rng.uniform(-15, -5) / 20))
        restless *= 1 + rng.choice([0, 1]) * _wandering(rng, length, int(rng.uniform(1, 6) * length / grid.bins))
    return steady + restless


def receive(
    rng: Generator, samples: np.ndarray, grid: Grid, clipping: float, compression: float
) -> tuple[np.ndarray, np.ndarray, float]:
    """The samples as recorded, each slab's power gain, and the power of the noise that the converter adds.

    `clipping` and `compression` are the chances of a converter's and an amplifier's overload.
    """
    length = len(samples)
    strength = power(samples)
    peak = float(np.quantile(strength[::37], 0.995))
    if peak > 100 and rng.random() < compression:
        samples = samples / (1 + np.float32(log_uniform(rng, 0.005, 0.3) / peak) * strength)
    if rng.random() < 0.25:  # ripple on the oscillator
        ripple = phasor(log_uniform(rng, 0.01, 0.3) * np.arange(length)).real * np.float32(
            log_uniform(rng, 5e-4, 0.015)
        )
        samples = samples * (1 + 1j * ripple)
    if rng.random() < 0.55:
        samples = samples + np.float32(log_uniform(rng, 0.001, 0.08)) * phasor(rng.random(1)) * samples.conj()
    if rng.random() < 0.65:
        samples = samples + _spurs(rng, grid, length)
    if rng.random() < 0.25:  # crackle, in waves
        waves = _wandering(rng, length, int(log_uniform(rng, 2, 40))).real ** 2
        crackle = np.flatnonzero(rng.random(length, np.float32) < waves * log_uniform(rng, 0.001, 0.03))
        samples[crackle] += noise(rng, len(crackle)) * log_uniform(rng, 1.5, 5)
    if rng.random() < 0.2:
        clicks = rng.integers(length - 8, size=int(log_uniform(rng, 1, 60)))
        for tap in range(rng.integers(1, 6)):
            samples[clicks + tap] += noise(rng, len(clicks)) * log_uniform(rng, 5, 80)
    gain = np.ones(length, np.float32)
    if rng.random() < 0.2:
        for _ in range(rng.integers(1, 3)):
            gain[rng.integers(length) :] *= log_uniform(rng, 0.2, 5)
    if rng.random() < 0.25:  # automatic gain control
        gain *= np.exp(log_uniform(rng, 0.02, 0.15) * _wandering(rng, length, int(log_uniform(rng, 3, 100))).real)
    samples = samples * gain
    if rng.random() < 0.6:
        drift = 1 + np.float32(rng.choice([0, log_uniform(rng, 0.003, 0.1)])) * _wandering(
            rng, length, length // grid.bins
        )
        samples += np.float32(log_uniform(rng, 0.03, 25)) * phasor(rng.random(1)) * drift
    values, added = samples.view(np.float32), 0.0
    if peak > 8 and rng.random() < clipping:
        limit = max(2, peak**0.5 * log_uniform(rng, 0.05, 0.9))
        np.clip(values, -limit, limit, out=values)
        if rng.random() < 0.3:  # a decimating filter follows the converter, and hides its rails
            samples[1:] += np.float32(rng.uniform(0.02, 0.15)) * samples[:-1]
    if rng.random() < 0.3:
        step = float(np.abs(values).max()) / 127 * rng.uniform(1, 2)
        values[:], added = np.rint(values / np.float32(step)) * np.float32(step), step**2 / 6
    return samples, np.square(gain).reshape(-1, grid.slab).mean(1), added
