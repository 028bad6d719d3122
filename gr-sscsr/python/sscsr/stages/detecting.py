"""With detection: find the signals, and name those that are new or have changed."""

from collections import deque
from collections.abc import Iterable

import numpy as np

from sscsr.detect.detector import Detector
from sscsr.detect.floor import FILLING
from sscsr.detect.track import Box
from sscsr.history import PAGE
from sscsr.infer.model import BUNDLED, Model
from sscsr.stages import Finding
from sscsr.stages.namer import Namer, Task
from sscsr.stages.naming import Job
from sscsr.stages.second_core import LONGEST_LAG

BOXES_A_JOB = 4
BUNDLED_WINDOWS = 4
"""It was trained and calibrated on this many of each signal, and they take half the time of the usual number."""
REUSES = 7
"""A signal that goes on unchanged keeps its verdict for this many more records, and is then classified again."""
BUSY = 1 << 21
"""Samples in a row that must come faster than they are taken, before a second core is worth starting."""


class Detecting:
    def __init__(
        self,
        model: Model,
        sample_rate: float,
        center_freq: float | None,
        interval: float,
        sensitivity: float,
        namer: Namer,
    ) -> None:
        self.model = model
        self._tuning, self._namer = (sample_rate, center_freq), namer
        namer.restart()
        self._detector = Detector(
            namer.history, sample_rate, max(interval * sample_rate, model.spec.window), sensitivity
        )
        self._waiting: deque[tuple[Box, Task, int]] = deque()
        """Each box that has no finding yet, with the task that names it and its place in that task."""
        self._named: dict[int, tuple[Task, int, int]] = {}
        """By track, for the signals that go on: the same, and how often that verdict has been reused."""
        self._hurried = 0

    @property
    def undecided(self) -> int:
        return min([self._detector.undecided, *(box.start for box, _, _ in self._waiting)])

    def push(self, samples: np.ndarray, more_waiting: bool) -> list[Finding]:
        findings = []
        for start in range(0, max(len(samples), 1), PAGE):
            page, hurried = samples[start : start + PAGE], more_waiting or start + PAGE < len(samples)
            self._hurried = self._hurried + len(page) if hurried else 0
            if self._hurried > BUSY and self.model.threads > 1 and self.model.provider != "cuda":
                self._namer.start_second_core()
            history = self._detector.history = self._namer.history
            history.append(history.end, page)
            if self._waiting or history.end >= self._detector.position + self._detector.grid.slab:
                self._submit(self._detector.advance())
                findings += self._collect(LONGEST_LAG if hurried else -1)
                self._namer.forget(self._waiting[0][0].now if self._waiting else self._detector.position)
        return findings

    def finish(self) -> list[Finding]:
        self._submit(self._detector.finish())
        return self._collect(-1)

    def _submit(self, found: Iterable[Box]) -> None:
        boxes = list(found)
        for first in range(0, len(boxes), BOXES_A_JOB):
            task = Task(Job([], *self._tuning, BUNDLED_WINDOWS if self.model.path == BUNDLED else None), self.model)
            for box in boxes[first : first + BOXES_A_JOB]:
                naming, place, reuses = self._named.pop(box.track, (task, 0, REUSES))
                if not box.unchanged or reuses >= REUSES or naming.model is not self.model:
                    naming, place, reuses = task, len(task.job.boxes), -1
                    task.job.boxes.append(box)
                if box.goes_on:
                    self._named[box.track] = naming, place, reuses + 1
                self._waiting.append((box, naming, place))
            if task.job.boxes:
                self._namer.add(task)
        if self._named:  # a track's last moment may be too brief for a box
            self._named = {track: self._named[track] for track in self._named.keys() & self._detector.open_tracks}

    def _collect(self, lag: int) -> list[Finding]:
        """Those that are ready, and all whose boxes were found more than `lag` samples ago."""
        findings = []
        if self._waiting:
            self._namer.exchange()
        while self._waiting:
            box, task, place = self._waiting[0]
            if task.findings is not None:
                hides_noise = box.high - box.low > FILLING and box.end - box.start >= min(
                    self._detector.grid.slab, box.now
                )
                snr = None if hides_noise else box.snr
                findings.append(task.findings[place]._replace(start=box.start, end=box.end, snr=snr))
                self._waiting.popleft()
            elif self._detector.position - box.now > lag:
                self._namer.work()
            else:
                break
        return findings
