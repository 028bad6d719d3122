"""Headers and side files of other people's recorders, and sample types that are not what they are called."""

import pickle
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from helpers import RATE
from recorders import JANUARY_2, encoded, riff_chunk, samples_of, write_kiwi, write_sigmf, write_wav
from scipy import io

from sscsr import Hints, SscsrError, open_recording
from sscsr.datasets import Request, open_dataset
from sscsr.io.recordings import find_recordings

KIWI_NAME = "20240102T030405Z_7020000_iq.wav"


@pytest.mark.parametrize("whole_seconds", [False, True])
def test_kiwi_wav(bursts, tmp_path, caplog, whole_seconds):
    recording = open_recording(write_kiwi(tmp_path / KIWI_NAME, bursts, whole_seconds=whole_seconds))
    np.testing.assert_allclose(samples_of(recording), bursts, atol=1e-4)
    assert [segment[2:5] for segment in recording.segments] == [(7.02e6, JANUARY_2, 12000)]
    assert not caplog.text


def test_blocks_that_a_kiwi_lost_are_a_gap(bursts, tmp_path):
    first, second = open_recording(write_kiwi(tmp_path / KIWI_NAME, bursts, lost=(100, 101))).segments
    assert (first.length, second.after_gap) == (100 * 512, True)
    assert second.time == pytest.approx(JANUARY_2 + 102 * 512 / 12000, abs=1e-3)


def test_a_kiwi_file_that_was_cut_off_gives_what_it_holds(bursts, tmp_path, caplog):
    path = write_kiwi(tmp_path / KIWI_NAME, bursts[:5120])
    path.write_bytes(path.read_bytes()[:-400])
    np.testing.assert_allclose(samples_of(open_recording(path)), bursts[:5020], atol=1e-4)
    assert "cut off" in caplog.text


@pytest.mark.parametrize("extensible", [False, True])
def test_24_bit_wav(bursts, tmp_path, extensible):
    data = encoded(bursts, "<i4").view("u1").reshape(-1, 4)[:, 1:].tobytes()
    recording = open_recording(write_wav(tmp_path / "a.wav", [riff_chunk(b"data", data)], 24, extensible=extensible))
    np.testing.assert_allclose(samples_of(recording), bursts, atol=1e-6)
    assert recording.reading.startswith("cs24 at 250 kS/s")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16", "utf-8"])
@pytest.mark.parametrize("order", [1, -1])
def test_sdr_console_xml_outranks_the_name(tmp_path, encoding, order):
    xml = (
        f'<?xml version="1.0"?><SDR-XML-Root><Definition Folder="C:\\Tür{"x" * 2000}" '
        f'RadioCenterFreq="5760000000" UTCSeconds="{JANUARY_2}"/></SDR-XML-Root>\0\0'
    )
    chunks = [riff_chunk(b"auxi", xml.encode(encoding)), riff_chunk(b"data", bytes(800))][::order]
    recording = open_recording(write_wav(tmp_path / "was_433MHz_or_868MHz.wav", chunks))
    assert (recording.length, *recording.segments[0][2:4]) == (200, 5.76e9, JANUARY_2)


@pytest.mark.parametrize(("samples", "notes"), [("C16", "TXT"), ("C8", "TXT"), ("c16", "txt")])
@pytest.mark.parametrize("encoding", ["ascii", "utf-8-sig", "utf-16"])
def test_portapack_text_outranks_the_name(tmp_path, samples, notes, encoding):
    (tmp_path / f"lora_62.5k_868M.{samples}").write_bytes(bytes(800))
    text = "center_frequency=433920000\r\nsample_rate = 200000 \r\nlatitude=1.5\r\n"
    (tmp_path / f"lora_62.5k_868M.{notes}").write_bytes(text.encode(encoding))
    (path,) = find_recordings(tmp_path, Hints())
    assert open_recording(path).reading == f"cs{samples[1:]} at 200 kS/s, centre 433.92 MHz"


def test_a_text_file_beside_a_recording_may_be_mere_notes_or_have_a_bad_field(capture):
    capture.with_suffix(".txt").write_text("The doorbell, from 5 m.\n")
    assert open_recording(capture).sample_rate == RATE
    capture.with_suffix(".txt").write_text("sample_rate=fast\n")
    with pytest.raises(SscsrError, match=r"sample_rate in bursts.*txt must be one number of Hz, not 'fast'"):
        open_recording(capture)
    assert open_recording(capture, Hints(sample_rate=1e6)).sample_rate == 1e6


def sdriq_header(stamp=JANUARY_2, bits=16):
    header = struct.pack("<IQQII", int(RATE), 10_368_000_000, stamp, bits, 0)
    return header + struct.pack("<I", zlib.crc32(header))


