"""One modulator a class. Each fills `length` samples and about `width` cycles a sample around 0 Hz."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator
from scipy import fft

from sscsr.dsp import phasor, raised_cosine, root_raised_cosine, smooth
from sscsr.simulate.messages import audio, chips, digits
from sscsr.simulate.pulses import gaussian, log_uniform, noise, shape

Modulator = Callable[[Generator, int, float], np.ndarray]


def _count(length: int, rate: float) -> int:
    return max(8, round(length * rate))


def _gate(rng: Generator, length: int, on: float, off: float, spread_db: float) -> np.ndarray:
    """Packets of about `on` samples, `off` apart, of varying strength."""
    count = int(length / on) * 2 + 2
    durations = np.stack([on * rng.uniform(0.5, 1.5, count), off * rng.uniform(0.3, 1.7, count)], axis=1)
    levels = np.stack([10 ** (-rng.uniform(0, spread_db, count) / 20), np.zeros(count)], axis=1)
    return np.resize(np.repeat(levels.ravel(), durations.ravel().astype(int) + 1), length).astype(np.float32)


def ook(rng: Generator, length: int, width: float) -> np.ndarray:
    count = _count(length, width / 2 if width < 0.7 else 1)
    keying = shape(chips(rng, count, sparse=width < 0.4), length, gaussian(log_uniform(rng, 0.5, 6))).real
    if rng.random() < 0.08:
        keying = shape(digits(rng, count, 2), length, root_raised_cosine(rng.uniform(0.3, 0.6))).real
    if width >= 0.7 or rng.random() < 0.1:  # replies from many transponders
        gate = _gate(rng, length, 240 * length / count, log_uniform(rng, 20, 1500), 12)
        reply = np.cumsum(np.diff(gate, prepend=0) != 0)
        offsets = rng.normal(0, log_uniform(rng, 0.001, 0.05) * width, reply[-1] + 1)
        return keying * gate * phasor(offsets[reply] * np.arange(length))
    settling = smooth(keying, int(length / count * log_uniform(rng, 0.3, 4)))
    droop = 1 - rng.choice([0, rng.uniform(0, 0.4)]) * settling.astype(np.float32)
    leak = rng.choice([0, 0, log_uniform(rng, 0.01, 0.12)])
    # A cheap oscillator is pulled by its own keying, or restarts with each pulse.
    phase = np.cumsum(settling) * rng.choice([0, rng.normal(0, 0.12)]) * width
    if rng.random() < 0.15:
        warming = np.arange(length) - np.maximum.accumulate(np.arange(length) * (keying < 0.1))
        phase = np.cumsum(1 - np.exp(-warming * count / length / log_uniform(rng, 0.3, 4))) * rng.normal(0, 3) * width
    if rng.random() < 0.4:
        pulse = np.cumsum(np.diff((keying > 0.1).astype(int), prepend=0) > 0)
        phase = phase + rng.random(pulse[-1] + 1)[pulse]
    return (keying * droop + np.float32(leak)) * phasor(phase)


def _frequency_keyed(levels: np.ndarray, length: int, index: float, pulse: Callable) -> np.ndarray:
    """`index` is the spacing of adjacent tones over the symbol rate; `levels` are 1 apart."""
    return phasor(np.cumsum(shape(levels, length, pulse).real, dtype=float) * index * len(levels) / length)


def fsk2(rng: Generator, length: int, width: float) -> np.ndarray:
    index = rng.choice(
        [1, log_uniform(rng, 0.7, 3), log_uniform(rng, 0.7, 3), log_uniform(rng, 3, 40), log_uniform(rng, 15, 120)]
    )
    bits = chips(rng, _count(length, width / (1 + index)), sparse=False)
    # Slow, wide keying can jump between its tones within a sample, as a chirp does when it starts again.
    sharp = index > 10 and rng.random() < 0.5
    pulse = gaussian(index * log_uniform(rng, 0.3, 5) if sharp else rng.choice([0.35, 0.5, 1, 2, 8, 8]))
    samples = _frequency_keyed(bits - 0.5, length, index, pulse)
    imbalance = rng.choice([0, rng.normal(0, 0.2)])
    return samples * (1 + np.float32(imbalance) * shape(bits - 0.5, length, gaussian(1)).real)


def fsk4(rng: Generator, length: int, width: float) -> np.ndarray:
    narrow = rng.random() < 0.55
    index = rng.uniform(0.22, 0.36) if narrow else rng.choice([0.5, 1, log_uniform(rng, 0.4, 4)])
    pulses = [gaussian(0.5), gaussian(1), gaussian(8)]
    pulses += [root_raised_cosine(0.2), raised_cosine(0.2), root_raised_cosine(0.5)] * (2 if narrow else 0)
    rate = width / (1 + 3 * index)
    levels = digits(rng, _count(length, rate), 4) - 1.5
    return _frequency_keyed(levels, length, index, pulses[rng.integers(len(pulses))])


def gmsk(rng: Generator, length: int, width: float) -> np.ndarray:
    levels = digits(rng, _count(length, width / 1.1), 2) - 0.5
    return _frequency_keyed(levels, length, rng.normal(0.5, 0.005), gaussian(rng.choice([0.3, 0.35, 0.4, 0.5, 8])))


def _psk(order: int) -> np.ndarray:
    return phasor(np.arange(order) / order + 1 / 8)


def _qam(side: int) -> np.ndarray:
    levels = np.arange(side) - (side - 1) / 2
    return (levels[:, None] + 1j * levels).ravel()


def linear(points: np.ndarray, rng: Generator, length: int, width: float) -> np.ndarray:
    roll_off = rng.choice([0.35, 0.35, rng.uniform(0.15, 0.6), rng.uniform(0.15, 0.6), rng.uniform(0.6, 1)])
    pulse = (root_raised_cosine if rng.random() < 0.8 else raised_cosine)(roll_off)
    rate = width / (1 + roll_off)
    if len(points) <= 8 and rng.random() < 0.08:
        pulse, rate = gaussian(log_uniform(rng, 0.7, 6)), width / 2
    count = _count(length, rate)
    symbols = points[digits(rng, count, len(points)) if len(points) <= 8 else rng.integers(len(points), size=count)]
    variant = rng.random() if len(points) == 4 else 1
    if variant < 0.1:  # offset QPSK
        return shape(symbols.real, length, pulse) + 1j * shape(symbols.imag, length, pulse, 0.5)
    if variant < 0.4:  # pi/4 differential QPSK
        symbols = phasor(np.cumsum(np.angle(symbols)) / (2 * np.pi))
    return shape(symbols, length, pulse, rng.random())


def ofdm(rng: Generator, length: int, width: float, packets: float = 0.4) -> np.ndarray:
    """`packets` is the chance that it comes in packets."""
    size = int(rng.choice([64, 64, 64, 128, 256, 512]))
    used = int(size * rng.uniform(0.6, 0.9)) // 2
    prefix = size // int(rng.choice([4, 4, 8, 16]))
    native = _count(length, min(1, width * size / (2 * used)))
    points = _qam(int(rng.choice([2, 4, 8]))) if rng.random() < 0.8 else _psk(2)
    carriers = np.r_[1 : used + 1, -used:0]
    cells = np.zeros((native // (size + prefix) + 1, size), np.complex64)
    cells[:, carriers] = rng.choice(points, (len(cells), len(carriers)))
    if rng.random() < 0.6:
        cells[:, carriers[6::14]] = np.abs(points).mean()
        training = cells[0] * (np.arange(size) % 4 == 0) * 2
        packet = int(log_uniform(rng, 5, 100))
        cells[::packet] = cells[1::packet] = training
        cells[2::packet] = cells[3::packet] = np.sign(cells[-1].real) * np.abs(points).mean()
    symbols = fft.ifft(cells)
    stream = np.concatenate([symbols[:, -prefix:], symbols], axis=1).ravel()[:native]
    stream = stream + rng.choice([0, 0.3]) * noise(rng, 1) * np.roll(stream, rng.integers(1, prefix))
    if rng.random() < packets:
        stream = stream * _gate(rng, native, log_uniform(rng, 500, 4000), log_uniform(rng, 50, 600), rng.uniform(0, 18))
    return shape(stream, length, lambda frequency: np.abs(frequency) < 0.5)


def am(rng: Generator, length: int, width: float) -> np.ndarray:
    return (1 + rng.uniform(0.3, 0.95) * np.clip(audio(rng, length, width / 2).real, -1.05, 1.05)).astype(np.complex64)


def ssb(rng: Generator, length: int, width: float) -> np.ndarray:
    samples = audio(rng, length, width, noisy=0.05) * phasor(-width / 2 * np.arange(length))
    return samples if rng.random() < 0.5 else samples.conj()


def fm(rng: Generator, length: int, width: float) -> np.ndarray:
    index = log_uniform(rng, 0.7, 10)
    top = width / 2 / (1 + index)
    return phasor(np.cumsum(audio(rng, length, top).real, dtype=float) * index * top)


def cw(rng: Generator, length: int, width: float) -> np.ndarray:
    drift = rng.choice([0, rng.normal(0, 3)])
    return phasor(drift * np.linspace(-0.5, 0.5, length) ** 2)


def chirp(rng: Generator, length: int, width: float) -> np.ndarray:
    period = min(log_uniform(rng, 32, 2048) / width, length / 1.5)
    sweep = np.arange(length) / period + rng.random()
    kind = rng.random()
    if kind < 0.45:  # each sweep starts where its data says, as in LoRa
        sweep = (
            sweep
            + (rng.random(int(sweep[-1]) + 1) * (np.arange(int(sweep[-1]) + 1) > rng.integers(-8, 8)))[
                sweep.astype(int)
            ]
        )
    frequency = np.abs(sweep % 2 - 1) if kind > 0.85 else sweep % 1
    return phasor(np.cumsum(frequency - 0.5) * width * rng.choice([-1, 1]))


MODULATIONS: dict[str, Modulator] = {
    "OOK": ook,
    "2FSK": fsk2,
    "4FSK": fsk4,
    "GMSK": gmsk,
    "BPSK": partial(linear, _psk(2)),
    "QPSK": partial(linear, _psk(4)),
    "8PSK": partial(linear, _psk(8)),
    "16QAM": partial(linear, _qam(4)),
    "64QAM": partial(linear, _qam(8)),
    "OFDM": ofdm,
    "AM": am,
    "SSB": ssb,
    "FM": fm,
    "CW": cw,
    "CHIRP": chirp,
}
