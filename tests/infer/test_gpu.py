"""The GPU's batching and the choice of device, with a CPU session in the place of CUDA's."""

import numpy as np
import pytest

from sscsr import Model
from sscsr.infer import gpu
from sscsr.infer import model as models
from sscsr.infer.session import cpu_session


@pytest.fixture
def shapes(monkeypatch):
    seen = []

    def session(contents, shape):
        made = cpu_session(contents)
        run = made.run
        made.run = lambda names, inputs: seen.extend(each.shape for each in inputs.values()) or run(names, inputs)
        return made

    monkeypatch.setattr(gpu, "cuda_session", session)
    return seen


def test_a_cuda_session_sees_one_shape(model, bursts, shapes):
    on_gpu, windows = Model(provider="cuda"), np.resize(bursts, (300, 1024))
    for count in (1, 7, 256, 300):
        np.testing.assert_allclose(on_gpu.run(windows[:count])[0], model.run(windows[:count])[0], atol=1e-5)
    assert shapes == [(256, 1024, 2)] * 5


@pytest.mark.parametrize(("gpu_seconds", "on_gpu"), [(1, [False, True, True]), (11, [False] * 3)])
def test_auto_gives_each_job_to_the_faster_device(bursts, shapes, monkeypatch, gpu_seconds, on_gpu):
    seconds = iter([gpu_seconds, 10])
    monkeypatch.setattr(models, "seconds_for", lambda job: next(seconds))
    model, used = Model(), []
    for count in (25, 26, 1000):
        shapes.clear()
        model.run(np.resize(bursts, (count, 1024)))
        used.append(bool(shapes))
    assert used == on_gpu
