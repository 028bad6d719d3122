"""What a path and a receiver do to a signal, and what the front end then makes of it."""

import numpy as np
from numpy.random import Generator
from scipy import fft

from sscsr.dsp import phasor, power, unit_power
from sscsr.extract.condition import condition, need
from sscsr.extract.signals import SignalFinder
from sscsr.simulate.modulations import MODULATIONS
from sscsr.simulate.pulses import log_uniform, noise
from sscsr.spec import UNKNOWN, InputSpec

SPEC = InputSpec("modulation", 1024)
LONGEST = 48000
"""Samples, which bounds the cost of simulating a narrow signal."""
LEAD = 8192
"""Samples of noise before a burst, at least."""
CLIPPED_SHARES = {"OOK": 0.3, "2FSK": 0.5, "4FSK": 0.15, "GMSK": 0.15, "FM": 0.15, "CHIRP": 0.15}
"""Of strong signals: those sent from so close to the antenna that they overdrive the converter."""


def interference(rng: Generator, length: int, width: float) -> np.ndarray:
    """What must get no name: a soft hump of noise, steady, surging or crackling."""
    source = noise(rng, length)
    if rng.random() < 0.4:
        source *= 0.1 + (rng.random(length) < log_uniform(rng, 0.002, 0.1) * width) * np.float32(3 / width**0.5)
    offset = np.abs(fft.fftfreq(length) / (width / 2))
    response = np.exp(-(offset**2)) if rng.random() < 0.5 else 1 / (1 + offset ** rng.uniform(1, 2.5))
    return fft.ifft(fft.fft(source) * response.astype(np.float32))


SOURCES = MODULATIONS | {UNKNOWN: interference}


def propagate(rng: Generator, samples: np.ndarray, width: float) -> np.ndarray:
    """Slots, an echo, fading and phase noise, each some of the time. Gives unit power while on."""
    length = len(samples)
    cycles = length * width
    if rng.random() < 0.35:
        delay = max(1, round(rng.uniform(0.1, 1.5) / width))
        samples = samples + log_uniform(rng, 0.01, 0.15) * noise(rng, 1) * np.roll(samples, delay)
    if rng.random() < 0.25:
        knots = np.linspace(0, length, 2 + int(cycles / log_uniform(rng, 300, 3000)))
        gain = np.interp(np.arange(length), knots, 1 + rng.uniform(0.03, 0.2) * noise(rng, len(knots)))
        samples = samples * gain.astype(np.complex64)
    if rng.random() < 0.4:
        step = log_uniform(rng, 0.0003, 0.005) * width**0.5
        samples = samples * phasor(np.cumsum(rng.standard_normal(length, np.float32)) * step)
    samples = unit_power(samples.astype(np.complex64))
    strength = power(samples[::7])
    return samples * phasor(rng.random(1)) / np.float32(np.sqrt(strength[strength > 0.1].mean()))


def receive(rng: Generator, samples: np.ndarray) -> np.ndarray:
    """IQ imbalance, a DC spike and an 8-bit converter that may clip. The noise in `samples` has power 1."""
    if rng.random() < 0.5:
        samples = samples + log_uniform(rng, 0.002, 0.04) * noise(rng, 1) * samples.conj() + noise(rng, 1) / 2
    values = np.ascontiguousarray(samples, np.complex64).view(np.float32)
    if rng.random() < 0.4:
        values = np.rint(values * np.float32(max(2, 127 / np.abs(values).max() * rng.uniform(0.3, 1.1))))
        values = np.clip(values, -127, 127)
    return values.view(np.complex64)