@pytest.mark.parametrize(
    ("header", "component", "time"),
    [
        (sdriq_header(), "<i2", JANUARY_2),
        (sdriq_header(JANUARY_2 * 1000 + 500, 24), "<i4", JANUARY_2 + 0.5),
        (sdriq_header()[:24], "<i2", JANUARY_2),
    ],
    ids=["seconds", "milliseconds", "before the checksum"],
)
def test_sdriq(bursts, tmp_path, header, component, time):
    (tmp_path / "a_1000k.sdriq").write_bytes(header + encoded(bursts, component).tobytes())
    recording = open_recording(*find_recordings(tmp_path, Hints()))
    np.testing.assert_allclose(samples_of(recording), bursts, atol=1e-4)
    assert recording.segments[0][2:5] == (10.368e9, time, RATE)


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("a.sdriq", b"\1" + sdriq_header()[1:] + bytes(800), "checksum of its header is wrong"),
        ("a.sdriq", sdriq_header(bits=12) + bytes(800), "sample size in its header is 12"),
        ("a.sdriq", sdriq_header()[:9], "cut off in its header"),
        ("a.wav", b"RIFF\0\0\0\0WAVE" + riff_chunk(b"data", bytes(800)), "no fmt chunk"),
        (
            "a.wav",
            b"RIFF\0\0\0\0WAVE" + riff_chunk(b"fmt ", b"\1\0") + riff_chunk(b"data", b""),
            "fmt chunk is cut off",
        ),
        ("a_1000000Hz_250000sps.s16.zst", bytes(800), "compressed .*unpack it"),
        ("fft_1704164645_1000000Hz_250000sps.raw", bytes(800), "spectra"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_fault_in_a_header_is_named(tmp_path, name, contents, message):
    (tmp_path / name).write_bytes(contents)
    with pytest.raises(SscsrError, match=message):
        open_recording(*find_recordings(tmp_path, Hints()))


@pytest.mark.parametrize("rate", ["fast", [1.0, 2.0], 1j])
def test_a_bad_matlab_variable_is_named(bursts, tmp_path, rate):
    io.savemat(tmp_path / "a.mat", {"rx": bursts[:100], "Sample_Rate": rate})
    with pytest.raises(SscsrError, match="Sample_Rate must be one number"):
        open_recording(tmp_path / "a.mat")


@pytest.mark.parametrize(
    ("stored", "called", "advice"),
    [
        ("i1", "cu8", "cs8"),
        ("u1", "cs8", "cu8"),
        ("<i2", "cu16", "cs16"),
        ("<f8", "cf32", "cf64"),
        ("<i2", "cf32", "cs16"),
    ],
)
@pytest.mark.parametrize("level", [0.1, 1])
def test_samples_of_another_type_are_refused_with_the_option_to_pass(
    bursts, tmp_path, caplog, stored, called, advice, level
):
    path = tmp_path / f"a_250k.{called}"
    encoded(bursts * level, stored).tofile(path)
    with pytest.raises(SscsrError, match=f"pass --datatype.* {advice}"):
        open_recording(path)
    caplog.clear()
    np.testing.assert_allclose(samples_of(open_recording(path, Hints(advice))), bursts * level, atol=0.006)
    assert not caplog.text
    open_recording(path, Hints(called))
    assert advice in caplog.text


def test_signed_bytes_under_a_header_that_says_unsigned(bursts, tmp_path):
    data = encoded(bursts, "i1").tobytes()
    for path in write_wav(tmp_path / "a.wav", [riff_chunk(b"data", data)], 8), write_sigmf(tmp_path, data, "cu8"):
        with pytest.raises(SscsrError, match="look signed"):
            open_recording(path)
        np.testing.assert_allclose(samples_of(open_recording(path, Hints("cs8"))), bursts, atol=0.006)


@pytest.mark.parametrize("amplitude", [0.8, 1, 3, 100])
@pytest.mark.parametrize(("extension", "bias"), [("cu8", 0), ("cs8", -128)])
def test_a_strong_or_clipped_signal_is_not_taken_for_the_wrong_sign(tmp_path, rng, amplitude, extension, bias):
    tone = amplitude * np.exp(0.7j * np.arange(50_000)).view(float) + rng.normal(0, 0.02, 100_000)
    (np.clip(np.rint(127.5 + 127.5 * tone), 0, 255).astype(int) + bias).astype("u1").tofile(
        tmp_path / f"250k.{extension}"
    )
    assert open_recording(tmp_path / f"250k.{extension}").length == 50_000


def test_real_captures_pass_as_their_own_type_and_not_as_the_other_sign(real_captures, tmp_path):
    paths = sorted(real_captures.glob("**/*.c[us]8"))
    caught = 0
    for path in paths:
        open_recording(path)
        twin = tmp_path / path.with_suffix(".cs8" if path.suffix == ".cu8" else ".cu8").name
        twin.write_bytes(path.read_bytes()[: 1 << 18])
        try:
            open_recording(twin)
        except SscsrError:
            caught += 1
    assert caught >= 0.95 * len(paths) > 0


def test_a_raw_file_needs_no_heavy_library(capture):
    code = f"import sys, sscsr; sscsr.open_recording({str(capture)!r})\n"
    code += "assert not {'sigmf', 'jsonschema', 'dateutil', 'filelock', 'scipy'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ([1], "it holds a list"),
        ({"BPSK": np.ones((5, 2, 128))}, "its entry 'BPSK' is not"),
        ({"tx_list": ["a"], "data": [], "equalized_list": [1]}, "equalized_list has no 0"),
    ],
)
def test_what_a_data_set_lacks_is_named(tmp_path, contents, message):
    (tmp_path / "set.pkl").write_bytes(pickle.dumps(contents))
    with pytest.raises(SscsrError, match=message):
        open_dataset(tmp_path / "set.pkl", Request())
