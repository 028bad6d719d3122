import numpy as np
import pytest
from helpers import band, fsk, ook
from scipy import fft, signal

from sscsr.detect.features import Memory, describe
from sscsr.detect.spectrogram import Grid, amplitudes, spectrograms
from sscsr.simulate.pulses import noise

GRID = Grid(1024, 16)
WITH_LEAD_ALONE = 8


def features_of(samples):
    slabs = samples.astype(np.complex64).reshape(-1, GRID.slab)
    features = describe(slabs, spectrograms(slabs, GRID))
    Memory().recall(features, np.ones(len(slabs), bool))
    return features


def test_the_spectrogram_agrees_with_scipy(rng):
    samples = noise(rng, 2048)
    expected = signal.spectrogram(samples, 1, "hann", 256, 0, detrend=False, return_onesided=False)[2]
    np.testing.assert_allclose(amplitudes(samples, 256) ** 2, fft.fftshift(expected.T, axes=1), rtol=1e-3, atol=1e-4)


def test_channels_12_5_khz_apart_at_20_ms_a_second_are_five_bins_apart():
    grid = Grid.for_rate(20e6)
    assert grid.edge(12.5e3 / 20e6) - grid.edge(0) > 5


@pytest.mark.parametrize("gain", [1e-8, 1e8])
def test_features_do_not_depend_on_gain(rng, gain):
    samples = band(3 * GRID.slab, [(20_000, fsk(20_000, rng), 0.1)], rng)
    plain, scaled = features_of(samples), features_of(samples * gain)
    np.testing.assert_allclose(scaled.fine, plain.fine, atol=0.01)
    np.testing.assert_allclose(scaled.coarse, plain.coarse, atol=0.01)


def test_fsk_s_tones_oppose_each_other_and_separate_signals_do_not(rng):
    def opposition(*bursts):
        tones = features_of(band(GRID.slab, bursts, rng, 10)).coarse[0, WITH_LEAD_ALONE, [12, 20]] / 2
        return tones.prod()

    assert opposition((5000, fsk(6000, rng, 0.125, 200), 0)) < -0.5
    assert opposition((5000, fsk(6000, rng, 0.002, 200), -0.125), (5000, fsk(6000, rng, 0.002, 200), 0.125)) > -0.1


def test_a_new_signal_stands_out_of_the_background_and_a_steady_one_does_not(rng):
    tone = np.ones(20 * GRID.slab)
    level, _, _, background = features_of(
        band(len(tone), [(0, tone, 0.25), (10 * GRID.slab, tone[: 10 * GRID.slab], -0.25)], rng)
    ).fine[-1]
    assert (level - background)[768] == pytest.approx(0, abs=0.2)
    assert (level - background)[256] > 7


def test_clipping_is_noticed(rng):
    samples = band(GRID.slab, [(0, ook(GRID.slab, rng), 0.1234)], rng, 30)
    assert not features_of(samples).clipped[0]
    assert features_of(np.clip(samples.view(np.float32), -20, 20).view(np.complex64)).clipped[0]
