"""Samples in, label records out. The blocks and the commands are all thin layers over this."""

import math
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from sscsr.detect import DEFAULT_SENSITIVITY
from sscsr.errors import SscsrError
from sscsr.infer.model import Model
from sscsr.io.recordings import Recording, blaming
from sscsr.io.recordings.recording import check_hz
from sscsr.record import Record
from sscsr.spec import check_name
from sscsr.stages import Finding
from sscsr.stages.detecting import Detecting
from sscsr.stages.namer import Namer
from sscsr.stages.windowing import Windowing

CLOCKS_KEPT = 256


class StreamClassifier:
    """The records do not depend on how the stream is cut into calls of `push`."""

    def __init__(
        self,
        model: Model,
        sample_rate: float,
        center_freq: float | None = None,
        detect: bool = True,
        interval: float = 1.0,
        source: str = "",
        sensitivity: float = DEFAULT_SENSITIVITY,
    ) -> None:
        """Rates are in Hz.

        `interval`: seconds between the records of a signal that goes on; 0 for each window.
        `sensitivity`: from 0, for only what is surely a signal, to 1, for all that may be one.
        """
        check_name(source, "the source name")
        self.source = source
        self.position = 0
        self.seq = 0
        self._clocks: deque[tuple[int, float | None, float]] = deque(maxlen=CLOCKS_KEPT)
        self._namer = Namer()
        self._settings: dict[str, Any] = {}
        self._stage: Detecting | Windowing | None = None
        self.change(
            model=model,
            sample_rate=sample_rate,
            center_freq=center_freq,
            detect=detect,
            interval=interval,
            sensitivity=sensitivity,
        )

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self._settings)

    @property
    def model(self) -> Model:
        return self._settings["model"]

    @property
    def undecided(self) -> int:
        """No later record starts before this position."""
        return self._origin + self._stage.undecided if self._stage else self.position

    def push(self, samples: np.ndarray, more_waiting: bool = False) -> list[Record]:
        """With `more_waiting`, a record may be left for a later call, while a second core works on it."""
        if not np.iscomplexobj(samples) or np.ndim(samples) != 1:
            raise SscsrError("samples must be one row of complex numbers; for I and Q in turn, use .view(np.complex64)")
        if self._stage is None:
            self._stage, self._origin = self._new_stage(**self._settings), self.position
        self.position += len(samples)
        samples = np.ascontiguousarray(samples, np.complex64)
        findings = (
            self._stage.push(samples, more_waiting) if isinstance(self._stage, Detecting) else self._stage.push(samples)
        )
        return [self._record(finding) for finding in findings]

    def finish(self) -> list[Record]:
        """The records still open. Samples pushed after this start afresh, at the next position."""
        stage, self._stage = self._stage, None
        return [self._record(finding) for finding in stage.finish()] if stage else []

    def skip(self, count: int) -> list[Record]:
        """Pass over samples, keeping positions and times true."""
        records = self.finish()
        self.position += count
        return records

    def change(self, **changes: Any) -> list[Record]:
        """Set any of the constructor's arguments but `source`, from the next sample. A bad value changes nothing."""
        settings = self._settings | changes
        settings["sample_rate"] = check_hz("sample rate", settings["sample_rate"], 1)
        settings["center_freq"] = check_hz("centre frequency", settings["center_freq"] or 0) or None
        if not (isinstance(settings["interval"], int | float) and 0 <= settings["interval"] <= 86400):
            raise SscsrError(f"the interval must be 0 to 86400 seconds, not {settings['interval']!r}")
        if not (isinstance(settings["sensitivity"], int | float) and 0 <= settings["sensitivity"] <= 1):
            raise SscsrError(f"the sensitivity must be from 0 to 1, not {settings['sensitivity']!r}")
        if settings == self._settings:
            return []
        if settings["detect"]:
            settings["model"].spec.check_stream(settings["sample_rate"])
        else:
            self._new_stage(**settings)
        same_stream = all(settings[name] == self._settings.get(name) for name in ("sample_rate", "center_freq"))
        if isinstance(self._stage, Detecting) and settings | {"model": self.model} == self._settings:
            self._stage.model, self._settings = settings["model"], settings  # signals under way stay whole
            return []
        rest = self._stage.rest if isinstance(self._stage, Windowing) and same_stream else np.empty(0)
        records = self.finish()
        now = self._time(self.position)
        self._settings = settings
        self.set_time(now)
        self.position -= len(rest)
        return records + self.push(rest) if len(rest) else records

    def seek(self, position: int) -> None:
        """Say where the next sample is, as when a stream starts again."""
        if position != self.position:
            self._stage, self.position = None, position
            self._clocks.clear()

    def release(self) -> None:
        """End the threads and the process that it has started. They start again when they are needed."""
        self._namer.release()
        self.model.release_threads()

    def set_time(self, seconds: float | None) -> None:
        """Of the next sample."""
        self._clocks.append((self.position, seconds, self._settings["sample_rate"]))

    def _new_stage(
        self,
        model: Model,
        sample_rate: float,
        center_freq: float | None,
        detect: bool,
        interval: float,
        sensitivity: float,
    ) -> Detecting | Windowing:
        if detect:
            return Detecting(model, sample_rate, center_freq, interval, sensitivity, self._namer)
        return Windowing(model, sample_rate, center_freq, interval)

    def _time(self, position: int) -> float | None:
        for start, seconds, sample_rate in reversed(self._clocks):
            if start <= position:
                return None if seconds is None else seconds + (position - start) / sample_rate
        return None

    def _record(self, finding: Finding) -> Record:
        verdict, start = finding.verdict, self._origin + finding.start
        record: Record = {
            "label": verdict.label,
            "confidence": verdict.confidence,
            "scores": verdict.scores,
            "start": start,
            "length": finding.end - finding.start,
        }
        if (time := self._time(start)) is not None:
            record["time"] = time
        if finding.centre is not None and finding.width is not None:
            sample_rate = self._settings["sample_rate"]
            offset = ((finding.centre + 0.5) % 1 - 0.5) * sample_rate
            record["frequency"] = round((self._settings["center_freq"] or 0) + offset, 1)
            record["bandwidth"] = round(min(finding.width, 1.0) * sample_rate, 1)
        if finding.snr:
            record["snr_db"] = round(10 * math.log10(finding.snr), 1)
        record["seq"] = self.seq
        self.seq += 1
        if self.source:
            record["source"] = self.source
        return record


