"""Losses over logits `[batch, classes]`. p is the prediction for the plain view, q for the augmented."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

PSEUDO_LABEL_THRESHOLD = 0.95
TINY = 1e-6


def scaled_cross_entropy(p: Tensor, q: Tensor, alpha: float, weight_by_q: bool = False) -> Tensor:
    """H_a(p, q) = -sum_c (1 - p_c)^a p_c log q_c. The paper's prose also allows (1 - q_c)^a."""
    # The clamp keeps the gradient of a fractional power finite at certainty.
    weight = (1 - (q if weight_by_q else p).softmax(1)).clamp(min=TINY) ** alpha
    return -(weight * p.softmax(1) * q.log_softmax(1)).sum(1).mean()


def swapped(p: Tensor, q: Tensor, alpha: float, weight_by_q: bool = False) -> Tensor:
    """(H_a(p, q) + H_a(q, p)) / 2, with gradients through both arguments."""
    return (scaled_cross_entropy(p, q, alpha, weight_by_q) + scaled_cross_entropy(q, p, alpha, weight_by_q)) / 2


def one_sided(p: Tensor, q: Tensor) -> Tensor:
    """H_0(p, q), with p a fixed target."""
    return scaled_cross_entropy(p.detach(), q, 0)


def kl_divergence(p: Tensor, q: Tensor) -> Tensor:
    """sum_c p_c log(p_c / q_c), with p a fixed target."""
    return functional.kl_div(q.log_softmax(1), p.detach().log_softmax(1), reduction="batchmean", log_target=True)


def squared_error(p: Tensor, q: Tensor) -> Tensor:
    """sum_c (p_c - q_c)^2, with p a fixed target."""
    return (p.detach().softmax(1) - q.softmax(1)).square().sum(1).mean()


def pseudo_label(p: Tensor, q: Tensor) -> Tensor:
    """-log q_c for c = argmax p, where p_c passes the threshold; else 0."""
    confidence, label = p.detach().softmax(1).max(1)
    return (functional.cross_entropy(q, label, reduction="none") * (confidence > PSEUDO_LABEL_THRESHOLD)).mean()


def collapse(logits: Tensor) -> Tensor:
    """KL(mean prediction || uniform): 0 when the batch uses all classes evenly, log(classes) for one."""
    share = logits.softmax(1).mean(0)
    return (share * (share * len(share) + TINY).log()).sum()


def contrastive(first: Tensor, second: Tensor, temperature: float = 0.2) -> Tensor:
    """SimCLR's NT-Xent over embeddings `[batch, width]`: each must pick its partner from all the others."""
    embeddings = functional.normalize(torch.cat([first, second]).float())
    index = torch.arange(len(embeddings), device=embeddings.device)
    similarity = (embeddings @ embeddings.T / temperature).masked_fill(index[:, None] == index, -torch.inf)
    return functional.cross_entropy(similarity, index.roll(len(first)))


CONSISTENCY: dict[str, Callable[[Tensor, Tensor, float], Tensor]] = {
    "swapped": swapped,
    "swapped-q": lambda p, q, alpha: swapped(p, q, alpha, weight_by_q=True),
    "ce": lambda p, q, _: one_sided(p, q),
    "kl": lambda p, q, _: kl_divergence(p, q),
    "mse": lambda p, q, _: squared_error(p, q),
    "pseudo": lambda p, q, _: pseudo_label(p, q),
}
