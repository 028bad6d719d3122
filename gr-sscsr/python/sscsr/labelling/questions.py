"""Which transmission to ask about next."""

import logging
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from sscsr.datasets import Request
from sscsr.datasets.captures import Part, capture_parts
from sscsr.datasets.folder import capture_spec, label_files
from sscsr.errors import SscsrError
from sscsr.infer.decide import Verdict
from sscsr.infer.model import Model
from sscsr.io.recordings import Recording, blaming, open_recording
from sscsr.labelling.similarity import describe
from sscsr.spec import InputSpec

log = logging.getLogger(__name__)

MAX_A_CAPTURE = 50
MAX_TRANSMISSIONS = 3000
"""Beyond these, the rest are left for training to learn from unlabelled."""


class Transmission(NamedTuple):
    recording: Recording
    record: dict
    """Its place, as a label record has it."""
    features: np.ndarray
    label: str | None
    verdict: Verdict | None


def _transmission(recording: Recording, part: Part, spec: InputSpec, model: Model | None) -> Transmission:
    place, segment = part.found.place, part.found.segment
    windows, middle, width = part.found.conditioned(spec)
    record = {
        "start": place.start,
        "length": place.end - place.start,
        "frequency": (segment.center_freq or 0) + middle * segment.sample_rate,
        "bandwidth": width * segment.sample_rate,
    }
    verdict = None
    if model:
        for_model = part.found.conditioned(model.spec).windows
        verdict = model.judge(for_model, np.array([len(for_model)]))[0][0]
    return Transmission(recording, record, describe(windows), part.label, verdict)


def transmissions(folder: Path, request: Request, model: Model | None) -> list[Transmission]:
    labels = label_files(folder, request)
    spec = capture_spec(labels, request)
    found: list[Transmission] = []
    for path, label in tqdm(labels.items(), "reading", unit="file", disable=None, leave=False):
        try:
            with blaming(path):
                recording = open_recording(path, request.hints)
                parts = islice(capture_parts(recording, label, spec, model.spec if model else spec), MAX_A_CAPTURE)
                found += [_transmission(recording, part, spec, model) for part in parts]
        except SscsrError as error:
            log.warning("%s", error)
        if len(found) >= MAX_TRANSMISSIONS:
            log.info("asking about the first %d transmissions only", len(found))
            break
    return found


class Questions:
    """Each question is the typical member of the group that the answers so far describe worst."""

    def __init__(self, items: list[Transmission]) -> None:
        features = np.array([item.features for item in items])
        norms = np.square(features).sum(1)
        self._distances = np.maximum(norms[:, None] + norms - 2 * features @ features.T, 0)
        _, capture, counts = np.unique(
            [str(item.recording.path) for item in items], return_inverse=True, return_counts=True
        )
        # A capture counts once, however often its device repeats itself.
        self._weights = np.array([_doubt(item.verdict) for item in items]) / counts[capture]
        self.covered = [index for index, item in enumerate(items) if item.label]
        """Those that were labelled or skipped."""

    def next(self) -> tuple[int, int] | None:
        """The transmission to ask about, and how many it stands for."""
        if len(self.covered) == len(self._weights):
            return None
        nearest = self._distances[self.covered].min(0, initial=self._distances.max())
        gains = np.maximum(nearest - self._distances, 0) @ self._weights
        gains[self.covered] = -1
        best = int(gains.argmax())
        return best, max(1, int(np.count_nonzero(self._distances[best] < nearest / 4)))


def _doubt(verdict: Verdict | None) -> float:
    return 1 if verdict is None else 1.001 - max(verdict.scores.values()) * (verdict.distance <= 1)
