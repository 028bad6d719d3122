"""What only the samples can tell."""

import numpy as np
import pytest
from helpers import band, fsk, psk

from sscsr.detect.distortion import is_product
from sscsr.detect.floor import is_signal
from sscsr.dsp import power, unit_power
from sscsr.simulate.pulses import noise
from sscsr.simulate.services import WAVEFORMS

LENGTH = 1 << 16


@pytest.mark.parametrize(("kind", "expected"), [("QPSK", True), ("64QAM", True), ("OFDM", True), ("flat_noise", False)])
def test_a_wide_signal_is_told_from_filtered_noise_with_spurs(rng, kind, expected):
    for _ in range(5):
        samples = (
            10 * unit_power(WAVEFORMS[kind](rng, LENGTH, 0.7)) + band(LENGTH, [(0, np.ones(LENGTH), 0.1)], rng) + 20
        )
        assert is_signal(samples.astype(np.complex64), -0.35, 0.35) == expected


FAULTS = {
    "image": (lambda x: x + 0.02 * x.conj(), -0.1),
    "intermodulation": (lambda x: x * (1 - 1e-6 * power(x)), 0.04),
    "ripple": (lambda x: x * (1 + 0.004j * np.cos(2 * np.pi * 0.2 * np.arange(len(x)))), 0.3),
    "clipping": (lambda x: np.clip(x.view(np.float32), -150, 150).view(np.complex64), -0.3),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_product_is_told_from_a_real_signal_in_its_place(rng, fault):
    distort, place = FAULTS[fault]
    strong = [(0, fsk(8192, rng, 0.002, 200), 0.1), (0, 0.5 * fsk(8192, rng, 0.002, 200), 0.16)]
    clean = band(8192, strong, rng, 200)
    assert is_product(distort(clean).astype(np.complex64), place - 0.01, place + 0.01)
    real = clean + band(8192, [(0, psk(4, 8192, rng, 64), place)], rng) - noise(rng, 8192)
    assert not is_product(real, place - 0.01, place + 0.01)
