import numpy as np
import pytest
from helpers import RATE, band, psk
from scipy import fft

from sscsr.dsp import power
from sscsr.extract.condition import condition, need
from sscsr.extract.signals import SignalFinder
from sscsr.spec import InputSpec


def conditioned(samples, spec, center_freq=None):
    finder = SignalFinder(RATE, np.inf, lambda box: need(box, spec, RATE))
    (signal,) = [*finder.push(samples), *finder.finish()]
    return condition(signal, spec, RATE, center_freq)


@pytest.mark.parametrize("samples_per_symbol", [4, 25, 128])
def test_psk_becomes_a_still_constellation_of_four_samples_a_symbol(rng, samples_per_symbol):
    length = 1024 * samples_per_symbol
    windows, centre, width = conditioned(
        band(length + 60_000, [(40_000, psk(4, length, rng, samples_per_symbol), 0.21)], rng, 8),
        InputSpec("modulation", 1024),
    )
    assert abs(np.mean((windows[:, ::4] / np.abs(windows[:, ::4])) ** 4)) > 0.85
    assert centre == pytest.approx(0.21, abs=0.05 / samples_per_symbol)
    assert 1.15 < width * samples_per_symbol <= 1.36  # from 99% of the power to the first nulls


@pytest.mark.parametrize(("task", "carrier"), [("device", 0), ("fingerprint", (0.1 * RATE + 5000) / 500e3)])
def test_a_device_is_centred_and_a_fingerprint_keeps_its_carrier(rng, task, carrier):
    samples = band(100_000, [(40_000, 1 + 0.5 * psk(2, 40_000, rng, 100), 0.1)], rng, 8)
    windows = conditioned(samples, InputSpec(task, 2048, 500e3, 433e6), 433e6 + 5000).windows
    assert fft.fftfreq(2048)[power(fft.fft(windows)).sum(0).argmax()] == pytest.approx(carrier, abs=1e-3)
