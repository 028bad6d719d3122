"""The two ways to turn a stream at one tuning into verdicts: find its signals, or take every window."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from sscsr.errors import SscsrError
from sscsr.extract.condition import condition
from sscsr.frontend.finder import Finder
from sscsr.frontend.signal import Signal
from sscsr.infer.decide import Verdict, log_probabilities
from sscsr.infer.model import Model

GROUP = 16
"""Without detection, windows are judged in groups of this many, and a record ends where the class changes."""
CLEAR_CHANGE = 2.0
"""The mean log-odds by which a group must prefer another class to count as a change."""


class Finding(NamedTuple):
    """Positions count from the stage's first sample. Frequencies are in cycles a sample."""

    verdict: Verdict
    start: int
    end: int
    centre: float | None = None
    width: float | None = None
    snr: float | None = None


class Detecting:
    def __init__(self, model: Model, sample_rate: float, center_freq: float | None, interval: float) -> None:
        model.spec.check_stream(sample_rate)
        self.model = model
        self._tuning = sample_rate, center_freq
        self._finder = Finder(sample_rate, max(interval, model.spec.window / sample_rate))

    @property
    def undecided(self) -> int:
        return self._finder.undecided

    def push(self, samples: np.ndarray) -> list[Finding]:
        return self._judge(self._finder.push(samples))

    def finish(self) -> list[Finding]:
        return self._judge(self._finder.finish())

    def _judge(self, signals: Iterable[Signal]) -> list[Finding]:
        findings = []
        for signal in signals:
            windows, centre, width = condition(signal, self.model.spec, *self._tuning)
            findings.append(Finding(self.model.judge(windows), signal.start, signal.end, centre, width, signal.snr))
        return findings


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
        # A row is one window's log-probabilities and then its embedding.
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
            rows.append(self._infer(self.rest))
        whole = len(samples) - len(samples) % self._window
        if whole:
            rows.append(self._infer(samples[:whole]))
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

    def _infer(self, samples: np.ndarray) -> np.ndarray:
        probabilities, embeddings = self.model.run(samples.reshape(-1, self._window))
        return np.concatenate([log_probabilities(probabilities), embeddings], axis=1)

    def _each(self, rows: np.ndarray) -> list[Finding]:
        good = np.flatnonzero(np.isfinite(rows[:, -1]))
        verdicts = self.model.decide(rows[good, : self._classes], rows[good, self._classes :], 1)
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
        mean = (self._sum / self._count).astype(np.float32)[None]
        (verdict,) = self.model.decide(mean[:, : self._classes], mean[:, self._classes :], self._count)
        start, self.undecided = self.undecided, self.undecided + self._count * self._window
        self._sum[:], self._count = 0, 0
        return [Finding(verdict, start, self.undecided)]
