"""From boxes to findings: cut each signal out, condition it, and ask the model."""

from typing import NamedTuple

import numpy as np

from sscsr.detect.track import Box
from sscsr.extract.channeliser import Channeliser
from sscsr.extract.condition import condition, need
from sscsr.extract.signals import cut_out
from sscsr.infer.model import Model
from sscsr.stages import Finding

NAMED_SNR = 1
"""A weaker signal gets a box but no name, as a network mostly guesses there."""


class Job(NamedTuple):
    """All that naming needs but the samples, so that another process can do it."""

    boxes: list[Box]
    sample_rate: float
    center_freq: float | None
    most: int | None
    """Windows of each signal; None for as many as the task usually takes."""


def name_boxes(job: Job, model: Model, channeliser: Channeliser) -> list[Finding]:
    boxes, rate, centre, most = job
    conditioned = [
        condition(cut_out(box, need(box, model.spec, rate, most), channeliser), model.spec, rate, centre, most)
        for box in boxes
    ]
    windows = [each.windows for each in conditioned]
    verdicts, _ = model.judge(np.concatenate(windows), np.array([len(some) for some in windows]))
    return [
        Finding(verdict if box.snr >= NAMED_SNR else verdict.withheld(), box.start, box.end, each.centre, each.width)
        for box, each, verdict in zip(boxes, conditioned, verdicts, strict=True)
    ]
