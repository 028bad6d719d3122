"""Scores a detector's boxes against the truth, with no classifier involved."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sscsr.detect import DEFAULT_SENSITIVITY
from sscsr.detect.track import Box
from sscsr.extract.signals import SignalFinder
from sscsr.simulate.scenes import Scene

WIDTH_FACTOR = 3
WIDTH_SLACK = 1e-3
"""A box has about a signal's band if their widths are within that factor, give or take this many cycles a sample."""


class Place(NamedTuple):
    """Of a box or a true burst: samples, and cycles a sample."""

    start: float
    end: float
    low: float
    high: float


def true_bursts(scene: Scene) -> tuple[list[Place], list[int]]:
    """Each burst, and the number of the emission that it belongs to."""
    bursts = [
        (Place(start, end, truth.low, truth.high), number)
        for number, truth in enumerate(scene.truths)
        for start, end in truth.emission.spans
    ]
    return [place for place, _ in bursts], [number for _, number in bursts]


def score(boxes: Sequence[Place | Box], bursts: list[Place], senders: list[int] | None = None) -> Counter[str]:
    """Counts each burst as one of `found`, `split`, `merged` and `missed`, and each box that is on none as `extra`.

    A burst is found if one box of about its band covers half of it and no other sender's burst. It is split if that
    takes several boxes, and merged if the box that covers it is another sender's too. By default, each burst has a
    sender of its own.
    """
    start, end, low, high = np.array([box[:4] for box in boxes], float).reshape(-1, 4).T[:, :, None]
    true_start, true_end, true_low, true_high = np.array(bursts, float).reshape(-1, 4).T
    width, true_width = high - low, true_high - true_low
    centred = np.abs(low + high - true_low - true_high) < np.maximum(width, true_width)
    covered = (
        np.maximum(np.minimum(end, true_end) - np.maximum(start, true_start), 0) / (true_end - true_start) * centred
    )
    like = np.maximum(width, true_width) < WIDTH_FACTOR * np.minimum(width, true_width) + WIDTH_SLACK
    sender = np.arange(len(bursts)) if senders is None else np.array(senders)
    shared = np.array([len(set(sender[row > 0.25].tolist())) > 1 for row in covered], bool)[:, None]
    own = covered * like * ~shared
    conditions = [own.max(0, initial=0) >= 0.5, own.sum(0) >= 0.5, (covered * shared).sum(0) >= 0.5]
    counts = Counter(np.select(conditions, ["found", "split", "merged"], "missed").tolist())
    counts["extra"] = int(np.count_nonzero(covered.max(1, initial=0) == 0))
    return counts


def boxes_in(samples: np.ndarray, sample_rate: float, sensitivity: float = DEFAULT_SENSITIVITY) -> list[Box]:
    """One for each transmission, however long."""
    finder = SignalFinder(sample_rate, np.inf, lambda box: None, sensitivity)
    return [signal.box for signals in (finder.push(samples), finder.finish()) for signal in signals]


def score_scene(scene: Scene, sample_rate: float, sensitivity: float = DEFAULT_SENSITIVITY) -> Counter[str]:
    return score(boxes_in(scene.samples, sample_rate, sensitivity), *true_bursts(scene))
