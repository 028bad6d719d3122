"""What gets sent: bits as protocols frame them, and audio."""

import numpy as np
from numpy.random import Generator
from scipy import fft

from sscsr.simulate.pulses import log_uniform


def digits(rng: Generator, count: int, order: int) -> np.ndarray:
    """Symbols from 0 to `order` - 1: random, or in frames with a preamble, a bias or repeats."""
    symbols = rng.integers(order, size=count)
    if rng.random() < 0.5:
        return symbols
    if order <= 4 and rng.random() < 0.3:
        symbols = np.where(rng.random(count) < rng.uniform(0, 0.4), rng.integers(order), symbols)
    frame = int(log_uniform(rng, 48, 900))
    if order <= 4 and rng.random() < 0.25:
        symbols = np.resize(symbols[:frame], count)
    length = int(frame * rng.uniform(0.03, 0.25))
    preamble = (np.arange(length) if rng.random() < 0.6 else rng.integers(2, size=length)) % 2 * (order - 1)
    place = np.arange(count) % frame
    symbols[place < length] = preamble[place[place < length]]
    return symbols


def chips(rng: Generator, count: int, sparse: bool) -> np.ndarray:
    """Bits in a line code: none, Manchester, pulse width or, with `sparse`, pulse distance."""
    code = rng.integers(5 if sparse else 3)
    bits = digits(rng, count, 2)
    if code == 0:
        return bits
    if code == 1:
        return np.stack([bits, 1 - bits], axis=1).ravel()[:count]
    if code == 2:
        on = 1 + bits * rng.integers(1, 3)
        off = on.max() + 1 - on if rng.random() < 0.5 else np.full(count, rng.integers(1, 3))
    else:
        on, off = np.ones(count, int), (1 + bits) * rng.integers(1, 6)
    if sparse:
        off[:: rng.integers(24, 80)] += rng.integers(0, 20)
    return np.repeat(np.tile([1, 0], count), np.stack([on, off], axis=1).ravel())[:count]


def audio(rng: Generator, length: int, top: float, noisy: float = 0.3) -> np.ndarray:
    """The analytic signal of tones, voice or (with probability `noisy`) noise, below `top` cycles a sample."""
    count = max(16, int(top * length))
    frequency = np.arange(count) / count
    time = np.arange(2 * count) / 2
    if rng.random() < noisy:
        weights = (frequency > rng.uniform(0, 0.1)) / (1 + frequency * rng.choice([0, 3, 10]))
        spectrum = weights * (rng.normal(size=count) + 1j * rng.normal(size=count))
    elif rng.random() < 0.5:
        pitches = np.append(rng.uniform(0.1, 1, rng.integers(0 if noisy > 0.1 else 1, 5)), rng.uniform(0.6, 0.95))
        tones = np.exp(2j * np.pi * (pitches[:, None] * time + rng.random((len(pitches), 1))))
        spectrum = fft.fft((rng.uniform(0.3, 1, (len(pitches), 1)) * tones).sum(0))[:count]
    else:
        syllables = np.linspace(0, time[-1], 3 + int(count / rng.uniform(100, 600)))
        pitch = rng.uniform(0.03, 0.08) * np.interp(time, syllables, rng.uniform(0.8, 1.2, len(syllables)))
        loudness = np.interp(time, syllables, rng.random(len(syllables)) ** 2 + 0.02)
        glottis = np.diff(np.floor(np.cumsum(pitch) / 2), prepend=0) + rng.normal(0, 0.03, len(time))
        formants = sum(
            rng.uniform(0.2, 1) / (1 + ((frequency - centre) / 0.06) ** 2) for centre in rng.uniform(0.12, 0.9, 3)
        )
        spectrum = fft.fft(glottis * loudness)[:count] * formants * (frequency > 0.08)
    analytic = fft.ifft(spectrum.astype(np.complex64), length)
    return analytic / np.float32(np.quantile(np.abs(analytic.real[::3]), 0.99) + 1e-30)
