import numpy as np
import torch
from helpers import sscsr

from sscsr.detect.spectrogram import Grid
from sscsr.infer.session import cpu_session
from sscsr.simulate.layouts import Emission
from sscsr.simulate.scenes import render
from sscsr.training.detector.examples import scene_examples
from sscsr.training.detector.fit import fit
from sscsr.training.detector.network import DetectorNetwork

GRID = Grid(256, 8)


def examples_at(rng, centre):
    return scene_examples(
        render(rng, GRID, 4, [Emission("flat_noise", centre, 0.1, 20, [(2 * GRID.slab, 4 * GRID.slab)])]), GRID
    )


def test_the_target_is_the_core_of_the_band_while_the_signal_is_on(rng):
    cores = examples_at(rng, 0.25).mask[:, 0].astype(float)
    np.testing.assert_allclose(cores.sum(1), [0, 0, 0.07 * 256, 0.07 * 256], atol=2)
    assert abs(np.average(np.arange(256), weights=cores[3]) - 192) < 1


def test_a_short_run_learns_to_mark_a_signal(rng):
    torch.manual_seed(0)
    network, parts = DetectorNetwork(), [examples_at(rng, rng.uniform(-0.4, 0.4)) for _ in range(20)]
    fit(network, [type(parts[0])(*map(np.concatenate, zip(*parts, strict=True)))], 500, 0, torch.device("cpu"))
    fine, coarse, mask, _ = (torch.from_numpy(part).float() for part in examples_at(rng, 0.123))
    marked, inside = network(fine, coarse)[0] > 0, mask[:, 0] > 0.5
    assert (marked & inside).sum() > 0.7 * (marked | inside).sum()


def test_the_command_writes_a_detector_for_any_number_of_bins(tmp_path, rng):
    sscsr("train-detector", "-o", tmp_path / "d.onnx", "--scenes", 1, "--steps", 2, "--jobs", 1)
    fine, coarse, *_ = (np.tile(part, 8).astype(np.float32) for part in examples_at(rng, 0.1))
    cores, maps = cpu_session((tmp_path / "d.onnx").read_bytes()).run(None, {"fine": fine, "coarse": coarse})
    assert (cores.shape, maps.shape) == ((4, 2048), (4, 3, 128))
    assert np.isfinite(cores).all()
