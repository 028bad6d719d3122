"""The examples in one recording, cut by the same front end that classifies."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sscsr.datasets.examples import Examples
from sscsr.frontend.condition import condition
from sscsr.frontend.finder import Finder, Signal
from sscsr.recordings import Recording
from sscsr.recordings.recording import Annotation
from sscsr.spec import InputSpec

TRAINING_WINDOWS = 64
"""The most that one record's worth of signal gives."""
RIVAL_RATIO = 30
CLEAR_SNR = 100
"""A signal is used if it is this clear, or within that ratio of its capture's main signal in power."""
FLUSH_WINDOWS = 4096


def find_signals(recording: Recording) -> Iterator[tuple[Signal, int, float | None]]:
    """Each signal, the position in the file that its own positions count from, and the centre in Hz."""
    assert recording.sample_rate
    origin = 0
    for segment in recording.segments:
        finder = Finder(recording.sample_rate, interval=1.0)
        for chunk in segment.chunks():
            yield from ((signal, origin, segment.center_freq) for signal in finder.push(chunk))
        yield from ((signal, origin, segment.center_freq) for signal in finder.finish())
        origin += segment.length


def _power(signal: Signal) -> float:
    return (signal.snr or 1) * signal.noise * (signal.high - signal.low)


def main_signal(recording: Recording) -> Signal | None:
    """The one with the most energy: what the capture was made for."""
    signals = (signal for signal, _, _ in find_signals(recording))
    return max(signals, key=lambda signal: _power(signal) * (signal.end - signal.start), default=None)


def _strong(signal: Signal, main: Signal) -> bool:
    return _power(signal) * RIVAL_RATIO >= _power(main)


def stands_out(signal: Signal, main: Signal) -> bool:
    return _strong(signal, main) or (signal.snr or 0) >= CLEAR_SNR


class Notes:
    """A recording's annotations, ready to be matched with many signals."""

    def __init__(self, recording: Recording) -> None:
        self._notes, self._rate = recording.annotations, recording.sample_rate or 1
        self._starts, self._ends = np.array([note[1:3] for note in self._notes], float).reshape(-1, 2).T

    def parts(self, signal: Signal, origin: int, centre: float | None) -> Iterator[tuple[Annotation, Signal]]:
        """The parts of the signal that lie in annotations."""
        low, high = ((centre or 0) + edge * self._rate for edge in (signal.low, signal.high))
        for index in np.flatnonzero((self._starts < origin + signal.end) & (self._ends > origin + signal.start)):
            note = self._notes[index]
            start, end = max(signal.start, note.start - origin), min(signal.end, note.end - origin)
            in_time = 2 * (end - start) > min(signal.end - signal.start, note.end - note.start)
            in_band = 2 * (min(high, note.high) - max(low, note.low)) >= min(high - low, note.high - note.low)
            if in_time and in_band:
                yield note, replace(signal, start=start, end=end)


def capture_examples(recording: Recording, label: str | None, spec: InputSpec, testing: bool) -> Iterator[Examples]:
    """`label` goes to signals in the main signal's band; neighbours become unlabelled examples.

    A label or an annotation with no signal in it gives examples without windows.
    """
    assert recording.sample_rate
    spec.check_stream(recording.sample_rate)
    main, notes = main_signal(recording), Notes(recording)
    found: dict[Annotation | str | None, list[np.ndarray]] = defaultdict(list)
    missing: set[Annotation | str] = {*recording.annotations} or {*filter(None, [label])}
    held = 0

    def flush() -> Iterator[Examples]:
        for owner, transmissions in found.items():
            windows = np.concatenate([np.empty((0, spec.window), np.complex64), *transmissions])
            counts = np.array([len(some) for some in transmissions], int)
            name = owner.label if isinstance(owner, Annotation) else owner
            yield Examples(windows, counts, name, str(recording.path), one_capture=True)
        found.clear()

    for signal, origin, centre in find_signals(recording):
        assert main
        parts: list[tuple[Annotation | str | None, Signal]] = [*notes.parts(signal, origin, centre)]
        if not parts and stands_out(signal, main):
            own = _strong(signal, main) and signal.low < main.high and main.low < signal.high
            parts = [(label if own else None, signal)]
        for owner, part in parts:
            most = None if testing else TRAINING_WINDOWS
            found[owner].append(condition(part, spec, recording.sample_rate, centre, most).windows)
            held += len(found[owner][-1])
            missing -= {owner}
        if held >= FLUSH_WINDOWS and not testing:
            yield from flush()
            held = 0
    found.update({owner: [] for owner in sorted(missing)})
    yield from flush()
