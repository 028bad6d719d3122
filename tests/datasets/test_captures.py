from pathlib import Path

import numpy as np
from helpers import band, psk

from sscsr.datasets.captures import capture_examples
from sscsr.io.recordings.recording import Annotation, Recording, Segment
from sscsr.spec import InputSpec


def test_an_early_annotation_in_a_long_signal_trains_on_its_own_samples(model, rng):
    parts = [psk(2, 1 << 19, rng, 32), psk(4, 6 << 19, rng, 32)]
    samples = band(7 << 19, [(0, np.concatenate(parts), 0.2)], rng)
    notes = Annotation("BPSK", 50_000, 400_000), Annotation("QPSK", 3_000_000, 3_300_000)
    recording = Recording(
        Path("long"), 10e6, [Segment(len(samples), lambda: iter(np.split(samples, 28)), None, None, 10e6)], notes
    )
    found = capture_examples(recording, None, InputSpec("modulation", 1024), testing=True)
    said = {
        each.label: {verdict.label for verdict in model.judge(each.windows, each.counts)[0]}
        for each in found
        if each.label
    }
    assert said == {"BPSK": {"BPSK"}, "QPSK": {"QPSK"}}
