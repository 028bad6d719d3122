"""After training: how far to trust the softmax, and how far from the training data is "unknown"."""

from typing import NamedTuple

import numpy as np
import torch

from sscsr.infer.decide import POOL_SIZES, Calibration, log_probabilities, nearness, softmax, unit
from sscsr.training.corpus import UNLABELLED, Corpus
from sscsr.training.networks import Network

TRANSMISSIONS_A_CLASS = 400
BANK_SIZE = 96
"""A class."""
SURE = 0.9
"""An unlabelled transmission joins the bank of a class that the network gives this much."""
MIN_VALIDATION = 100
SHARPNESSES = np.geomspace(0.1, 20, 120)
RADIUS_QUANTILE = 0.9
RADIUS_MARGIN = 3.0
LEAST_RADIUS = 0.04
BLIND_RADIUS = 0.2
"""Shares of the typical distance to another class. The second holds where too few files show a class's spread."""


class Outputs(NamedTuple):
    """Of one transmission, `[windows, ...]`."""

    evidence: np.ndarray
    embeddings: np.ndarray
    label: int
    group: int


@torch.no_grad()
def outputs(network: Network, corpus: Corpus, transmissions: np.ndarray, seed: int = 0) -> list[Outputs]:
    """For a bounded random sample of the transmissions, and of the windows of each."""
    rng = np.random.default_rng(seed)
    chosen = rng.permutation(transmissions)[: TRANSMISSIONS_A_CLASS * len(corpus.classes)]
    if not len(chosen):
        return []
    rows = [first + rng.permutation(count)[: POOL_SIZES[-1]] for first, count, *_ in chosen.tolist()]
    device = next(network.parameters()).device
    flat = np.concatenate(rows)
    results = [
        network(torch.view_as_real(torch.from_numpy(corpus.windows[flat[at : at + 128]])).to(device))
        for at in range(0, len(flat), 128)
    ]
    logits, embeddings = (torch.cat(parts).cpu().numpy() for parts in zip(*results, strict=True))
    cuts = np.cumsum([len(some) for some in rows])[:-1]
    pieces = np.split(log_probabilities(softmax(logits)), cuts), np.split(embeddings, cuts)
    return [Outputs(*fields) for fields in zip(*pieces, chosen["label"], chosen["group"], strict=True)]


def accuracy(results: list[Outputs]) -> float:
    return float(np.mean([result.evidence.mean(0).argmax() == result.label for result in results]))


def _sharpness(validation: list[Outputs]) -> list[float]:
    """Temperature scaling for each pool size. Without enough held-out labels, the softmax is left alone."""
    values = [1.0]
    for size in POOL_SIZES:
        usable = [result for result in validation if len(result.evidence) >= size]
        if len(usable) < MIN_VALIDATION:
            values.append(values[-1])
            continue
        evidence = np.array([result.evidence[:size].mean(0) for result in usable], float)
        truth = np.arange(len(usable)), [result.label for result in usable]
        surprise = [-np.log(softmax(evidence * factor)[truth] + 1e-4).mean() for factor in SHARPNESSES]
        values.append(float(SHARPNESSES[np.argmin(surprise)]))
    return values[1:]


def _spread_out(points: np.ndarray, count: int) -> np.ndarray:
    """The rows of `count` points that cover the rest: each is the furthest from those before it."""
    chosen, nearest = [0], np.full(len(points), -1.0)
    while len(chosen) < count:
        nearest = np.maximum(nearest, points @ points[chosen[-1]])
        chosen.append(int(nearest.argmin()))
    return np.array(chosen)


def calibrate(network: Network, corpus: Corpus, validation: np.ndarray) -> Calibration:
    held_out = outputs(network, corpus, validation)
    members: list[list[Outputs]] = [[] for _ in corpus.classes]
    for label in range(len(corpus.classes)):
        own = outputs(network, corpus, corpus.transmissions[corpus.transmissions["label"] == label], label)
        members[label] = [result for result in own if result.evidence.mean(0).argmax() == label] or own
    for result in outputs(network, corpus, corpus.unlabelled) + held_out:
        probabilities = softmax(result.evidence.mean(0))
        if probabilities.max() >= SURE and result.label in (UNLABELLED, probabilities.argmax()):
            members[probabilities.argmax()].append(result)

    points = [unit(np.array([result.embeddings.mean(0) for result in some])) for some in members]
    size = min(BANK_SIZE, max(map(len, points)))
    picks = [_spread_out(some, size) for some in points]
    bank = np.array([some[pick] for some, pick in zip(points, picks, strict=True)])
    to_others = [
        1 - nearness(np.delete(bank, k, 0).reshape(-1, bank.shape[-1]), bank[k]).max(1) for k in range(len(bank))
    ]
    files = np.median([len({result.group for result in some}) for some in members])
    least = (LEAST_RADIUS if files >= 3 else BLIND_RADIUS) * float(np.median(to_others)) + 1e-6

    radius = []
    for pooled in POOL_SIZES:
        distances = []
        for some, pick, examples in zip(members, picks, bank, strict=True):
            groups = np.array([result.group for result in some])
            probes = np.array([result.embeddings[:pooled].mean(0) for result in some])
            # Only another file shows how far a new capture of the same class may fall.
            similarity = np.where(groups[:, None] != groups[pick], nearness(examples, probes), -np.inf).max(1)
            distances += list(1 - similarity[np.isfinite(similarity)])
        radius.append(max(least, RADIUS_MARGIN * float(np.quantile(distances or [0], RADIUS_QUANTILE))))
    return Calibration(np.array(_sharpness(held_out)), np.array(radius), bank)
