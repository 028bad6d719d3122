import io
import json
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from helpers import RATE, band, fsk
from recorders import JANUARY_2, encoded, samples_of, write_sigmf

from sscsr import Hints, SscsrError, classify_recording, open_recording

LENGTH = 50_000
"""Of a capture: 0.2 s."""


def captures(**columns):
    """A capture for each row, LENGTH samples apart. None leaves a field out."""
    return [
        {"core:sample_start": LENGTH * number}
        | {
            key if ":" in key else f"core:{key}": value
            for key, value in zip(columns, row, strict=True)
            if value is not None
        }
        for number, row in enumerate(zip(*columns.values(), strict=True))
    ]


def stamps(*seconds):
    return [None if each is None else f"2024-01-02T03:04:{5 + each:09.6f}Z" for each in seconds]


@pytest.fixture
def long_burst(rng):
    """A burst at a fifth of the rate that runs from the first of three captures into the last."""
    return (band(3 * LENGTH, [(30_000, fsk(100_000, rng), 0.2)], rng) / 16).tobytes()


@pytest.mark.parametrize(
    ("columns", "times", "gaps"),
    [
        ({"datetime": stamps(0, 30, 30.2)}, [0, 30], [False, True]),
        ({"datetime": stamps(0, 0.21, 0.42)}, [0, 0.21, 0.42], [False, True, True]),
        ({"datetime": stamps(0, 1, 2)}, [0, 1, 2], [False, True, True]),
        ({"datetime": stamps(0.0004, 0.2, 0.4006)}, [0.0004], [False]),
        ({"datetime": stamps(0, 0, 1)}, [0, 0, 1], [False, False, False]),
        ({"datetime": stamps(0, None, None)}, [0], [False]),
        ({"datetime": stamps(0, None, None), "frequency": [1e6, 2e6, 2e6]}, [0, None], [False, False]),
        ({"global_index": [7, 50_007, 100_008]}, [None, None], [False, True]),
        ({"global_index": [None, 300_000, 350_000], "datetime": stamps(0, None, None)}, [0, 1.2], [False, True]),
        ({"global_index": [0, 50_000, 100_000], "datetime": stamps(0, 0.23, 9)}, [0, 0.23, 9], [False, False, True]),
    ],
)
def test_a_jump_in_time_or_index_is_a_gap_and_rounding_is_not(tmp_path, columns, times, gaps):
    segments = open_recording(write_sigmf(tmp_path, bytes(24 * LENGTH), captures=captures(**columns))).segments
    assert [segment.after_gap for segment in segments] == gaps
    assert [segment.time and round(segment.time - JANUARY_2, 4) for segment in segments] == times


@pytest.mark.parametrize(("seconds", "starts"), [((0, 0.2, 0.4), [0.12]), ((0, 20, 40), [0.12, 20, 40])])
def test_no_record_spans_a_gap(model, long_burst, tmp_path, seconds, starts):
    path = write_sigmf(tmp_path, long_burst, captures=captures(datetime=stamps(*seconds)))
    records = list(classify_recording(open_recording(path), model))
    assert [record["time"] - JANUARY_2 for record in records] == pytest.approx(starts, abs=0.01)


@pytest.mark.parametrize("key", ["sdrangel:sample_rate", "core:sample_rate"])
def test_a_capture_may_have_its_own_rate(model, long_burst, tmp_path, key):
    path = write_sigmf(tmp_path, long_burst, captures=captures(**{key: [500e3, None, 1e6], "frequency": [1e8] * 3}))
    recording = open_recording(path)
    offsets = [record["frequency"] - 1e8 for record in classify_recording(recording, model)]
    assert offsets == pytest.approx([100e3, 50e3, 200e3], rel=0.05)
    assert recording.reading == "cf32 at 250 kS/s to 1 MS/s, centre 100 MHz"
    assert [segment.sample_rate for segment in open_recording(path, Hints(sample_rate=2e6)).segments] == [2e6]


@pytest.mark.parametrize("stated", ["cf32_le", "rf64_le", "complex128", None])
@pytest.mark.parametrize("option", ["cf64", "cf64_le"])
def test_the_datatype_option_overrides_the_metadata(bursts, tmp_path, stated, option):
    path = write_sigmf(tmp_path, encoded(bursts, "<f8").tobytes(), stated, captures(frequency=[1e6, 2e6]))
    recording = open_recording(path, Hints(option))
    np.testing.assert_array_equal(samples_of(recording), bursts)
    assert recording.segments[0].length == LENGTH


