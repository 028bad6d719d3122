import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sigmf
from helpers import RATE, sscsr
from recorders import JANUARY_2, encoded, riff_chunk, samples_of, write_kiwi, write_sigmf, write_wav

from sscsr import Hints, SscsrError, open_recording
from sscsr.io.annotate import annotate
from sscsr.labelling import answers
from sscsr.labelling.questions import Transmission


def place(recording, start=1000):
    """A record a fifth of the rate above the centre."""
    rate, centre = recording.sample_rate, recording.segments[0].center_freq or 0
    return {"start": start, "length": 500, "frequency": centre + rate / 5, "bandwidth": rate / 10}


def annotated(path, label="2FSK", **hints):
    recording = open_recording(path, Hints(**hints))
    return json.loads(annotate(recording, [place(recording) | {"label": label, "confidence": 1}]).read_text())


def answer(recording, name, start=1000):
    return answers.save(Transmission(recording, place(recording, start), None, None, None), name)


def lower_edges(metadata):
    return [(note["core:label"], note["core:freq_lower_edge"]) for note in metadata["annotations"]]


@pytest.mark.parametrize("recorder", ["gqrx", "SDR Console", "KiwiSDR"])
def test_annotating_changes_nothing_about_how_a_recording_is_read(bursts, tmp_path, recorder):
    if recorder == "gqrx":
        bursts.tofile(path := tmp_path / "gqrx_20240102_030405_433920000_250000_fc.raw")
    elif recorder == "KiwiSDR":
        path = write_kiwi(tmp_path / "20240102T030405Z_7020000_iq.wav", bursts, lost=[50])
    else:
        xml = riff_chunk(b"auxi", f'<a RadioCenterFreq="162550000" UTCSeconds="{JANUARY_2}"/>'.encode("utf-16-le"))
        path = write_wav(tmp_path / "a.wav", [riff_chunk(b"data", encoded(bursts, "<i2").tobytes()), xml])
    before = open_recording(path)
    assert annotated(path) == annotated(path)
    sigmf.validate.validate(annotated(path))
    assert annotated(path)["captures"][0]["core:datetime"] == "2024-01-02T03:04:05.000000Z"
    for after in open_recording(path), open_recording(path.with_suffix(".sigmf-meta")):
        np.testing.assert_array_equal(samples_of(after), samples_of(before))
        for old, new in zip(before.segments, after.segments, strict=True):
            assert (new.length, *new[2:6]) == pytest.approx((old.length, *old[2:6]), rel=0, abs=1e-5)
    assert len(list(tmp_path.iterdir())) == 2


def test_a_sidecar_that_was_written_without_the_time_gets_it_back(bursts, tmp_path):
    name = "gqrx_20240102_030405_433920000_250000_fc.raw"
    meta = write_sigmf(tmp_path, bursts.tobytes(), captures=[{"core:sample_start": 0}], dataset=name)
    assert open_recording(meta).segments[0].time == JANUARY_2


@pytest.mark.parametrize("wrong", [{"sample_rate": 1e6}, {"center_freq": 868e6}, {"datatype": "cs16"}])
def test_a_corrected_option_replaces_the_stored_one_and_labels_follow(capture, wrong):
    annotated(capture, "mistaken", **wrong)
    recording = open_recording(capture)
    answer(recording, "bell", start=8000 // (2 * recording.component.itemsize))
    metadata = annotated(capture, datatype="cf32", sample_rate=RATE, center_freq=433.92e6)
    assert open_recording(capture).reading == "cf32 at 250 kS/s, centre 433.92 MHz"
    assert lower_edges(metadata) == [("bell", 433.9575e6), ("2FSK", 433.9575e6)]
    assert open_recording(capture, Hints("cf32")).annotations[0].start == 1000


def test_classify_says_that_a_sidecar_was_used(capture):
    annotated(capture, sample_rate=1e6)
    assert f"1 MS/s, centre 433.92 MHz (with {capture.stem}.sigmf-meta)" in sscsr("classify", capture).stderr


@pytest.mark.parametrize("about", [{}, {"dataset": "a.bin", "hw": "a radio"}])
def test_an_option_never_changes_a_recorders_own_metadata(bursts, tmp_path, about):
    theirs = {"core:sample_start": 5, "core:label": "tür", "core:freq_lower_edge": 1}
    path = write_sigmf(tmp_path, bursts.tobytes(), captures=[{"core:sample_start": 0}], annotations=[theirs], **about)
    before = json.loads(path.read_text())
    assert lower_edges(annotated(path, sample_rate=1e6)) == [("tür", 1), ("2FSK", 150e3)]
    annotated(path, "by another model")
    after = annotated(path)
    assert lower_edges(after) == [("tür", 1), ("by another model", 37.5e3), ("2FSK", 37.5e3)]
    assert after | {"annotations": [theirs]} == before


def test_an_early_file_keeps_its_wrapper(bursts, tmp_path):
    path = write_sigmf(tmp_path, bursts.tobytes(), "cf32")
    path.write_text(json.dumps({"version": "0.02", "_metadata": json.loads(path.read_text())}))
    document = annotated(path)
    assert (document["version"], lower_edges(document["_metadata"])) == ("0.02", [("2FSK", 37.5e3)])


def test_a_type_that_sigmf_lacks_is_not_described_wrongly(tmp_path, rng):
    path = write_wav(tmp_path / "a.wav", [riff_chunk(b"data", rng.bytes(6000))], 24)
    with pytest.raises(SscsrError, match="SigMF has no type"):
        annotated(path)
    assert list(tmp_path.iterdir()) == [path]


def test_writers_at_the_same_time_lose_nothing(capture):
    def give_names(writer):
        recording = open_recording(capture)
        for number in range(10):
            answer(recording, f"{writer}{number}")

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(give_names, "abc"))
    assert len(open_recording(capture).annotations) == 30


def test_undo_takes_back_only_its_own_answer(capture):
    first, second = (answer(recording, "bell") for recording in [open_recording(capture), open_recording(capture)])
    answers.undo(first)
    assert [note.label for note in open_recording(capture).annotations] == ["bell"]
    answers.undo(second)
    assert not open_recording(capture).annotations
