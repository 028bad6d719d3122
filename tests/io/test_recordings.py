import contextlib
import json
import shutil
import struct

import numpy as np
import pytest
import sigmf
from helpers import RATE, THREE, labels
from hypothesis import given, settings
from hypothesis import strategies as st
from recorders import encoded, samples_of, write_sigmf
from scipy import io
from scipy.io import wavfile

from sscsr import Hints, SscsrError, classify_recording, open_recording
from sscsr.io import pmt_bytes, sockets
from sscsr.io.annotate import annotate
from sscsr.io.recordings import find_recordings
from sscsr.io.recordings.names import Name

EXPECTED = [name for name, *_ in THREE]


@pytest.mark.parametrize(
    ("name", "component"),
    [
        ("a_250k.cu8", "u1"),
        ("A_250K.CS8", "i1"),
        ("é b_250ksps.cs16", "<i2"),
        ("a_250k.complex16u", "u1"),
        ("a_250k.complex32s", "<i2"),
        ("a_250k.cf64", "<f8"),
        ("gqrx_20240102_030405_433920000_250000_fc.raw", "<f4"),
    ],
)
def test_raw_files_give_the_same_labels(model, bursts, tmp_path, name, component):
    encoded(bursts, component).tofile(tmp_path / name)
    assert labels(classify_recording(open_recording(tmp_path / name), model)) == EXPECTED


@pytest.mark.parametrize(
    "kind",
    ["i8", "u8", *(f"{k}_{order}" for k in ("i16", "u16", "i32", "u32", "f32", "f64") for order in ("le", "be"))],
)
def test_every_complex_sigmf_type_is_read(bursts, tmp_path, kind):
    component = f"{'>' if kind.endswith('be') else '<'}{kind[0]}{int(kind[1:].split('_')[0]) // 8}"
    path = write_sigmf(tmp_path, encoded(bursts, component).tobytes(), f"c{kind}")
    np.testing.assert_allclose(samples_of(open_recording(path)), bursts, atol=0.006)


def test_sigmf_captures_header_bytes_and_channels(model, bursts, tmp_path):
    both = np.stack([np.zeros_like(bursts), bursts], axis=1)
    data = b"abc" + both[:130_000].tobytes() + b"defgh" + both[130_000:].tobytes() + b"end"
    captures = [
        {"core:sample_start": 0, "core:header_bytes": 3, "core:frequency": 100e6},
        {
            "core:sample_start": 130_000,
            "core:header_bytes": 5,
            "core:frequency": 200e6,
            "core:datetime": "2024-01-01T00:00:00Z",
        },
    ]
    path = write_sigmf(tmp_path, data, captures=captures, dataset="other.bin", trailing_bytes=3, num_channels=2)
    with pytest.raises(SscsrError, match="--channel"):
        open_recording(path)
    records = list(classify_recording(open_recording(path, Hints(channel=1)), model))
    assert labels(records) == EXPECTED
    assert [round(record["frequency"] / 1e6) for record in records] == [100, 200, 200]
    assert "time" not in records[0]
    assert records[1]["time"] == pytest.approx(1704067200 + 20_000 / RATE, abs=0.002)
    assert find_recordings(tmp_path, Hints()) == [path]


@pytest.mark.parametrize("compression", [None, "gz", "xz", "zip"])
def test_sigmf_archives(bursts, tmp_path, compression):
    pair = sigmf.fromfile(write_sigmf(tmp_path, bursts[:5000].tobytes(), captures=[{"core:sample_start": 0}]))
    archive = pair.archive(tmp_path / "packed", compression=compression)
    np.testing.assert_array_equal(samples_of(open_recording(archive)), bursts[:5000])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_metadata_as_editors_save_it(bursts, tmp_path, encoding):
    path = write_sigmf(tmp_path, bursts.tobytes(), annotations=[{"core:sample_start": 5, "core:label": "tür"}])
    path.write_text(json.dumps(json.loads(path.read_text()), indent=1, ensure_ascii=False), encoding, newline="\r\n")
    assert open_recording(path).annotations[0][:3] == ("tür", 5, len(bursts))


@pytest.mark.parametrize("component", ["u1", "<i2", "<i4", "<f4"])
@pytest.mark.parametrize("stated", ["true", "zero", "half", "double", "rf64", "with a trailer"])
def test_wav_files_are_read_whole(bursts, tmp_path, caplog, component, stated):
    path = tmp_path / "SDRSharp_20240101_000000Z_433920000Hz_IQ.wav"
    values = encoded(bursts, component).reshape(-1, 2)
    wavfile.write(path, int(RATE), values)
    contents = bytearray(path.read_bytes())
    size = {"zero": 0, "half": values.nbytes // 2, "double": values.nbytes * 2, "rf64": 2**32 - 1}.get(
        stated, values.nbytes
    )
    struct.pack_into("<I", contents, contents.index(b"data") + 4, size)
    if stated == "rf64":
        contents[:12] = b"RF64\xff\xff\xff\xffWAVEds64" + struct.pack("<IQQQI", 28, 0, values.nbytes, 0, 0)
    path.write_bytes(contents + (b"LIST\4\0\0\0INFO" if stated == "with a trailer" else b""))
    recording = open_recording(path)
    np.testing.assert_allclose(samples_of(recording), bursts, atol=0.006)
    assert (recording.sample_rate, *recording.segments[0][2:4]) == (RATE, 433.92e6, 1704067200)
    assert ("header says" in caplog.text) == (stated in ("zero", "half", "double"))