@pytest.mark.parametrize(
    "document",
    [
        {
            "version": "0.02",
            "_metadata": {
                "global": {"core:datatype": "cf32", "core:sample_rate": 250000, "core:version": "0.02"},
                "captures": [{"core:sample_start": 0, "frequency": 2.45e9}],
                "annotations": [{"core:sample_start": 0, "core:sample_count": 9}],
            },
        },
        {
            "global": {"core:datatype": "cf32", "core:sample_rate": "250000", "core:version": "0.0.1"},
            "captures": {"core:sample_start": 0, "core:center_frequency": "2450000000"},
            "annotations": {"core:sample_start": 0},
        },
        {
            "global": {"core:datatype": "cf32_le", "core:extensions": {"a": "optional"}, "core:sample_rate": 0},
            "captures": [{"core:sample_start": 0.0, "core:frequency": 2.45e9, "core:sample_rate": 250e3}],
        },
    ],
)
def test_metadata_from_before_version_1(bursts, tmp_path, document):
    path = write_sigmf(tmp_path, bursts.tobytes())
    path.write_text(json.dumps(document))
    recording = open_recording(path)
    assert recording.reading == "cf32 at 250 kS/s, centre 2450 MHz"
    np.testing.assert_array_equal(samples_of(recording), bursts)


def test_metadata_only_is_ignored_beside_a_dataset(tmp_path):
    assert open_recording(write_sigmf(tmp_path, bytes(800), dataset="a.bin", metadata_only=True)).length == 100
    with pytest.raises(SscsrError, match="metadata only"):
        open_recording(write_sigmf(tmp_path, bytes(800), metadata_only=True))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"sample_rate": "fast"}, "core:sample_rate in global: 'fast' is not of type 'number'"),
        ({"sample_rate": float("nan")}, "core:sample_rate in global: nan"),
        ({"sample_rate": -5}, "core:sample_rate in global: -5"),
        ({"num_channels": 0}, "core:num_channels in global"),
        ({"offset": [1]}, "core:offset in global"),
        ({"datatype": 7}, "core:datatype in global"),
        ({"captures": 3}, "captures in its metadata must be a list"),
        ({"captures": [{}, "x"]}, r"captures\[1\] in its metadata must be an object"),
        ({"captures": [{"core:frequency": "433 MHz"}]}, r"core:frequency in captures\[0\]"),
        ({"captures": [{"core:datetime": 1704164645}]}, r"core:datetime in captures\[0\]"),
        ({"captures": [{"core:global_index": 1.5}]}, r"core:global_index in captures\[0\]"),
        ({"captures": [{"sdrangel:sample_rate": {}}]}, r"sdrangel:sample_rate in captures\[0\]"),
        ({"annotations": [{"core:label": ["a"]}]}, r"core:label in annotations\[0\]"),
        ({"annotations": [{"core:label": "a", "core:freq_lower_edge": []}]}, r"core:freq_lower_edge in annotations"),
    ],
)
def test_a_bad_field_is_named(tmp_path, fields, message):
    with pytest.raises(SscsrError, match=message):
        open_recording(write_sigmf(tmp_path, bytes(800), **fields))


def test_a_bad_field_that_is_overridden_or_unused_does_no_harm(tmp_path):
    path = write_sigmf(tmp_path, bytes(800), sample_rate="fast", geolocation="here", sha512=1)
    assert open_recording(path, Hints(sample_rate=RATE)).length == 100


@pytest.mark.parametrize("compression", ["gz", "xz", "zip"])
def test_an_archive_is_read_a_few_times_over_however_many_captures_it_has(bursts, tmp_path, monkeypatch, compression):
    tunings = [{"core:sample_start": 1000 * number, "core:frequency": 1e6 + number} for number in range(100)]
    meta = write_sigmf(tmp_path, bursts[:100_000].tobytes(), captures=tunings)
    path = tmp_path / f"a.sigmf.{compression}"
    zipped = compression == "zip"
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED)
        if zipped
        else tarfile.open(path, f"w:{compression}") as archive
    ):
        for member in (meta.with_suffix(".sigmf-data"), meta):
            (archive.write if zipped else archive.add)(member, f"r/{member.name}")
    counts = []

    class Counting(io.FileIO):
        def read(self, size=-1):
            counts.append(len(data := super().read(size)))
            return data

    monkeypatch.setattr(Path, "open", lambda path, mode: Counting(path))
    recording = open_recording(path)
    np.testing.assert_array_equal(samples_of(recording), bursts[:100_000])
    assert len(recording.segments) == 100
    assert 1 <= sum(counts) / path.stat().st_size < 3
    np.testing.assert_array_equal(next(recording.segments[1].chunks()), bursts[1000:2000])
