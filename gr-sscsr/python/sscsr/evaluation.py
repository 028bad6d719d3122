"""How well a model does on labelled data."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from sscsr.datasets import Examples
from sscsr.errors import SscsrError
from sscsr.infer.model import Model
from sscsr.spec import UNKNOWN, class_name

CONFIDENCE_BINS = 15


class Outcome(NamedTuple):
    truth: str
    likeliest: str
    """The likeliest class, however unlikely."""
    label: str
    """What a record would say."""
    probability: float
    snr_db: float
    embedding: np.ndarray | None


def outcomes(model: Model, batches: Iterable[Examples]) -> Iterator[Outcome]:
    """One for each labelled capture, annotation or ready-cut window."""
    spellings = {class_name(name): name for name in model.classes}
    for examples in batches:
        if examples.label is None:
            continue
        truth = spellings.get(examples.label, examples.label)
        if not len(examples.counts):
            yield Outcome(truth, UNKNOWN, UNKNOWN, 0, examples.snr_db, None)
            continue
        verdicts, embeddings = model.judge(examples.windows, examples.counts)
        each = [
            Outcome(truth, next(iter(v.scores)), v.label, max(v.scores.values()), examples.snr_db, embedding)
            for v, embedding in zip(verdicts, embeddings, strict=True)
        ]
        if examples.one_capture:
            votes: Counter[tuple[str, str]] = Counter()
            for outcome, count in zip(each, examples.counts, strict=True):
                votes[outcome.label, outcome.likeliest] += count
            each = [max(each, key=lambda outcome: votes[outcome.label, outcome.likeliest])]
        yield from each


def calibration_error(confidences: np.ndarray, right: np.ndarray) -> float:
    """Expected calibration error: the mean gap between confidence and accuracy, over bins of confidence."""
    bins = np.minimum((confidences * CONFIDENCE_BINS).astype(int), CONFIDENCE_BINS - 1)
    return float(np.abs(np.bincount(bins, confidences - right)).sum() / len(right))


def summarise(results: list[Outcome], classes: tuple[str, ...]) -> dict[str, Any]:
    """For a class that the model lacks, the right answer is "unknown"."""
    if not results:
        raise SscsrError("the data holds no labelled examples")
    right = [r.likeliest == r.truth if r.truth in classes else r.label == UNKNOWN for r in results]
    by_class, by_snr = defaultdict(list), defaultdict(list)
    confusion: dict[str, Counter[str]] = defaultdict(Counter)
    for result, correct in zip(results, right, strict=True):
        by_class[result.truth].append(correct)
        confusion[result.truth][result.label] += 1
        if not math.isnan(result.snr_db):
            by_snr[result.snr_db].append(correct)
    summary = {
        "accuracy": float(np.mean(right)),
        "named_right": float(np.mean([r.label == r.truth for r in results if r.truth != UNKNOWN] or [False])),
        "named_wrong": float(np.mean([r.label not in (r.truth, UNKNOWN) for r in results])),
        "unknown": float(np.mean([r.label == UNKNOWN for r in results])),
        "count": len(results),
        "by_class": {name: float(np.mean(values)) for name, values in sorted(by_class.items())},
        "by_snr": {f"{snr:g}": float(np.mean(values)) for snr, values in sorted(by_snr.items())},
        "confusion": {name: dict(row) for name, row in sorted(confusion.items())},
    }
    known = [(r.probability, correct) for r, correct in zip(results, right, strict=True) if r.truth in classes]
    if known:
        summary["calibration_error"] = calibration_error(*np.array(known, float).T)
    return summary
