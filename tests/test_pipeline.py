import numpy as np
import pytest
from helpers import RATE, THREE, band, fsk, labels, ook, psk
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import fft, signal

from sscsr import Model, SscsrError, StreamClassifier
from sscsr.detect.spectrogram import Grid
from sscsr.dsp import phasor
from sscsr.simulate.pulses import noise


def assert_same(records, expected):
    assert len(records) == len(expected)
    for record, other in zip(records, expected, strict=True):
        assert [record[key] for key in ("label", "start", "length", "seq")] == [
            other[key] for key in ("label", "start", "length", "seq")
        ]
        assert record["confidence"] == pytest.approx(other["confidence"], abs=2e-3)


def test_each_burst_gets_one_record_with_its_place(classify, bursts):
    records = classify(bursts, center_freq=433.92e6, source="roof")
    assert labels(records) == [name for name, *_ in THREE]
    for seq, (record, (_, start, length, centre)) in enumerate(zip(records, THREE, strict=True)):
        assert record["start"] == pytest.approx(start, abs=300)
        assert record["length"] == pytest.approx(length, abs=600)
        assert record["frequency"] == pytest.approx(433.92e6 + centre * RATE, abs=1500)
        assert (record["seq"], record["source"]) == (seq, "roof")
        assert "time" not in record
    assert records[0]["snr_db"] == pytest.approx(10 * np.log10(9 / 0.125), abs=1.5)
    assert 25e3 < records[0]["bandwidth"] < 34e3


@settings(max_examples=12, deadline=None, derandomize=True)
@given(chunk=st.integers(100, 300_000), detect=st.booleans(), gain_db=st.integers(-100, 100))
def test_chunking_and_gain_change_nothing(classify, bursts, chunk, detect, gain_db):
    scaled = bursts * np.float32(10 ** (gain_db / 20))
    assert_same(classify(scaled, chunk, detect=detect), classify(bursts, detect=detect))


@pytest.mark.parametrize("slope_db", [0, 15])
def test_noise_with_a_dc_spike_spurs_and_gain_steps_gives_no_record(classify, rng, slope_db):
    length = 1 << 21
    samples = fft.ifft(noise(rng, length) * 10 ** (fft.fftfreq(length) * slope_db / 20), norm="ortho")
    samples += 1 + 0.5 * phasor(0.21 * np.arange(length)) + 0.3 * phasor(-0.37 * np.arange(length))
    samples[700_000:1_400_000] *= 4
    assert classify(samples.astype(np.complex64)) == []


@pytest.mark.parametrize(("samples_per_symbol", "centre"), [(40, 0.3), (10, 0), (3, 0.1)])
def test_a_signal_that_never_stops_gets_a_record_each_interval(classify, rng, samples_per_symbol, centre):
    records = classify(band(600_000, [(0, psk(4, 600_000, rng, samples_per_symbol), centre)], rng, 5), interval=0.5)
    assert labels(records) == ["QPSK"] * 5
    assert [record["start"] for record in records[1:]] == [
        record["start"] + record["length"] for record in records[:-1]
    ]


def test_a_signal_that_fills_the_band_is_named_without_an_snr(classify, rng):
    (record,) = classify(
        signal.resample_poly(psk(2, 280_000, rng, 7), 1, 5).astype(np.complex64) + 0.05 * noise(rng, 56_000)
    )
    assert record["label"] == "BPSK"
    assert "snr_db" not in record


@pytest.mark.parametrize("name", ["OOK", "2FSK"])
def test_a_clipped_burst_with_gaps_or_distant_tones_is_one_transmission(classify, rng, name):
    burst = ook(60_000, rng, 120, (4, 8)) if name == "OOK" else fsk(60_000, rng, 0.14, 120)
    samples = band(200_000, [(90_000, burst, 0.09)], rng, 100)
    (record,) = classify(np.clip(samples.view(np.float32), -45, 45).view(np.complex64))
    assert record["label"] == name
    assert record["start"] == pytest.approx(90_000, abs=300)
    assert record["length"] == pytest.approx(60_000, abs=1200)
    assert record["frequency"] == pytest.approx(0.09 * RATE, abs=0.1 * RATE if name == "2FSK" else 1000)


@pytest.mark.parametrize("deviation", [0.08, 0.13, 0.19])
def test_slow_wide_fsk_is_not_taken_for_a_chirp(classify, rng, deviation):
    assert labels(classify(band(100_000, [(70_000, fsk(30_000, rng, deviation, 250), 0.1)], rng, 100))) == ["2FSK"]


