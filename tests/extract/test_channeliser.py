import numpy as np
import pytest
from helpers import psk

from sscsr.dsp import phasor, power
from sscsr.extract.channeliser import Channeliser
from sscsr.history import History

LENGTH = 1 << 17


def channeliser_of(samples):
    history = History()
    history.append(0, samples.astype(np.complex64))
    return Channeliser(history)


@pytest.mark.parametrize("centre", [0, 0.1234, -0.4999])
@pytest.mark.parametrize("span", [0.02, 0.1, 0.6])
def test_a_band_comes_out_unchanged_and_without_a_neighbour_50_db_stronger(rng, centre, span):
    time, sent = np.arange(LENGTH), psk(4, LENGTH, rng, 128)
    neighbour = 300 * psk(4, LENGTH, rng, 128) * phasor((centre + 0.25) * time) * (span < 0.5)
    excerpt = channeliser_of(sent * phasor(centre * time) + neighbour).cut(10_001, 90_000, centre, span, LENGTH)
    at = excerpt.start + excerpt.decimation * np.arange(len(excerpt.samples))
    assert (at[0], at[-1]) == pytest.approx((10_001, 90_000), abs=2 * excerpt.decimation)
    assert power(excerpt.samples - sent[at] * phasor((centre - excerpt.shift) * at)).mean() < 1e-3


def test_an_excerpt_does_not_depend_on_samples_that_came_early(rng):
    samples = psk(4, LENGTH, rng, 16)
    early, late = channeliser_of(samples), channeliser_of(samples[:50_000])
    np.testing.assert_array_equal(*(each.cut(0, 50_000, 0, 0.1, 50_000).samples for each in (early, late)))
    np.testing.assert_array_equal(
        *(each.cut(0, 60_000, 0, 0.1, LENGTH).samples for each in (early, channeliser_of(samples)))
    )
