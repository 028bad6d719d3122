import logging
import os
from pathlib import Path

import numpy as np
import pytest
from helpers import RATE, sscsr, three_bursts, write_captures

from sscsr import Model, StreamClassifier

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


@pytest.fixture(autouse=True)
def logs_reach_pytest(monkeypatch):
    monkeypatch.setattr(logging.getLogger("sscsr"), "propagate", True)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def model():
    return Model(provider="cpu")


@pytest.fixture(scope="session")
def classify(model):
    def run(samples, chunk=None, model=model, sample_rate=RATE, **options):
        classifier, chunk = StreamClassifier(model, sample_rate, **options), chunk or len(samples)
        records = [
            record for at in range(0, len(samples), chunk) for record in classifier.push(samples[at : at + chunk])
        ]
        return records + classifier.finish()

    return run


@pytest.fixture(scope="session")
def bursts():
    return three_bursts()


@pytest.fixture
def capture(bursts, tmp_path):
    path = tmp_path / "bursts_433.92M_250k.cf32"
    bursts.tofile(path)
    return path


@pytest.fixture(scope="session")
def real_captures():
    if "SSCSR_DATA" not in os.environ:
        pytest.skip("SSCSR_DATA does not name the folder of real captures")
    return Path(os.environ["SSCSR_DATA"])


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A folder with captures/, test/, run/ and model.onnx, made by the commands."""
    folder = tmp_path_factory.mktemp("trained")
    write_captures(folder / "test", 3, 0, seed=2)
    sscsr(
        "train",
        write_captures(folder / "captures", 1, 5, seed=1),
        "-o",
        folder / "run",
        "--steps",
        200,
        "--window",
        2048,
    )
    sscsr("export", folder / "run", "-o", folder / "model.onnx")
    return folder
