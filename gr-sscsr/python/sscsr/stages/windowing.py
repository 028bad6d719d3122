"""Without detection: every window of the stream is classified as it is."""

import numpy as np

from sscsr.errors import SscsrError
from sscsr.infer.model import Model
from sscsr.stages import Finding

GROUP = 16
"""Without detection, windows are judged in groups of this many, and a record ends where the class changes."""
CLEAR_CHANGE = 2.0
"""The mean log-odds by which a group must prefer another class to count as a change."""


class Windowing:
    def __init__(self, model: Model, sample_rate: float, center_freq: float | None, interval: float) -> None:
        spec = model.spec
        if spec.sample_rate and abs(sample_rate / spec.sample_rate - 1) > 1e-3:
            raise SscsrError(
                f"the model is for {spec.sample_rate:g} samples a second and the stream has {sample_rate:g}: "
                "resample the stream, or turn detection on, which does"
            )
        if spec.center_freq and center_freq and spec.center_freq != center_freq:
            raise SscsrError(
                f"the model is for a receiver at {spec.center_freq:.0f} Hz, not {center_freq:.0f}: "
                "retune, or turn detection on, which corrects for it"
            )
        self.model = model
        self._window = spec.window
        windows = max(1, round(interval * sample_rate / spec.window))
        self._group = min(GROUP, windows)
        self._longest = windows // self._group * self._group
        self.rest = np.empty(0, np.complex64)
        self._classes = len(model.classes)
        self._rows = np.empty((0, self._classes + model.metadata.calibration.bank.shape[-1]), np.float32)
        self._sum = np.zeros(self._rows.shape[1])
        self._count = self._best = 0
        self.undecided = 0

    def push(self, samples: np.ndarray) -> list[Finding]:
        rows = [self._rows]
        if len(self.rest):
            missing = self._window - len(self.rest)
            self.rest, samples = np.concatenate([self.rest, samples[:missing]]), samples[missing:]
            if len(self.rest) < self._window:
                return []
            rows.append(self.model.evidence(self.rest[None]))
        whole = len(samples) - len(samples) % self._window
        if whole:
            rows.append(self.model.evidence(samples[:whole].reshape(-1, self._window)))
        self.rest = samples[whole:].copy()
        pending = np.concatenate(rows)
        ready = len(pending) - len(pending) % self._group
        self._rows = pending[ready:]
        if self._longest == 1:
            return self._each(pending)
        return self._pool(pending[:ready].reshape(-1, self._group, pending.shape[1]))

    def finish(self) -> list[Finding]:
        findings = self._pool(self._rows[None]) if len(self._rows) else []
        return findings + self._close()

    def _each(self, rows: np.ndarray) -> list[Finding]:
        good = np.flatnonzero(np.isfinite(rows[:, -1]))
        verdicts = self.model.decide(rows[good], np.ones(len(good)))
        starts = (self.undecided + good * self._window).tolist()
        self.undecided += len(rows) * self._window
        return [Finding(verdict, at, at + self._window) for verdict, at in zip(verdicts, starts, strict=True)]

    def _pool(self, groups: np.ndarray) -> list[Finding]:
        findings = []
        sums, size = groups.sum(1, dtype=np.float64), groups.shape[1]
        bests, good = sums[:, : self._classes].argmax(1).tolist(), np.isfinite(sums[:, -1]).tolist()
        for index, best in enumerate(bests):
            if not good[index]:
                findings += self._close() + self._each(groups[index])
                continue
            if not self._count or sums[index, best] - sums[index, self._best] > CLEAR_CHANGE * size:
                findings += self._close()
                self._best = best
            self._sum += sums[index]
            self._count += size
            if self._count >= self._longest:
                findings += self._close()
        return findings

    def _close(self) -> list[Finding]:
        if not self._count:
            return []
        (verdict,) = self.model.decide(self._sum[None], np.array([self._count]))
        start, self.undecided = self.undecided, self.undecided + self._count * self._window
        self._sum[:], self._count = 0, 0
        return [Finding(verdict, start, self.undecided)]
