"""The examples in one recording, cut by the same front end that classifies."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sscsr.datasets.examples import Examples
from sscsr.extract.condition import condition
from sscsr.frontend.finder import HISTORY, Finder
from sscsr.frontend.signal import Signal
from sscsr.io.recordings import Recording
from sscsr.io.recordings.recording import Annotation
from sscsr.spec import InputSpec

TRAINING_WINDOWS = 64
"""The most that one record's worth of signal gives."""
RIVAL_RATIO = 30
CLEAR_SNR = 100
"""A signal is used if it is this clear, or within that ratio of its capture's main signal in power."""
FLUSH_WINDOWS = 4096


class Found(NamedTuple):
    signal: Signal
    origin: int
    """The position in the file that the signal's own positions count from."""
    center_freq: float | None


class Part(NamedTuple):
    found: Found
    owner: Annotation | str | None
    """What gives it a label, if anything does."""

    @property
    def label(self) -> str | None:
        return _label(self.owner)


def _label(owner: Annotation | str | None) -> str | None:
    return owner.label if isinstance(owner, Annotation) else owner


def _find_signals(recording: Recording) -> Iterator[Found]:
    origin = 0
    for segment in recording.segments:
        finder = Finder(recording.sample_rate, interval=1.0)
        for chunk in segment.chunks():
            yield from (Found(signal, origin, segment.center_freq) for signal in finder.push(chunk))
        yield from (Found(signal, origin, segment.center_freq) for signal in finder.finish())
        origin += segment.length


def _power(signal: Signal) -> float:
    return (signal.snr or 1) * signal.noise * (signal.high - signal.low)


def _main(found: Iterable[Found]) -> Signal | None:
    signals = (each.signal for each in found)
    return max(signals, key=lambda signal: _power(signal) * (signal.end - signal.start), default=None)


def main_signal(recording: Recording) -> Signal | None:
    """The one with the most energy: what the capture was made for."""
    return _main(_find_signals(recording))


class _Notes:
    """A recording's annotations, ready to be matched with many signals."""

    def __init__(self, recording: Recording) -> None:
        self._notes, self._rate = recording.annotations, recording.sample_rate
        self._starts, self._ends = np.array([note[1:3] for note in self._notes], float).reshape(-1, 2).T

    def parts(self, found: Found) -> Iterator[Part]:
        """The parts of the signal that lie in annotations."""
        signal, origin, centre = found
        low, high = ((centre or 0) + edge * self._rate for edge in (signal.low, signal.high))
        for index in np.flatnonzero((self._starts < origin + signal.end) & (self._ends > origin + signal.start)):
            note = self._notes[index]
            start, end = max(signal.start, note.start - origin), min(signal.end, note.end - origin)
            in_time = 2 * (end - start) > min(signal.end - signal.start, note.end - note.start)
            in_band = 2 * (min(high, note.high) - max(low, note.low)) >= min(high - low, note.high - note.low)
            if in_time and in_band:
                yield Part(found._replace(signal=replace(signal, start=start, end=end)), note)


def capture_parts(recording: Recording, label: str | None) -> Iterator[Part]:
    """The signals worth learning from. `label` goes to those in the main signal's band, not to neighbours."""
    signals: Iterable[Found] = _find_signals(recording)
    if len(recording.segments) == 1 and recording.length <= HISTORY // 2:
        signals = list(signals)  # all their samples are still held, so one pass is enough
        main = _main(signals)
    else:
        main = main_signal(recording)
    if main is None:
        return
    notes = _Notes(recording)
    for found in signals:
        signal, strong = found.signal, _power(found.signal) * RIVAL_RATIO >= _power(main)
        if annotated := list(notes.parts(found)):
            yield from annotated
        elif strong or (signal.snr or 0) >= CLEAR_SNR:
            yield Part(found, label if strong and signal.low < main.high and main.low < signal.high else None)


def capture_examples(recording: Recording, label: str | None, spec: InputSpec, testing: bool) -> Iterator[Examples]:
    """A label or an annotation with no signal in it gives examples without windows."""
    spec.check_stream(recording.sample_rate)
    most = None if testing else TRAINING_WINDOWS
    found: dict[Annotation | str | None, list[np.ndarray]] = defaultdict(list)
    missing: set[Annotation | str] = {*recording.annotations} or {*filter(None, [label])}
    held = 0

    def flush() -> Iterator[Examples]:
        for owner, transmissions in found.items():
            windows = np.concatenate([np.empty((0, spec.window), np.complex64), *transmissions])
            counts = np.array([len(some) for some in transmissions], int)
            yield Examples(windows, counts, _label(owner), str(recording.path), one_capture=True)
        found.clear()

    for (signal, _, centre), owner in capture_parts(recording, label):
        found[owner].append(condition(signal, spec, recording.sample_rate, centre, most).windows)
        held += len(found[owner][-1])
        missing -= {owner}
        if held >= FLUSH_WINDOWS and not testing:
            yield from flush()
            held = 0
    found.update({owner: [] for owner in sorted(missing)})
    yield from flush()
