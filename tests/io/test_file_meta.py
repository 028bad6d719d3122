"""Recordings made by GNU Radio's own File Meta Sink."""

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr
from helpers import RATE
from recorders import JANUARY_2, samples_of

from sscsr import Hints, SscsrError, open_recording
from sscsr.io.annotate import annotate
from sscsr.io.recordings import find_recordings

pytestmark = pytest.mark.parametrize("detached", [False, True])


def record(path, samples, tags, detached):
    """`tags` are (offset, key, value). The sink also starts a header after each 30,000 samples."""
    source = blocks.vector_source_c(
        samples, False, 1, [gr.python_to_tag((offset, pmt.intern(key), value)) for offset, key, value in tags]
    )
    sink = blocks.file_meta_sink(8, str(path), RATE, 1, blocks.GR_FILE_FLOAT, True, 30_000, pmt.make_dict(), detached)
    top = gr.top_block()
    top.connect(source, sink)
    top.run()
    sink.close()
    return path


def rx_time(offset, seconds):
    return offset, "rx_time", pmt.make_tuple(pmt.from_uint64(JANUARY_2 + int(seconds)), pmt.from_double(seconds % 1))


def outline(path):
    segments = open_recording(path).segments
    return [(s.length, round(s.time - JANUARY_2, 5), s.sample_rate, s.center_freq, s.after_gap) for s in segments]


def test_other_tags_of_any_type_change_nothing(bursts, tmp_path, detached):
    others = [
        pmt.from_complex(1 + 2j),
        pmt.cons(pmt.intern("a"), pmt.from_long(1)),
        pmt.make_vector(3, pmt.from_double(1)),
        pmt.init_u8vector(3, [1, 2, 3]),
        pmt.init_c32vector(2, [1j, 2]),
        pmt.to_pmt({"rx_freq": 1.0}),
        pmt.list2(pmt.PMT_T, pmt.PMT_NIL),
    ]
    tags = [rx_time(0, 0.5), (0, "rx_freq", pmt.from_double(1e8))]
    tags += [(1000 + 35_000 * number, f"tag{number}", value) for number, value in enumerate(others)]
    path = record(tmp_path / "a.dat", bursts, tags, detached)
    assert outline(path) == [(len(bursts), 0.5, RATE, 1e8, False)]
    np.testing.assert_array_equal(samples_of(open_recording(path)), bursts)


def test_times_stay_true_through_retunes_overflows_and_changes_of_rate(bursts, tmp_path, detached):
    tags = [
        rx_time(0, 0),
        (10_000, "burst", pmt.PMT_T),
        (50_000, "rx_freq", pmt.from_uint64(2_400_000_000)),
        rx_time(100_000, 0.4),
        rx_time(150_000, 7.25),
        (200_000, "rx_rate", pmt.from_double(1e6)),
    ]
    assert outline(record(tmp_path / "a.dat", bursts[:250_000], tags, detached)) == [
        (50_000, 0, RATE, None, False),
        (100_000, 0.2, RATE, 2.4e9, False),
        (50_000, 7.25, RATE, 2.4e9, True),
        (50_000, 7.45, 1e6, 2.4e9, False),
    ]


def test_a_bad_tag_is_named(bursts, tmp_path, detached):
    path = record(tmp_path / "a.dat", bursts[:1000], [(0, "rx_freq", pmt.intern("high"))], detached)
    with pytest.raises(SscsrError, match="rx_freq in its header is not valid: 'high'"):
        open_recording(path)


def test_a_recording_that_was_cut_off_gives_what_it_holds(bursts, tmp_path, detached, caplog):
    path = record(tmp_path / "a.dat", bursts[:70_000], [rx_time(0, 0)], detached)
    path.write_bytes(path.read_bytes()[:-8000])
    np.testing.assert_array_equal(samples_of(open_recording(path)), bursts[:69_000])
    assert "cut off" in caplog.text


def test_annotating_keeps_the_samples_the_times_and_the_gaps(bursts, tmp_path, detached):
    path = record(tmp_path / "a.dat", bursts, [rx_time(0, 0), rx_time(70_000, 5)], detached)
    before = outline(path)
    assert find_recordings(tmp_path, Hints()) == [path]
    meta = annotate(open_recording(path), [])
    assert find_recordings(tmp_path, Hints()) == [meta]
    assert outline(meta) == before
    np.testing.assert_array_equal(samples_of(open_recording(meta)), bursts)
