"""A SigMF recording whose second capture has twice the rate of its first."""

import json

import numpy as np
import pytest
from helpers import band, free_address, json_lines, psk, sscsr

from sscsr import open_recording
from sscsr.datasets.captures import capture_parts
from sscsr.spec import InputSpec

OFFSETS = [50e3, 100e3]


@pytest.fixture
def recording(tmp_path, rng):
    np.concatenate([band(100_000, [(40_000, psk(4, 30_000, rng), 0.2)], rng) for _ in OFFSETS]).tofile(
        tmp_path / "a.sigmf-data"
    )
    captures = [{"core:sample_start": 100_000 * n, "sdrangel:sample_rate": 250e3 * (1 + n)} for n in range(2)]
    about = {"core:datatype": "cf32_le", "core:version": "1.0.0", "core:sample_rate": 250e3}
    (tmp_path / "a.sigmf-meta").write_text(json.dumps({"global": about, "captures": captures, "annotations": []}))
    return tmp_path / "a.sigmf-meta"


def test_live_and_classify_follow_it(recording, tmp_path):
    for arguments in (["live", "--fast", "--publish", free_address()], ["classify", "--plot", tmp_path / "a.png"]):
        records = json_lines(sscsr(arguments[0], recording, "--json", *arguments[1:]).stdout)
        assert [record["frequency"] for record in records] == pytest.approx(OFFSETS, abs=2000)


def test_training_follows_it(recording):
    places = [
        part.found.place for part in capture_parts(open_recording(recording), None, InputSpec("modulation", 1024))
    ]
    assert [(place.low + place.high) / 2 for place in places] == pytest.approx(OFFSETS, abs=3000)