def test_numpy_and_matlab_files(bursts, tmp_path):
    np.save(tmp_path / "a_250k.npy", bursts.astype(np.complex128))
    io.savemat(tmp_path / "a.mat", {"rx": bursts, "Fs": RATE})
    for name in ("a_250k.npy", "a.mat"):
        recording = open_recording(tmp_path / name)
        np.testing.assert_array_equal(samples_of(recording), bursts)
        assert recording.sample_rate == RATE


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("a_250k.cu8", b"", "empty"),
        ("a.cu8", bytes(9000), "--sample-rate"),
        ("a_250k.bin", bytes(9000), "--datatype"),
        ("a_250k.f32", bytes(9000), "real-valued"),
        ("a_250k.cf32", bytes(90000), "all zero"),
        ("a_250k.cu8", bytes(range(100)), "too short"),
        ("a.wav", b"RIFF\0\0\0\0WAVEfmt ", "cut off"),
        ("a.sigmf-meta", b"{", "not valid"),
        ("a.sigmf", b"nonsense", "damaged"),
        ("a.npy", b"nonsense", "damaged"),
        ("a.mat", b"nonsense", "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_refused_by_name_and_cause(model, tmp_path, name, contents, message):
    (tmp_path / name).write_bytes(contents)
    with pytest.raises(SscsrError, match=f"{name}: .*{message}"):
        list(classify_recording(open_recording(tmp_path / name), model))


def test_a_numpy_file_with_more_than_its_header_says_is_not_read_short(bursts, tmp_path):
    with (tmp_path / "a_250k.npy").open("wb") as file:
        np.save(file, bursts)
        np.save(file, bursts)
    with pytest.raises(SscsrError, match="bytes follow its array"):
        open_recording(tmp_path / "a_250k.npy")


def test_audio_is_refused(tmp_path):
    tone = np.sin(np.arange(9000, dtype=np.float32))
    for channels in (tone, np.stack([tone, tone], axis=1)):
        wavfile.write(tmp_path / "a.wav", 48000, channels)
        with pytest.raises(SscsrError, match="audio"):
            open_recording(tmp_path / "a.wav")


def test_annotating_keeps_what_was_there_and_is_not_a_training_label(model, bursts, tmp_path):
    mine = {"core:sample_start": 100_000, "core:sample_count": 5, "core:label": "mine"}
    path = write_sigmf(tmp_path, bursts.tobytes(), captures=[{"core:sample_start": 0}], annotations=[mine])
    for _ in range(2):
        annotate(open_recording(path), list(classify_recording(open_recording(path), model)))
    written = sigmf.fromfile(path)
    written.validate()
    assert [note["core:label"] for note in written.get_annotations()] == ["QPSK", "mine", "2FSK", "BPSK"]
    assert [note.label for note in open_recording(path).annotations] == ["mine"]


def test_annotating_a_raw_file_makes_metadata_that_points_at_it(model, capture, bursts):
    recording = open_recording(capture)
    written = sigmf.fromfile(annotate(recording, list(classify_recording(recording, model))))
    written.validate()
    np.testing.assert_array_equal(written.read_samples(), bursts)
    twin = shutil.copy(capture, capture.with_suffix(".cfile"))
    with pytest.raises(SscsrError, match="another recording"):
        annotate(open_recording(twin), [])


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=4,
)
KEYS = st.sampled_from(
    [
        f"core:{key}"
        for key in (
            "sample_start sample_count header_bytes frequency datetime label "
            "sample_rate offset dataset num_channels trailing_bytes"
        ).split()
    ]
)


@settings(deadline=None, derandomize=True, max_examples=300)
@given(
    parts=st.lists(st.dictionaries(KEYS, JSON, max_size=2), min_size=3, max_size=3), name=st.text(), frame=st.binary()
)
def test_readers_never_crash(tmp_path_factory, parts, name, frame):
    path = tmp_path_factory.getbasetemp() / "fuzzed.sigmf-meta"
    path.with_suffix(".sigmf-data").write_bytes(bytes(800))
    about = {"core:datatype": "cu8", "core:sample_rate": 1} | parts[0]
    path.write_text(json.dumps({"global": about, "captures": [parts[1]], "annotations": [parts[2]]}))
    with contextlib.suppress(SscsrError):
        recording = open_recording(path)
        assert len(samples_of(recording)) == recording.length <= 400
    with contextlib.suppress(SscsrError):
        Name(name).center_freq(Name(name).sample_rate() or 1)
    assert sockets.parse(frame) is None
    assert sockets.parse(pmt_bytes.encode({"label": "a", "seq": 1})[:-3] + frame[:1]) is None


def test_real_files_from_other_tools(real_captures):
    folder = real_captures / "formats"
    assert open_recording(folder / "g092_868M_2048k_STEREO.wav").length == 131072
    assert open_recording(folder / "sigmf_test.sigmf-meta").segments[0].center_freq == 311e6
    assert open_recording(folder / "pluto.mat").length == 20000
    assert open_recording(folder / "esaver.complex16s", Hints(sample_rate=1e6)).length == 598092 // 2


@pytest.mark.parametrize("stamp", ["2024-01-01T00:00:00.5Z", "2024-01-01 00:00:00.5", "2024-01-01T05:30:00.5+05:30"])
def test_dates_as_people_write_them(tmp_path, stamp):
    path = write_sigmf(tmp_path, bytes(800), captures=[{"core:sample_start": 0, "core:datetime": stamp}])
    assert open_recording(path).segments[0].time == 1704067200.5
