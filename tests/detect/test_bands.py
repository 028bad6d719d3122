"""From the network's marks to bands, and from a band's envelope to its spans."""

import numpy as np
import pytest

from sscsr.detect.keying import SKEW, TAIL, find_spans
from sscsr.detect.network import CORE, MAP_STEP, Marks, find_bands
from sscsr.detect.slab import Envelope


def marks(cores, width):
    odds = np.full((1, 1024), -9.0)
    for first, stop, value in cores:
        odds[0, first:stop] = value
    maps = np.ones((1, 1024 // MAP_STEP))
    return Marks(odds, 2 * maps, np.log(width) * maps, -9 * maps)


def test_a_core_is_widened_to_its_band_and_neighbours_share_the_gap():
    ((first, second),) = find_bands(marks([(100, 170, 5), (300, 370, 6)], 100), 0)
    assert (first.low, first.high, first.noise, first.odds) == pytest.approx((135 - 35 / CORE, 135 + 35 / CORE, 2, 5))
    assert first.clear_high == second.clear_low == 235


@pytest.mark.parametrize(("width", "count"), [(200, 1), (20, 2)])
def test_a_crack_in_a_wide_core_is_closed(width, count):
    assert len(find_bands(marks([(100, 150, 5), (160, 210, 5)], width), 0)[0]) == count


def test_a_doubtful_core_is_left_out():
    assert [band.odds for band in find_bands(marks([(100, 110, 0.5), (300, 310, 4)], 14), 1)[0]] == [4]


@pytest.mark.parametrize("looks", [1, 2, 8, 100])
def test_the_threshold_has_its_false_alarm_rate(looks):
    from scipy import stats

    assert 3e-5 < stats.gamma.sf(looks * (1 + TAIL / looks**0.5 + SKEW / looks), looks) < 2e-4


def envelope(rng, on, snr, looks=4):
    power = np.ones(512)
    for first, stop in on:
        power[first:stop] += snr
    return Envelope(power * rng.gamma(looks, 1 / looks, 512), 1, looks, 32)


@pytest.mark.parametrize(("snr", "error"), [(1000, 0), (10, 2), (1.5, 25)])
def test_a_burst_is_timed_as_well_as_its_snr_allows(rng, snr, error):
    (span,) = find_spans(envelope(rng, [(150, 350)], snr), 1, 64)
    assert (span.start / 32, span.end / 32) == pytest.approx((150, 350), abs=error)
    assert span.power == pytest.approx(snr, rel=0.3)


@pytest.mark.parametrize(("hang", "count"), [(32 * 60, 1), (32 * 40, 3)])
def test_gaps_within_the_hang_time_are_bridged(rng, hang, count):
    assert len(find_spans(envelope(rng, [(100, 110), (160, 170), (220, 230)], 100), 1, hang)) == count


def test_noise_does_not_continue_a_known_signal(rng):
    assert [span for _ in range(50) for span in find_spans(envelope(rng, [], 0), 1, 64, known_power=100)] == []
