"""Pulse shapes, and symbols turned into samples at any rate."""

import numpy as np
from scipy import fft

from sscsr.dsp import Response, phasor


def gaussian(bandwidth_time: float) -> Response:
    """A rectangular symbol through a Gaussian filter; a large product leaves it nearly rectangular."""
    return lambda frequency: np.sinc(frequency) * np.exp(-np.log(2) / 2 * (frequency / bandwidth_time) ** 2)


def shape(symbols: np.ndarray, length: int, pulse: Response, delay: float | np.ndarray = 0.0) -> np.ndarray:
    """Spread symbols `[..., n]` over `[..., length]` samples, cyclically. `delay` is in symbols."""
    count = symbols.shape[-1]
    harmonics = np.rint(fft.fftfreq(length) * length).astype(int)
    frequency = (harmonics / count).astype(np.float32)
    spectrum = fft.fft(symbols.astype(np.complex64))[..., harmonics % count] * pulse(frequency)
    spectrum = spectrum * phasor(-frequency * delay)
    return fft.ifft(spectrum.astype(np.complex64)) * np.float32(length / count)


def noise(rng: np.random.Generator, *size: int) -> np.ndarray:
    """White complex Gaussian noise of unit power."""
    return rng.standard_normal((*size, 2), dtype=np.float32).view(np.complex64)[..., 0] * np.float32(0.5**0.5)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
