import numpy as np
import pytest
from scipy import fft

from sscsr.detect.spectrogram import Grid
from sscsr.dsp import power
from sscsr.simulate.layouts import Emission
from sscsr.simulate.scenes import render
from sscsr.simulate.scoring import Place, score

GRID = Grid(1024, 16)
BURSTS = [Place(0, 100, 0.1, 0.2), Place(0, 100, 0.21, 0.3)]


def test_a_burst_has_its_place_and_its_snr(rng):
    samples, (truth,), _ = render(rng, GRID, 4, [Emission("flat_noise", -0.2, 0.05, 20, [(GRID.slab, 3 * GRID.slab)])])
    density = power(fft.fft(samples.reshape(4, -1), norm="ortho"))
    inside = np.abs(fft.fftfreq(GRID.slab) + 0.2) < 0.02
    assert density[:, inside].mean(1) == pytest.approx([1, 101, 101, 1], rel=0.15)
    assert (truth.low, truth.high) == pytest.approx((-0.225, -0.175), abs=0.004)


@pytest.mark.parametrize(
    ("boxes", "expected"),
    [
        (BURSTS, {"found": 2}),
        ([], {"missed": 2}),
        ([Place(0, 100, 0.1, 0.3)], {"merged": 2}),
        ([Place(0, 45, 0.1, 0.2), Place(55, 100, 0.1, 0.2), BURSTS[1]], {"split": 1, "found": 1}),
        ([Place(0, 100, 0.14, 0.16), Place(0, 30, 0.21, 0.3)], {"missed": 2}),
        ([*BURSTS, Place(200, 300, 0.1, 0.2), Place(0, 100, -0.2, -0.1)], {"found": 2, "extra": 2}),
    ],
)
def test_each_outcome_is_scored(boxes, expected):
    assert +score(boxes, BURSTS) == expected
