import logging

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss
from tqdm import trange

from sscsr.training.detector.examples import Examples, simulate_examples
from sscsr.training.detector.network import DetectorNetwork, mirrored
from sscsr.training.devices import choose_device

log = logging.getLogger(__name__)

BATCH_BINS = 1 << 17
LEARNING_RATE = 3e-3
WARM_UP_STEPS = 200
FROZEN_FROM = 0.2
"""From this share of the steps, batch normalisation is fixed. A batch holds one size of slab, and sizes differ."""


def detector_loss(cores: Tensor, maps: Tensor, mask: Tensor, wanted: Tensor) -> Tensor:
    inside, weight = mask.unbind(1)
    surprise = (binary_cross_entropy_with_logits(cores, inside, reduction="none") * weight).mean()
    # Overlap counts a slab with one narrow signal as much as a full one.
    marked = cores.sigmoid() * (weight > 0)
    overlap = (2 * (marked * inside).sum(1) + 2) / ((marked + inside).sum(1) + 2)
    noise, width, keyed, share = wanted.unbind(1)
    about_signals = smooth_l1_loss(maps[:, 1], width, reduction="none", beta=0.3)
    about_signals += binary_cross_entropy_with_logits(maps[:, 2], keyed, reduction="none")
    about_noise = smooth_l1_loss(maps[:, 0], noise, beta=0.1)
    return (
        3 * surprise
        + 0.5 * (1 - overlap.mean())
        + 0.3 * about_noise
        + 0.3 * (about_signals * share).sum() / (share.sum() + 1)
    )


def _batch(rng: np.random.Generator, examples: Examples, device: torch.device) -> list[Tensor]:
    rows = rng.integers(len(examples.fine), size=min(128, BATCH_BINS // examples.fine.shape[-1]))
    fine, coarse, mask, maps = (torch.from_numpy(part[rows]).to(device).float() for part in examples)
    # Scenes are short. Long after a signal has started, its recent level has caught up and its background has not.
    caught_up = torch.from_numpy(rng.random(len(rows)) * (rng.random(len(rows)) < 0.3)).to(fine)[:, None]
    fine[:, 2] += (fine[:, 0] - fine[:, 2]) * caught_up
    if rng.random() < 0.5:
        return [mirrored(fine), mirrored(coarse), mirrored(mask), maps.flip(-1)]
    return [fine, coarse, mask, maps]


def _matrix(kernel: Tensor) -> Tensor:
    """A view of a channels-last kernel, as Muon takes only matrices."""
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)


def fit(network: DetectorNetwork, sets: list[Examples], steps: int, seed: int, device: torch.device) -> None:
    rng = np.random.default_rng(seed)
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    kernels = [each for each in network.parameters() if each.ndim == 4 and len(each) >= 16]
    matrices = [_matrix(kernel.data) for kernel in kernels]
    others = [each for each in network.parameters() if not any(each is kernel for kernel in kernels)]
    optimisers = [
        torch.optim.Muon(matrices, weight_decay=0.03, ns_steps=4, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, weight_decay=0, fused=True),
    ]
    shares = np.sqrt([examples.mask.size for examples in sets])
    losses = []
    for step in trange(steps, desc="training", disable=None):
        if step == int(FROZEN_FROM * steps):
            network.eval()
        fine, coarse, mask, maps = _batch(rng, sets[rng.choice(len(sets), p=shares / shares.sum())], device)
        with torch.autocast(device.type, torch.bfloat16):
            cores, marks = network(fine, coarse)
        loss = detector_loss(cores, marks, mask, maps)
        network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        for matrix, kernel in zip(matrices, kernels, strict=True):
            matrix.grad = _matrix(kernel.grad)  # type: ignore[arg-type]
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * min((step + 1) / WARM_UP_STEPS, 1 - step / steps)
            optimiser.step()
        losses.append(loss.item())
        if (step + 1) % 1000 == 0:
            log.info("step %d: loss %.4f", step + 1, np.mean(losses[-1000:]))
    network.cpu().eval()


def train_detector(scenes: int, steps: int, seed: int, device: str, jobs: int) -> DetectorNetwork:
    chosen = choose_device(device)
    torch.manual_seed(seed)
    network = DetectorNetwork()
    fit(network, simulate_examples(scenes, seed, jobs), steps, seed, chosen)
    return network