def _read_ahead(chunks: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
    """The next chunk is read and decoded on another core while this one is classified."""
    with ThreadPoolExecutor(1, "sscsr reader") as reader:
        coming = reader.submit(next, chunks, None)
        while (chunk := coming.result()) is not None:
            coming = reader.submit(next, chunks, None)
            yield chunk


def classify_recording(recording: Recording, model: Model, **options: Any) -> Iterator[Record]:
    """`options` are those of `StreamClassifier`."""
    with blaming(recording.path):
        if recording.length < model.spec.window:
            raise SscsrError(f"it is too short: {recording.length} samples, and a window is {model.spec.window}")
        classifier = StreamClassifier(model, recording.sample_rate, recording.segments[0].center_freq, **options)
        usable = False
        for segment in recording.segments:
            if segment.after_gap:
                yield from classifier.finish()
            yield from classifier.change(sample_rate=segment.sample_rate, center_freq=segment.center_freq)
            classifier.set_time(segment.time)
            # Detection holds Python's lock so often that a reading thread would only slow it down.
            for chunk in segment.chunks() if classifier.settings["detect"] else _read_ahead(segment.chunks()):
                usable = usable or bool((np.isfinite(chunk) & (chunk != chunk[0])).any())
                yield from classifier.push(chunk, more_waiting=True)
        if not usable:
            raise SscsrError("its samples are all zero, constant or not numbers")
        yield from classifier.finish()
