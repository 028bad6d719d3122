import copy
from unittest.mock import Mock

import numpy as np
import pytest
import torch

from sscsr import SscsrError
from sscsr.datasets import Examples
from sscsr.export import OUTPUTS, Deployed, check_parity, to_onnx
from sscsr.simulate.pulses import noise
from sscsr.spec import InputSpec
from sscsr.training.batches import Sampler
from sscsr.training.corpus import gather
from sscsr.training.methods import phases
from sscsr.training.networks import build_network
from sscsr.training.settings import RECIPES, settings_for
from sscsr.training.trainer import Trainer

CPU = torch.device("cpu")
SPEC = InputSpec("fingerprint", 256)


@pytest.fixture(scope="module")
def corpus():
    rng = np.random.default_rng(0)
    signals = {"steady": lambda: np.ones((6, 256)), "noisy": lambda: noise(rng, 6, 256)}
    files = [
        Examples.ready_cut(make() + 0.1 * noise(rng, 6, 256), name, f"{name}{n}")
        for name, make in signals.items()
        for n in range(7)
    ]
    return gather(SPEC, files)


def trainer(corpus, device=CPU, **chosen):
    small = {"steps": 60, "labelled_batch": 8, "unlabelled_batch": 8, "label_draws": 0}
    return Trainer(corpus.with_few_labels(24, 0, 0), settings_for("fingerprint", **(small | chosen)), device)


@pytest.mark.parametrize("method", RECIPES)
def test_every_method_learns_an_easy_task_on_the_same_batch(corpus, method):
    run = trainer(corpus, method=method, steps=120, unlabelled_weight=0.1)
    while run.step < run.steps:
        run.run_epoch()
    said = run.ema(torch.view_as_real(torch.tensor(corpus.windows)))[0].argmax(1).numpy()
    assert np.mean(said == corpus.transmissions["label"]) > 0.7  # chance is 0.5
    assert {phase.labelled + 2 * phase.unlabelled for phase in run.phases} == {24}


@pytest.mark.parametrize(
    ("method", "steps", "labels", "expected"),
    [
        ("sscsr", 4000, 50, [(0.1, 160, 0), (0.9, 32, 64)]),
        ("sscsr", 2000, 500, [(0.125, 160, 0), (0.875, 100, 30)]),
        ("sscsr", 500, 160, [(0.25, 160, 0), (0.75, 128, 16)]),
        ("sscsr", 500, 170, [(1, 160, 0)]),
        ("paper", 100, 500, [(1, 32, 128)]),
    ],
)
def test_the_pool_never_starves_the_labels(method, steps, labels, expected):
    planned = phases(settings_for("device", method=method), steps, labels, True)
    assert [(phase.share, phase.labelled, phase.unlabelled) for phase in planned] == expected


@pytest.mark.parametrize("method", RECIPES)
def test_a_step_never_waits_for_the_device(corpus, method, monkeypatch):
    """A meta tensor has no values, so reading one, which would synchronise a GPU, raises."""
    monkeypatch.setattr(torch.optim, "AdamW", Mock())  # its fused kernel has no meta form
    run = trainer(corpus, torch.device("meta"), method=method)
    for run.step in (0, 59):
        assert run.run_step().is_meta


@pytest.mark.parametrize(
    ("ema", "decay", "fed_back"), [("off", 0, True), ("conventional", 0.5, False), ("fed-back", 0.5, True)]
)
def test_the_moving_average(corpus, ema, decay, fed_back):
    run = trainer(corpus, ema=ema, ema_decay=0.5, cosine=False)
    run.run_epoch()
    assert torch.equal(run.network.classify.weight, run.ema.classify.weight) == fed_back
    before = copy.deepcopy(run.ema.classify.weight)
    run.run_step()
    torch.testing.assert_close(run.ema.classify.weight, decay * before + (1 - decay) * run.network.classify.weight)


def test_a_capture_is_one_label_however_often_its_device_repeats():
    windows = np.ones((500, 256), np.complex64)
    for one_capture, pairs in ((True, 64), (False, 0)):
        files = [Examples(windows, np.ones(500, int), name, str(name), one_capture=one_capture) for name in "ab"]
        files.append(Examples.ready_cut(windows, None, "pool"))
        assert Trainer(gather(SPEC, files), settings_for("device"), CPU).phases[-1].unlabelled == pairs


def test_validation_takes_whole_files(corpus):
    training, validation = corpus.split_validation(0)
    assert len(validation) == 12
    assert not set(validation["group"]) & set(training.transmissions["group"])


def test_m_plus_n(corpus):
    few = corpus.with_few_labels(3, 10, 0)
    assert (list(np.bincount(few.labelled["label"])), len(few.unlabelled)) == ([3, 3], 20)


@pytest.mark.parametrize("count", [1, 5])
def test_disjoint_views_share_a_transmission_and_no_sample(count):
    ramp = np.arange(4 * count * 256).reshape(2, -1, 256).astype(np.complex64)
    files = [Examples(ramp[n], np.array([count, count]), name, name) for n, name in enumerate("ab")]
    batch = Sampler(gather(SPEC, files), CPU).draw(1, 100, disjoint=True)
    for first, second in zip(batch.unlabelled[..., 0].tolist(), batch.other_view[..., 0].tolist(), strict=True):
        assert not set(first) & set(second)
        assert len({sample // (count * 256) for sample in first + second}) == 1


@pytest.mark.parametrize(("network", "window"), [("compact", 128), ("compact", 4096), ("paper", 256)])
def test_onnx_matches_torch_and_the_check_can_fail(network, window):
    module = Deployed(build_network(settings_for("device", network=network), InputSpec("device", window), 3))
    contents = to_onnx(module, window, OUTPUTS).SerializeToString()
    check_parity(module, contents, window)
    module.network.classify.bias.data[0] += 0.1
    with pytest.raises(SscsrError, match="disagrees"):
        check_parity(module, contents, window)


@pytest.mark.parametrize(
    "chosen",
    [
        {"alpah": 1},
        {"alpha": "x"},
        {"ema": "maybe"},
        {"labelled_batch": 0},
        {"segments": 10**8},
        {"learning_rate": float("nan")},
    ],
)
def test_bad_settings_are_refused(chosen):
    with pytest.raises(SscsrError):
        settings_for("device", **chosen)
