"""The bundled detector's boxes, with no classifier."""

import math
from collections import Counter

import numpy as np
import pytest
from helpers import RATE, band, psk

from sscsr import Hints, open_recording
from sscsr.detect import detector, tracker
from sscsr.detect.network import BUNDLED
from sscsr.detect.spectrogram import Grid
from sscsr.detect.track import Box
from sscsr.detect.vetting import objection
from sscsr.history import History
from sscsr.simulate.pulses import noise
from sscsr.simulate.scenes import make_scene
from sscsr.simulate.scoring import boxes_in, score_scene
from sscsr.simulate.trials import TRIALS, Sent, Trial, strong_neighbour


def scored(trials, rng):
    counts = sum((score_scene(trial.scene(rng), trial.sample_rate) for trial in trials), Counter())
    extra = counts.pop("extra", 0)
    return counts["found"] / counts.total(), extra / counts.total()


def boxes_of(path, sample_rate=None):
    recording = open_recording(path, Hints(sample_rate=sample_rate))
    samples = np.concatenate([chunk for segment in recording.segments for chunk in segment.chunks()])
    return boxes_in(samples, recording.sample_rate)


def test_the_bundled_detector_is_small():
    assert BUNDLED.stat().st_size < 1.5e6


TAKEN_FOR_AN_IMAGE = pytest.mark.xfail(reason="92% are found: a signal just where an image would be is often missed")


@pytest.mark.parametrize(
    "trial", [pytest.param(each, marks=[TAKEN_FOR_AN_IMAGE] * (each is strong_neighbour)) for each in TRIALS]
)
def test_each_kind_of_band_is_found_whole(rng, trial):
    signals_each = len(trial(rng).sent)
    found, extra = scored([trial(rng) for _ in range(math.ceil(60 / signals_each))], rng)
    assert found >= 0.95
    assert extra <= 0.02


@pytest.mark.parametrize(("snr_db", "share"), [(0, 0.5), (5, 0.95)])
def test_weak_bursts_of_a_thousand_symbols_are_found(rng, snr_db, share):
    widths = np.geomspace(3e3, 300e3, 40)
    sent = [
        Sent("QPSK", rng.uniform(-3e5, 3e5), width, snr_db, rng.uniform(0.04, 0.08), 1350 / width) for width in widths
    ]
    assert scored([Trial(1e6, 0.12 + each.duration, [each]) for each in sent], rng)[0] >= share


def test_more_sensitivity_finds_more(rng):
    sent = [
        Sent("QPSK", at, 10e3, snr_db, 0.05, 0.1)
        for at, snr_db in zip(np.linspace(-4e5, 4e5, 16), np.linspace(-7, 15, 16), strict=True)
    ]
    samples = Trial(1e6, 0.2, sent).scene(rng).samples
    low, default, high = (len(boxes_in(samples, 1e6, sensitivity)) for sensitivity in (0, 0.5, 1))
    assert low < default <= high


def test_clicks_get_no_box(rng):
    samples = noise(rng, 1 << 19)
    samples[rng.integers(len(samples), size=12)] += 300
    assert boxes_in(samples, 2.4e6) == []


def test_it_says_when_it_leaves_signals_out(rng, monkeypatch, caplog):
    for module in (tracker, detector):
        monkeypatch.setattr(module, "MAX_TRACKS", 2)
    samples = band(60_000, [(0, psk(4, 60_000, rng, 30), centre) for centre in (-0.3, 0.1, 0.3)], rng)
    assert len(boxes_in(samples, RATE)) == 2
    assert "over 2 signals at once" in caplog.text


def test_every_real_sensor_capture_gets_a_box(real_captures):
    paths = sorted(real_captures.glob("ism-*/*/*.cu8"))
    assert len(paths) > 200
    assert [path for path in paths if not boxes_of(path)] == []


@pytest.mark.parametrize(("amplitude", "count"), [(0.5, 0), (2, 1)])
def test_a_weak_steady_tone_is_a_spur_and_a_strong_one_a_carrier(rng, amplitude, count):
    assert len(boxes_in(band(1 << 19, [(0, np.ones(1 << 19), 0.2137)], rng, amplitude), 2.4e6)) == count


def test_any_scene_gives_records_within_it_however_it_is_cut(classify, rng):
    for rate in rng.choice([48e3, 250e3, 1e6, 2.4e6], 60):
        samples = make_scene(rng, Grid.for_rate(rate), 6, compression=0.5).samples[: -rng.integers(1, 8000)]
        whole, cut = (classify(samples, chunk, sample_rate=rate, interval=0.05) for chunk in (None, 9973))
        assert [(r["start"], r["length"], r["label"]) for r in cut] == [
            (r["start"], r["length"], r["label"]) for r in whole
        ]
        assert all(0 <= r["start"] < r["start"] + r["length"] <= len(samples) and r["bandwidth"] > 0 for r in whole)


def test_a_spur_that_the_network_notices_late_is_still_a_spur(rng):
    history, grid = History(), Grid.for_rate(2.4e6)
    history.append(0, band(1 << 19, [(0, np.ones(1 << 19), 0.2), (1 << 18, np.ones(1 << 18), -0.3)], rng, 0.4))

    def verdict(centre):
        low, high = centre - 1.5 / grid.bins, centre + 1.5 / grid.bins
        box = Box(
            1 << 18, 1 << 19, low, high, (low, high), 1, 0.16, 0, 0, False, False, 5, False, 0, False, False, 1 << 19
        )
        return objection(box, history, grid, 0.5)

    assert (verdict(0.2), verdict(-0.3)) == ("spur", None)
