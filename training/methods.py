"""The methods: each is a list of phases, and each phase a loss over one batch."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from sscsr.training import augment, losses
from sscsr.training.batches import Batch
from sscsr.training.networks import Network, unit_gain
from sscsr.training.settings import RECIPES, Settings, choose

RIVAL_NOISE_SNR_DB = 15.0
CUT_OUT_SHARE = 0.25
RAMP_SHARE = 0.4
"""Of the default's second phase, over which the unlabelled loss rises to its full weight."""
LEAST_WARM_UP_STEPS = 250
"""Once the pool is sorted by the first features found, a subtler one is seldom learnt."""
LONGEST_WARM_UP = 0.25
LEAST_POOL_SHARE = 0.25
"""Of `unlabelled_batch`. Where the labels leave less, the pool costs more than it gives, and is not used."""


class Learner(nn.Module):
    """The network with what training alone needs."""

    def __init__(self, network: Network, settings: Settings, task: str) -> None:
        super().__init__()
        self.network = network
        self.settings = settings
        self.channel = augment.CHANNELS[task]
        self.consistency = choose("consistency", settings.consistency, losses.CONSISTENCY)
        width = network.width
        self.projection = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))

    def augment(self, windows: Tensor, identity: bool = True) -> Tensor:
        """The paper's g, then the channel if the recipe has one."""
        windows = augment.rotate_or_flip(windows, self.settings.flips, identity)
        windows = augment.permute_segments(windows, self.settings.segments)
        return self.channel(windows) if self.settings.channel else windows

    def logits(self, *parts: Tensor) -> tuple[Tensor, ...]:
        """One pass for all the parts, so that they share batch statistics."""
        return self.network(torch.cat(parts))[0].split([len(part) for part in parts])

    def forward(self, loss: "Loss", batch: Batch, progress: Tensor) -> Tensor:
        return loss(self, batch, progress)


Loss = Callable[[Learner, Batch, Tensor], Tensor]
"""The third argument runs from 0 to 1 through the phase."""


class Phase(NamedTuple):
    share: float
    loss: Loss
    labelled: int
    unlabelled: int


def supervised(learner: Learner, batch: Batch, _: Tensor) -> Tensor:
    return cross_entropy(learner.network(learner.augment(batch.labelled))[0], batch.labels)


def supervised_plain(learner: Learner, batch: Batch, _: Tensor) -> Tensor:
    return cross_entropy(learner.network(batch.labelled)[0], batch.labels)


def swapped_prediction(learner: Learner, batch: Batch, progress: Tensor) -> Tensor:
    """L = H_0(y, f(g(x))) + lambda L_u(f(u), f(g(u'))). In the paper u' = u, and there is no collapse term."""
    settings = learner.settings
    labelled, plain, augmented = learner.logits(
        learner.augment(batch.labelled), batch.unlabelled, learner.augment(batch.other_view, identity=False)
    )
    unlabelled_loss = learner.consistency(plain, augmented, settings.alpha)
    if settings.balance:
        unlabelled_loss = unlabelled_loss + settings.balance * losses.collapse(torch.cat([plain, augmented]))
    ramp = (progress / RAMP_SHARE).clamp(max=1) if settings.warm_up else 1
    weight = settings.unlabelled_weight * len(plain) / settings.unlabelled_batch
    return cross_entropy(labelled, batch.labels) + weight * ramp * unlabelled_loss


def _rival(
    learner: Learner, batch: Batch, labelled: Tensor, perturbed: Tensor, form: Callable[[Tensor, Tensor], Tensor]
) -> Tensor:
    labelled, plain, perturbed = learner.logits(labelled, batch.unlabelled, perturbed)
    return cross_entropy(labelled, batch.labels) + learner.settings.unlabelled_weight * form(plain, perturbed)


def ssrcnn(learner: Learner, batch: Batch, _: Tensor) -> Tensor:
    """Consistency under Gaussian noise."""
    noisy = augment.add_noise(batch.unlabelled, RIVAL_NOISE_SNR_DB)
    return _rival(learner, batch, batch.labelled, noisy, losses.kl_divergence)


def adversarial(network: Network, windows: Tensor, snr_db: float) -> Tensor:
    """At unit power, with the noise of `snr_db` that most changes the prediction: one power iteration."""
    windows = unit_gain(windows)
    probe = (0.01 * unit_gain(torch.randn_like(windows))).requires_grad_()
    plain, probed = network(torch.cat([windows, windows + probe]))[0].chunk(2)
    (direction,) = torch.autograd.grad(losses.kl_divergence(plain, probed), probe)
    return windows + 10 ** (-snr_db / 20) * unit_gain(direction)


def mat(learner: Learner, batch: Batch, _: Tensor) -> Tensor:
    """Consistency under adversarial noise."""
    attacked = adversarial(learner.network, batch.unlabelled, 2 * RIVAL_NOISE_SNR_DB)
    return _rival(learner, batch, batch.labelled, attacked, losses.kl_divergence)


def cda(learner: Learner, batch: Batch, _: Tensor) -> Tensor:
    """The paper's augmentation with thresholded pseudo-labels."""
    augmented = learner.augment(batch.unlabelled, identity=False)
    return _rival(learner, batch, learner.augment(batch.labelled), augmented, losses.pseudo_label)


def dcr(learner: Learner, batch: Batch, _: Tensor) -> Tensor:
    """Pseudo-labels under rotation, flips and cutout."""
    flips = learner.settings.flips
    augmented = augment.cut_out(augment.rotate_or_flip(batch.unlabelled, flips), CUT_OUT_SHARE)
    return _rival(learner, batch, augment.rotate_or_flip(batch.labelled, flips), augmented, losses.pseudo_label)


def simclr(learner: Learner, batch: Batch, _: Tensor) -> Tensor:
    """Contrastive pre-training."""
    views = torch.cat([learner.augment(batch.unlabelled), learner.augment(batch.other_view)])
    return losses.contrastive(*learner.projection(learner.network(views)[1]).chunk(2))


def phases(settings: Settings, steps: int, labels: int, has_unlabelled: bool) -> list[Phase]:
    """`labels` counts labelled captures, annotations and ready-cut windows.

    Every phase puts the same number of windows through the network, so that methods compare fairly.
    """
    windows = settings.labelled_batch + 2 * settings.unlabelled_batch
    pairs = min((windows - settings.label_draws * labels // steps) // 2, settings.unlabelled_batch)
    warm_up = settings.warm_up and max(settings.warm_up, min(LEAST_WARM_UP_STEPS / steps, LONGEST_WARM_UP))

    def labels_only(share: float, loss: Loss = supervised) -> Phase:
        return Phase(share, loss, windows, 0)

    def both(share: float, loss: Loss) -> Phase:
        return Phase(share, loss, windows - 2 * pairs, pairs)

    _, name, schedule = RECIPES[settings.method]
    loss: Loss = globals()[name]
    schedules = {
        "labels only": [labels_only(1, loss)],
        "warm-up": [labels_only(warm_up), both(1 - warm_up, loss)],
        "both": [both(1, loss)],
        "pre-training": [Phase(0.7, loss, 0, windows // 2), labels_only(0.3)],
    }
    if settings.method == Settings.method and not has_unlabelled:
        return [labels_only(1)]
    planned = [phase for phase in schedules[schedule] if phase.share]
    starved = pairs < LEAST_POOL_SHARE * settings.unlabelled_batch and any(phase.unlabelled for phase in planned)
    return [labels_only(1)] if starved else planned