def test_signals_at_once_are_each_named(classify, rng):
    bursts = [
        (80_000, psk(2, 60_000, rng, 30), -0.1),
        (80_000, psk(4, 60_000, rng, 30), -0.03),
        (90_000, ook(30_000, rng), 0.3),
    ]
    records = sorted(classify(band(200_000, bursts, rng)), key=lambda record: record["frequency"])
    assert labels(records) == ["BPSK", "QPSK", "OOK"]


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e30])
@pytest.mark.parametrize("detect", [True, False])
def test_bad_samples_get_no_label_and_labels_resume(classify, bursts, bad, detect):
    samples = bursts.copy()
    samples[[100, 90_000]] = bad
    records = classify(samples, detect=detect)
    assert not any(r["start"] <= at < r["start"] + r["length"] for r in records for at in (100, 90_000))
    assert records[-1]["start"] + records[-1]["length"] > 254_000


@pytest.mark.parametrize("interval", [0, 0.02, 1])
def test_without_detection_the_records_cover_every_window_once(classify, bursts, interval):
    records = classify(bursts, detect=False, interval=interval)
    edges = np.cumsum([0] + [record["length"] for record in records])
    assert [record["start"] for record in records] == list(edges[:-1])
    assert edges[-1] == len(bursts) // 1024 * 1024
    assert records[0]["label"] == "unknown"
    assert interval or len(records) == len(bursts) // 1024


def test_silence_gets_no_name(classify, bursts):
    samples = np.concatenate([np.zeros(1 << 17, np.complex64), bursts[80_000:110_000]])
    assert labels(classify(samples, detect=False, interval=0))[:128] == ["unknown"] * 128
    assert classify(samples[: 1 << 17]) == []


def test_skipping_keeps_positions_and_times_true(model, bursts):
    classifier = StreamClassifier(model, RATE)
    classifier.set_time(1000.0)
    classifier.skip(500_000)
    first = classifier.push(bursts)[0]
    assert first["start"] == pytest.approx(580_000, abs=300)
    assert first["time"] == pytest.approx(1000 + first["start"] / RATE)


@pytest.mark.parametrize(
    "bad", [{"sample_rate": 0}, {"sample_rate": np.nan}, {"interval": -1}, {"sensitivity": 2}, {"source": "a\x1b[2J"}]
)
def test_bad_settings_are_refused(model, bad):
    with pytest.raises(SscsrError):
        StreamClassifier(model, **({"sample_rate": RATE} | bad))


@pytest.mark.parametrize("length", [1900, 6000, 30_000])
def test_a_short_recording_that_is_all_signal(classify, rng, length):
    assert labels(classify(band(length, [(0, psk(2, length, rng, 5), 0.2)], rng, 6), sample_rate=2e6)) == ["BPSK"]


def test_fsk_with_spectral_lines_is_one_signal(classify, rng):
    samples = band(150_000, [(70_000, fsk(40_000, rng, 1 / 14, 7), -0.2)], rng, 12)
    assert labels(classify(samples, sample_rate=1e6)) == ["2FSK"]


@pytest.mark.parametrize(
    "samples", [np.ones(4096, np.float32), np.ones(4096, np.uint8), np.ones((64, 64), np.complex64)]
)
def test_samples_that_are_not_one_complex_row_are_refused(model, samples):
    classifier = StreamClassifier(model, RATE)
    with pytest.raises(SscsrError, match="complex"):
        classifier.push(samples)
    assert classifier.position == 0


def test_a_steady_signal_is_classified_again_only_when_it_changes_or_after_a_while(classify, rng):
    model, judged = Model(provider="cpu"), []
    judge = model.judge
    model.judge = lambda windows, counts: judged.extend(counts) or judge(windows, counts)
    interval = 2 * Grid.for_rate(RATE).slab
    sent = np.concatenate([psk(4, 10 * interval, rng, 8), 3 * psk(2, 2 * interval, rng, 8)])
    records = classify(band(len(sent), [(0, sent, 0.2)], rng), model=model, interval=interval / RATE)
    assert labels(records) == ["QPSK"] * 10 + ["BPSK"] * 2
    assert len(judged) == 3


def test_a_record_is_out_within_a_tenth_of_a_second_of_samples(model, rng):
    rate, chunk = 2.4e6, 4096
    bursts = [
        (200_000 * n + 7001 * n**2, (psk(4, 50_000, rng, 40), ook(50_000, rng, 500))[n % 2], 0.1) for n in range(1, 7)
    ]
    samples, classifier = band(2_000_000, bursts, rng), StreamClassifier(model, rate)
    delays = [
        (classifier.position - record["start"] - record["length"]) / rate
        for at in range(0, len(samples), chunk)
        for record in classifier.push(samples[at : at + chunk])
    ]
    assert len(delays) == len(bursts)
    assert max(delays) < 0.08


def test_a_signal_under_the_noise_gets_a_box_and_no_name(classify, rng):
    (record,) = classify(band(300_000, [(100_000, psk(2, 100_000, rng), 0.2)], rng, 0.3), sensitivity=0.7)
    assert record["snr_db"] < 0
    assert record["label"] == "unknown"
