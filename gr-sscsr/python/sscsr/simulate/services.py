"""Waveforms of real services that are no class of the modulation model, but that the detector must box.

As in `modulations`, each fills `length` samples and about `width` cycles a sample around 0 Hz.
"""

import numpy as np
from numpy.random import Generator
from scipy import fft

from sscsr.dsp import phasor
from sscsr.simulate.messages import chips, digits
from sscsr.simulate.modulations import MODULATIONS, Modulator, ofdm
from sscsr.simulate.pulses import gaussian, log_uniform, noise, shape


def _band_limited(rng: Generator, length: int, response: np.ndarray) -> np.ndarray:
    return fft.ifft(noise(rng, length) * response.astype(np.float32))


def programme_fm(rng: Generator, length: int, width: float) -> np.ndarray:
    """FM by music or speech, whose spectrum is a bell. Half have a stereo pilot and a subcarrier."""
    frequency = np.abs(fft.fftfreq(length)) / width
    top = max(log_uniform(rng, 0.03, 0.2), 4 / (length * width))
    sound = _band_limited(rng, length, (frequency < top) / np.hypot(1, frequency / top * rng.uniform(1, 8))).real
    sound /= sound.std()
    if rng.random() < 0.5:
        pilot = phasor(width * rng.uniform(0.09, 0.2) * np.arange(length))
        sound += (
            rng.uniform(0.1, 0.8) * pilot.real + rng.uniform(0, 0.6) * np.roll(sound, length // 3) * (pilot**2).real
        )
    return phasor(np.cumsum(sound / sound.std(), dtype=float) * width / 5)


def residual_carrier(rng: Generator, length: int, width: float) -> np.ndarray:
    """Phase modulation by Manchester data or by a subcarrier, as satellites send."""
    count = max(8, round(length * width / rng.uniform(3, 10)))
    data = shape(digits(rng, count, 2) - 0.5, length, gaussian(2)).real
    subcarrier = np.sin(2 * np.pi * np.arange(length) * max(count / length, width / 2 - count / length))
    return phasor(np.tanh(3 * subcarrier) * data * rng.uniform(0.2, 0.42))


def many_tone_fsk(rng: Generator, length: int, width: float) -> np.ndarray:
    order = int(rng.choice([4, 4, 8, 16, 32]))
    spacing = width / order
    count = max(8, round(length * spacing / log_uniform(rng, 1, 5)))
    tones = (digits(rng, count, order) - (order - 1) / 2)[np.arange(length) * count // length]
    return phasor(np.cumsum(tones) * spacing)


def packet_fsk(rng: Generator, length: int, width: float, indices: tuple[float, float] = (0.5, 12)) -> np.ndarray:
    """Unshaped FSK whose long preambles and fixed bytes make a comb of lines."""
    index = log_uniform(rng, *indices)
    count = max(8, round(length * width / (1 + index)))
    bits = chips(rng, count, sparse=False)
    frame = int(log_uniform(rng, 60, 600))
    place = np.arange(count) % frame
    bits = np.where(place < frame * rng.uniform(0.1, 0.7), place // rng.choice([1, 1, 2, 4]) % 2, bits)
    return phasor(np.cumsum(bits[np.arange(length) * count // length] - 0.5) * index * count / length)


def broadcast_ofdm(rng: Generator, length: int, width: float) -> np.ndarray:
    return ofdm(rng, length, width, packets=0)


def slow_fsk(rng: Generator, length: int, width: float) -> np.ndarray:
    """Two tones far apart, as cheap sensors send."""
    return packet_fsk(rng, length, width, (10, 150))


def multitone(rng: Generator, length: int, width: float) -> np.ndarray:
    spectrum = np.zeros(length, np.complex64)
    places = np.rint(np.linspace(-0.5, 0.5, rng.integers(8, 40)) * width * length).astype(int)
    spectrum[places] = phasor(rng.random(len(places)))
    return fft.ifft(spectrum)


def flat_noise(rng: Generator, length: int, width: float) -> np.ndarray:
    """Stands for all that a spectrogram cannot tell from it: long OFDM symbols, CDMA and jammers."""
    return _band_limited(rng, length, np.abs(fft.fftfreq(length)) < width / 2)


def cell(rng: Generator, length: int, width: float) -> np.ndarray:
    """A cellular downlink: pilots in a few symbols, and blocks of traffic that come and go."""
    used = 12 * int(rng.choice([6, 15, 25, 50, 100]))
    size = max(used, round(used / width))
    symbols = length // size + 1
    slot, block = np.arange(symbols)[:, None] // 14, np.arange(used) // (12 * int(rng.choice([2, 3, 6, 12])))
    load = rng.choice([0, log_uniform(rng, 0.02, 0.9), log_uniform(rng, 0.02, 0.9)])
    blocks = (slot.max() + 1, block.max() + 1)
    traffic = (rng.random(blocks) < load) | (rng.random((blocks[0], 1)) < load / 2)
    gains = (traffic * rng.uniform(0.4, 1.5, blocks))[slot, block]
    gains[np.isin(np.arange(symbols) % 7, (0, 4)), :: rng.choice([1, 3, 6])] = 1
    gains[(np.arange(symbols) + rng.integers(70)) % 70 < 4, max(0, used // 2 - 36) : used // 2 + 36] = 1
    grid = np.zeros((symbols, size), np.complex64)
    grid[:, np.arange(used) - used // 2] = gains * phasor(rng.integers(4, size=gains.shape) / 4)
    return fft.ifft(grid).ravel()[:length]


def pulse_position(rng: Generator, length: int, width: float) -> np.ndarray:
    """Manchester-coded pulses, as transponders and utility meters send."""
    bits = rng.integers(2, size=max(4, round(length * width / 3)))
    return shape(np.stack([bits, 1 - bits], axis=1).ravel(), length, gaussian(log_uniform(rng, 0.4, 3)))


def remote_control(rng: Generator, length: int, width: float) -> np.ndarray:
    """Unshaped OOK with long gaps."""
    count = max(8, round(length * width / 2))
    return chips(rng, count, sparse=True)[np.arange(length) * count // length].astype(np.complex64)


def ringing_remote(rng: Generator, length: int, width: float) -> np.ndarray:
    """OOK whose oscillator rings for a moment at another frequency as each pulse starts or ends."""
    keying = remote_control(rng, length, width).real
    ringing = np.maximum(np.roll(keying, rng.choice([-1, 1]) * int(rng.uniform(0.2, 1.2) / width + 1)) - keying, 0)
    offset = rng.choice([-1, 1]) * min(width * log_uniform(rng, 3, 40), rng.uniform(0.2, 0.4))
    return keying + ringing * rng.uniform(0.1, 1) * phasor(offset * np.arange(length))


WAVEFORMS: dict[str, Modulator] = MODULATIONS | {
    waveform.__name__: waveform
    for waveform in (
        programme_fm,
        residual_carrier,
        many_tone_fsk,
        packet_fsk,
        slow_fsk,
        broadcast_ofdm,
        multitone,
        flat_noise,
        cell,
        pulse_position,
        remote_control,
        ringing_remote,
    )
}
KEYED = frozenset(["OOK", "SSB", "cell", "pulse_position", "remote_control", "ringing_remote"])
"""Their gaps are part of the transmission."""
FLAT = frozenset(["BPSK", "QPSK", "8PSK", "16QAM", "64QAM", "OFDM", "broadcast_ofdm", "flat_noise"])
"""Their spectrum is that of filtered noise."""
SPLATTERING = frozenset(
    ["OOK", "2FSK", "4FSK", "GMSK", "packet_fsk", "slow_fsk", "pulse_position", "remote_control", "ringing_remote"]
)
"""Their sidelobes may reach far beyond their width."""
