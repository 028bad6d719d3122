"""From the network's outputs for some windows to one name, or "unknown", with an honest confidence."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sscsr.spec import UNKNOWN

POOL_SIZES = (1, 2, 4, 8, 16)
"""Numbers of windows for which a calibration holds values."""
MIN_CONFIDENCE = 0.5
SCORES_SHOWN = 3


@dataclass(frozen=True)
class Calibration:
    sharpness: np.ndarray
    """For each pool size, the factor on the mean log-probability that makes the confidence true."""
    radius: np.ndarray
    """For each pool size, the cosine distance from the bank beyond which a signal is unknown."""
    bank: np.ndarray
    """float32 `[classes, examples, width]`: unit embeddings of training transmissions."""


class Verdict(NamedTuple):
    label: str
    confidence: float
    scores: dict[str, float]
    """The likeliest classes, likeliest first."""
    distance: float
    """From the likeliest class's examples, over the radius: beyond 1 is unknown."""

    def withheld(self) -> "Verdict":
        return self if self.label == UNKNOWN else self._replace(label=UNKNOWN, confidence=MIN_CONFIDENCE)


def log_probabilities(probabilities: np.ndarray) -> np.ndarray:
    # The floor limits how far one bad window can overrule the rest.
    return np.log(probabilities + np.float32(1e-7))


def softmax(logits: np.ndarray) -> np.ndarray:
    weights = np.exp(logits - logits.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None] + np.float32(1e-12))


def nearness(bank: np.ndarray, embeddings: np.ndarray) -> np.ndarray:
    """Cosine similarity `[n, examples]` of embeddings `[n, width]` to the bank `[examples, width]`."""
    return np.einsum("nw,ew->ne", unit(embeddings), bank)  # not BLAS, whose idle threads spin


def decide(classes: tuple[str, ...], calibration: Calibration, sums: np.ndarray, counts: np.ndarray) -> list[Verdict]:
    """One for each transmission. Its row of `sums` adds up the evidence of its `counts` windows.

    A window's evidence is its log-probabilities and then its embedding.
    """
    sharpness, radius = (np.interp(counts, POOL_SIZES, v) for v in (calibration.sharpness, calibration.radius))
    probabilities = softmax(sums[:, : len(classes)] * (sharpness / counts)[:, None])
    embeddings = (sums[:, len(classes) :] / counts[:, None]).astype(np.float32)
    ranking = np.argsort(-probabilities, axis=1, kind="stable")[:, :SCORES_SHOWN]
    distances = np.empty(len(ranking))
    for best in set(ranking[:, 0].tolist()):
        rows = ranking[:, 0] == best
        distances[rows] = (1 - nearness(calibration.bank[best], embeddings[rows]).max(1)) / radius[rows]
    likeliest = np.take_along_axis(probabilities, ranking, 1).round(4)

    verdicts = []
    for numbers, values, distance in zip(ranking.tolist(), likeliest.tolist(), distances.tolist(), strict=True):
        label, confidence = classes[numbers[0]], values[0]
        if label != UNKNOWN and (distance > 1 or confidence < MIN_CONFIDENCE):
            label, confidence = UNKNOWN, round(max(1 - confidence, 1 - 0.5 / max(distance, 0.5)), 4)
        scores = {classes[number]: value for number, value in zip(numbers, values, strict=True)}
        verdicts.append(Verdict(label, confidence, scores, distance))
    return verdicts
