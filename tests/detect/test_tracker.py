"""The tracker alone: each test says what the network saw in each slab."""

import numpy as np
import pytest
from helpers import RATE, band, psk

from sscsr.detect import tracker as tracking
from sscsr.detect.network import Band
from sscsr.detect.slab import Slab
from sscsr.detect.spectrogram import Grid, spectrograms

GRID = Grid.for_rate(RATE)
SLAB = GRID.slab


def seen(centre, width=0.06, keyed=0):
    return Band(GRID.edge(centre - width / 2), GRID.edge(centre + width / 2), 0, GRID.bins, 1, 9, keyed)


def track(samples, sightings, tracker=None):
    tracker, boxes = tracker or tracking.Tracker(GRID, RATE, np.inf), []
    spectra = spectrograms(samples.reshape(-1, SLAB), GRID)
    for index, (fine, coarse, bands) in enumerate(zip(*spectra, sightings, strict=True)):
        power = np.mean(fine**2, 0)
        boxes += tracker.follow(
            Slab(GRID, index * SLAB, index * SLAB, fine, coarse, power, power, power, bands, False, True)
        )
    return boxes + tracker.finish()


def places(boxes):
    return [pytest.approx((box.start, box.end), abs=200) for box in boxes]


def test_slabs_in_which_the_network_missed_a_signal_are_filled_in(rng):
    samples = band(8 * SLAB, [(20_000, psk(4, 90_000, rng, 20), 0.1)], rng)
    assert places(track(samples, [[], [], [], [seen(0.1)], [], [seen(0.1)], [], []])) == [(20_000, 110_000)]


def test_one_slab_that_joins_two_neighbours_does_not_merge_them(rng):
    samples = band(6 * SLAB, [(0, psk(4, 6 * SLAB, rng, 20), centre) for centre in (0.1, 0.18)], rng)
    both = [seen(0.1), seen(0.18)]
    assert places(track(samples, [both, both, [seen(0.14, 0.14)], both, both, both])) == [(0, 6 * SLAB)] * 2


def test_neighbours_that_were_joined_at_first_are_parted_from_their_start(rng):
    samples = band(6 * SLAB, [(3000, psk(4, 90_000, rng, 20), centre) for centre in (0.1, 0.18)], rng)
    assert places(track(samples, [[seen(0.14, 0.14)]] + [[seen(0.1), seen(0.18)]] * 5)) == [(3000, 93_000)] * 2


@pytest.mark.parametrize(("keyed", "count"), [(1, 1), (0, 3)])
def test_only_a_keyed_signal_keeps_its_long_gaps(rng, keyed, count):
    samples = band(2 * SLAB, [(start, psk(4, 5000, rng, 20), 0.1) for start in (4000, 12_000, 20_000)], rng)
    assert len(track(samples, [[seen(0.1, keyed=keyed)]] * 2)) == count


@pytest.mark.parametrize("levels", [(1, 30), (30, 1)])
def test_a_much_stronger_or_weaker_signal_that_follows_without_a_gap_gets_its_own_box(rng, levels):
    bursts = [
        (start, level * psk(4, 40_000, rng, 20), 0.1) for start, level in zip((5000, 45_000), levels, strict=True)
    ]
    assert places(track(band(6 * SLAB, bursts, rng), [[seen(0.1)]] * 6)) == [(5000, 45_000), (45_000, 85_000)]


def test_past_the_limit_the_weakest_are_left_out_and_counted(rng, monkeypatch):
    monkeypatch.setattr(tracking, "MAX_TRACKS", 2)
    tracker, levels = tracking.Tracker(GRID, RATE, np.inf), {-0.2: 3, 0.1: 1, 0.3: 2}
    samples = band(SLAB, [(0, level * psk(4, SLAB, rng, 20), centre) for centre, level in levels.items()], rng)
    boxes = track(samples, [[seen(centre) for centre in levels]], tracker)
    assert sorted((box.low + box.high) / 2 for box in boxes) == pytest.approx([-0.2, 0.3])
    assert tracker.left_out == 1


def test_a_click_does_not_cut_a_signal_in_two(rng):
    samples = band(4 * SLAB, [(0, psk(4, 4 * SLAB, rng, 20), 0.1)], rng)
    samples[40_016] += 30_000
    assert places(track(samples, [[seen(0.1)]] * 4)) == [(0, 4 * SLAB)]


def test_two_bands_may_overrule_the_same_track(rng):
    samples = band(3 * SLAB, [(0, psk(4, 3 * SLAB, rng, 20), centre) for centre in (0, 0.1, 0.2)], rng)
    joined = [seen(0.05, 0.16), seen(0.15, 0.16)]
    assert track(samples, [[seen(0), seen(0.1), seen(0.2)], joined, joined])
