from math import exp, log

import pytest
import torch

from sscsr.spec import InputSpec
from sscsr.training import augment, losses, methods
from sscsr.training.batches import Batch
from sscsr.training.networks import Channels, build_network, unit_gain
from sscsr.training.settings import settings_for

P, Q = torch.tensor([[0.8, 0.2]]).log(), torch.tensor([[0.4, 0.6]]).log()
H2_PQ = -(0.2**2 * 0.8 * log(0.4) + 0.8**2 * 0.2 * log(0.6))
H2_QP = -(0.6**2 * 0.4 * log(0.8) + 0.4**2 * 0.6 * log(0.2))
BY_Q = -(0.6**2 * 0.8 * log(0.4) + 0.4**2 * 0.2 * log(0.6) + 0.2**2 * 0.4 * log(0.8) + 0.8**2 * 0.6 * log(0.2))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize(
    ("form", "expected", "moves_the_target"),
    [
        ("swapped", (H2_PQ + H2_QP) / 2, True),
        ("swapped-q", BY_Q / 2, True),
        ("ce", -(0.8 * log(0.4) + 0.2 * log(0.6)), False),
        ("kl", 0.8 * log(2) + 0.2 * log(1 / 3), False),
        ("mse", 2 * 0.4**2, False),
        ("pseudo", 0, False),
    ],
)
def test_consistency_forms(form, expected, moves_the_target):
    p, q = P.clone().requires_grad_(), Q.clone().requires_grad_()
    loss = losses.CONSISTENCY[form](p, q, 2)
    loss.backward()
    assert loss.item() == pytest.approx(expected, rel=1e-5)
    assert (p.grad is not None) == moves_the_target


def test_a_confident_pseudo_label_counts():
    assert losses.pseudo_label(torch.tensor([[0.04, 0.96]]).log(), Q) == pytest.approx(-log(0.6))


def test_the_collapse_term():
    assert losses.collapse(torch.tensor([[50.0, 0], [0, 50]])) == pytest.approx(0, abs=1e-5)
    assert losses.collapse(torch.tensor([[50.0, 0], [50, 0]])) == pytest.approx(log(2), abs=1e-5)


def test_the_contrastive_loss():
    assert losses.contrastive(torch.eye(2), torch.eye(2), 0.5) == pytest.approx(-log(exp(2) / (exp(2) + 2)))


@pytest.mark.parametrize(
    ("flips", "identity", "expected"),
    [(False, True, {1 + 2j, -2 + 1j, -1 - 2j, 2 - 1j}), (True, False, {-2 + 1j, -1 - 2j, 2 - 1j, 1 - 2j, -1 + 2j})],
)
def test_rotations_and_flips(flips, identity, expected):
    results = augment.rotate_or_flip(torch.tensor([1.0, 2]).expand(200, 1, 2), flips, identity)
    assert set(torch.view_as_complex(results).flatten().tolist()) == expected


def test_only_modulations_are_flipped():
    assert [settings_for(task).flips for task in ("modulation", "device", "fingerprint")] == [True, False, False]


@pytest.mark.parametrize("segments", [2, 5])
def test_permutation_keeps_every_sample_in_at_most_k_runs(segments):
    order = augment.permute_segments(torch.arange(101.0)[None, :, None].expand(200, -1, 2), segments)[..., 0]
    assert (order.sort().values == torch.arange(101)).all()
    assert (order.diff() != 1).sum(1).max() == segments - 1


def test_noise_and_cutout_have_their_stated_size():
    windows = unit_gain(torch.ones(50, 1000, 2))
    assert (augment.add_noise(windows, 10) - windows).square().sum(-1).mean() == pytest.approx(0.1, rel=0.03)
    assert (augment.cut_out(windows, 0.25) == 0).float().mean() == pytest.approx(0.25, abs=0.002)


def test_the_extra_channels():
    windows = unit_gain(torch.randn(3, 50, 2))
    x = torch.view_as_complex(windows)
    lag = x[:, 1:] * x[:, :-1].conj()
    expected = torch.stack([x.real[:, 1:], x.imag[:, 1:], x.abs()[:, 1:] ** 2, lag.real, lag.imag], dim=1)
    torch.testing.assert_close(Channels(True)(windows * 1000)[:, :, 0], expected)


class Probe(torch.nn.Module):
    """Logits that are a plain function of the first sample."""

    width = 2

    def forward(self, windows):
        self.seen = windows
        return windows[:, 0] * 4, windows[:, 0]


def test_adversarial_noise_lies_along_the_gradient():
    windows = unit_gain(torch.randn(4, 64, 2))
    change = methods.adversarial(Probe(), windows, 20) - windows
    torch.testing.assert_close(change.square().sum(-1).mean(1), torch.full((4,), 0.01))
    torch.testing.assert_close(change[:, 0, 0], -change[:, 0, 1], atol=1e-3, rtol=1e-3)
    assert change[:, 1:].abs().max() < 1e-6


@pytest.mark.parametrize(
    ("method", "unlabelled_loss"),
    [
        ("paper", lambda p, q: losses.swapped(p, q, 2)),
        ("sscsr", lambda p, q: 0.5 * (losses.swapped(p, q, 0) + losses.collapse(torch.cat([p, q])))),
        ("ssrcnn", losses.kl_divergence),
        ("mat", losses.kl_divergence),
        ("cda", losses.pseudo_label),
        ("dcr", losses.pseudo_label),
    ],
)
def test_each_method_adds_its_term_to_the_cross_entropy(method, unlabelled_loss):
    settings, probe = settings_for("device", method=method, unlabelled_batch=16), Probe()
    batch = Batch(torch.randn(4, 64, 2), torch.tensor([0, 1, 1, 0]), *[torch.randn(16, 64, 2)] * 2)
    phase = methods.phases(settings, 1000, 1, True)[-1]
    loss = methods.Learner(probe, settings, "device")(phase.loss, batch, torch.tensor(0.2))
    labelled, plain, other = (probe.seen[:, 0] * 4).split([4, 16, 16])
    assert torch.equal(probe.seen[4:20], batch.unlabelled)
    assert not torch.equal(probe.seen[20:], batch.unlabelled)
    assert unlabelled_loss(plain, other) != 0
    torch.testing.assert_close(
        loss, torch.nn.functional.cross_entropy(labelled, batch.labels) + unlabelled_loss(plain, other)
    )


def test_the_published_recipe():
    settings = settings_for("fingerprint", method="paper", network="paper")
    assert (settings.learning_rate, settings.labelled_batch, settings.unlabelled_batch, settings.epochs) == (
        0.001,
        32,
        128,
        380,
    )
    stem = build_network(settings, InputSpec("fingerprint", 1024), 10).body[0][0]
    assert (stem.weight.shape, stem.stride) == ((64, 2, 1, 7), (1, 2))
