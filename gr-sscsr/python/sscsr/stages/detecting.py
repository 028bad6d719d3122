"""With detection: find the signals, condition each, and name it."""

from collections.abc import Iterator
from concurrent.futures import Future
from itertools import islice

import numpy as np

from sscsr.detect.floor import FILLING
from sscsr.detect.track import Box
from sscsr.extract.condition import condition, need
from sscsr.extract.signals import Need, Signal, SignalFinder
from sscsr.infer.model import Model
from sscsr.stages import Finding
from sscsr.workers import Workers

SIGNALS_A_JOB = 4
REUSES = 7
"""A signal that goes on unchanged keeps its verdict for this many more records, and is then classified again."""


class Detecting:
    def __init__(
        self, model: Model, sample_rate: float, center_freq: float | None, interval: float, sensitivity: float
    ) -> None:
        model.spec.check_stream(sample_rate)
        self.model = model
        self._sample_rate, self._center_freq = sample_rate, center_freq
        self._workers = Workers(model.threads)
        samples = max(interval * sample_rate, model.spec.window)
        self._finder = SignalFinder(sample_rate, samples, self._need, sensitivity, self._workers)
        self._reuses: dict[int, tuple[Model, int]] = {}
        self._latest: dict[int, Finding] = {}
        """Both by track, for the signals that go on."""

    @property
    def undecided(self) -> int:
        return self._finder.detector.undecided

    def push(self, samples: np.ndarray) -> list[Finding]:
        return self._judge(self._finder.push(samples))

    def finish(self) -> list[Finding]:
        findings = self._judge(self._finder.finish())
        self._workers.release()
        return findings

    def _need(self, box: Box) -> Need | None:
        judge, left = self._reuses.pop(box.track, (None, 0))
        reused = box.unchanged and left > 0 and judge is self.model
        if box.goes_on:
            self._reuses[box.track] = self.model, left - 1 if reused else REUSES
        return None if reused else need(box, self.model.spec, self._sample_rate)

    def _judge(self, signals: Iterator[Signal]) -> list[Finding]:
        boxes: list[tuple[Box, bool]] = []
        jobs: list[Future[list[Finding]]] = []
        while group := list(islice(signals, SIGNALS_A_JOB)):
            boxes += [(box, excerpt is not None) for box, excerpt in group]
            if fresh := [signal for signal in group if signal.excerpt is not None]:
                jobs.append(self._workers.submit(self._classify, fresh))
        classified = (finding for job in jobs for finding in job.result())
        findings = []
        for box, is_fresh in boxes:
            last = self._latest.pop(box.track, None)
            finding = next(classified) if is_fresh or last is None else last._replace(**_place(box))
            if box.goes_on:
                self._latest[box.track] = finding
            findings.append(finding)
        if self._latest:  # a track's last moment may be too brief for a box
            for ended in self._latest.keys() - self._finder.detector.open_tracks:
                del self._latest[ended], self._reuses[ended]
        return findings

    def _classify(self, signals: list[Signal]) -> list[Finding]:
        conditioned = [condition(signal, self.model.spec, self._sample_rate, self._center_freq) for signal in signals]
        windows = [each.windows for each in conditioned]
        verdicts, _ = self.model.judge(np.concatenate(windows), np.array([len(some) for some in windows]))
        return [
            Finding(verdict, centre=each.centre, width=each.width, **_place(signal.box))
            for signal, each, verdict in zip(signals, conditioned, verdicts, strict=True)
        ]


def _place(box: Box) -> dict:
    hides_the_noise = box.high - box.low > FILLING and box.odds == np.inf
    return {"start": box.start, "end": box.end, "snr": None if hides_the_noise else box.snr}