def raw_windows(rng: Generator, name: str, snr_db: float, count: int, window: int = SPEC.window) -> np.ndarray:
    """`[count, window]` of one transmission near 0 Hz, as a stream holds it: 2 to 16 samples a symbol."""
    length = count * window
    width = log_uniform(rng, 0.08, 0.6)
    samples = propagate(rng, SOURCES[name](rng, length, width), width)
    samples *= phasor(rng.normal(0, log_uniform(rng, 0.0002, 0.02)) * np.arange(length))
    amplitude = 0 if name == UNKNOWN and rng.random() < 0.7 else (10 ** (snr_db / 10) * width) ** 0.5
    return unit_power(receive(rng, samples * np.float32(amplitude) + noise(rng, length))).reshape(count, window)


def capture(rng: Generator, name: str, snr_db: float) -> tuple[np.ndarray, float, float, float]:
    """Samples, their rate in Hz, and the signal's centre and width in cycles a sample. `snr_db` is in-band."""
    sample_rate = float(rng.choice([48e3, 250e3, 250e3, 250e3, 250e3, 2e6]))
    width = log_uniform(rng, 0.04, 0.56) if rng.random() < 0.8 else log_uniform(rng, 0.008, 0.04)
    if name in ("OFDM", "OOK") and rng.random() < 0.12:
        width = rng.uniform(0.7, 0.9)
    keyed = name in ("OOK", "2FSK", "GMSK", "4FSK")
    length = fft.next_fast_len(
        int(np.clip(log_uniform(rng, 150 if keyed else 500, 8000 if name == "2FSK" else 4000) / width, 2000, LONGEST))
    )
    samples = propagate(rng, SOURCES[name](rng, length, width), width)
    if name not in ("OOK", "CW", "AM") and rng.random() < (0.3 if name == "4FSK" else 0.04):
        slot = rng.uniform(150, 400) / width
        samples *= np.arange(length) % (2 * slot) < slot * rng.uniform(0.9, 1.2)
    centre = rng.uniform(-1, 1) * (0.5 - width / 2) if rng.random() < 0.85 else rng.normal(0, 0.005)
    samples *= phasor(centre * np.arange(length)) * np.float32((10 ** (snr_db / 10) * width) ** 0.5)

    lead = 0 if name != "CW" and length > LEAD and rng.random() < 0.2 else int(LEAD * rng.uniform(1, 3))
    band = noise(rng, lead + length)
    band[lead:] += samples
    if rng.random() < 0.15:  # a spur
        band += phasor(rng.uniform(-0.5, 0.5) * np.arange(len(band))) * np.float32(log_uniform(rng, 0.1, 0.6))
    if width < 0.2 and rng.random() < 0.1:
        neighbour = unit_power(MODULATIONS["QPSK"](rng, len(band), width))
        offset = centre - np.sign(centre) * width * rng.uniform(1.2, 2.5)
        band += (
            neighbour * phasor(offset * np.arange(len(band))) * np.float32((log_uniform(rng, 5, 300) * width) ** 0.5)
        )
    if snr_db > 16 and rng.random() < CLIPPED_SHARES.get(name, 0):
        limit = max(2, np.abs(samples).max() * rng.uniform(0.1, 0.9))
        band = np.clip(band.view(np.float32), -limit, limit).view(np.complex64)
    return receive(rng, band), sample_rate, centre, width


def found_windows(rng: Generator, name: str, snr_db: float, most: int) -> np.ndarray | None:
    """One capture through the real front end. None if that did not find the signal."""
    samples, sample_rate, centre, width = capture(rng, name, snr_db)
    finder = SignalFinder(sample_rate, np.inf, lambda box: need(box, SPEC, sample_rate, most))
    signals = [*finder.push(samples), *finder.finish()]
    reach = width / (2 if name in ("SSB", "OOK", UNKNOWN) else 8) + 1 / finder.detector.grid.bins
    matches = [signal for signal in signals if signal.box.low - reach < centre < signal.box.high + reach]
    if not matches:
        return None
    longest = max(matches, key=lambda signal: (signal.box.end - signal.box.start) * (signal.box.high - signal.box.low))
    windows = condition(longest, SPEC, sample_rate, None, most).windows
    return windows[np.sort(rng.permutation(len(windows))[:most])]
