"""The files here were made by 0.1.0 from `transmitters.write(folder, task, 2, 4, seed=1)`, in 400 steps.

With them, 0.1.0 named all 18 test captures of each task right.
"""

from pathlib import Path

import pytest
import transmitters
from helpers import labels, sscsr

from sscsr import Model, classify_recording, open_recording

HERE = Path(__file__).parent


def assert_names_every_capture(model, task, folder):
    paths = sorted(transmitters.write(folder, task, 6, 0, seed=2).glob("*/*.cf32"))
    said = [labels(classify_recording(open_recording(path), model)) for path in paths]
    assert said == [[path.parent.name] for path in paths]


@pytest.mark.parametrize("task", transmitters.CLASSES)
def test_a_stored_model_names_its_captures(tmp_path, task):
    assert_names_every_capture(Model(HERE / f"{task}.onnx", "cpu"), task, tmp_path)


def test_a_stored_run_is_exported_and_names_its_captures(tmp_path):
    sscsr("export", HERE / "run", "-o", tmp_path / "model.onnx")
    assert_names_every_capture(Model(tmp_path / "model.onnx", "cpu"), "device", tmp_path)
