"""The examples in one recording, cut by the same front end that classifies."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sscsr.datasets.examples import Examples
from sscsr.frontend.condition import condition
from sscsr.frontend.finder import Finder, Signal
from sscsr.recordings import Recording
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


def annotated_parts(
    recording: Recording, signal: Signal, origin: int, centre: float | None
) -> Iterator[tuple[str, Signal]]:
    """The parts of the signal that lie in annotations."""
    assert recording.sample_rate
    low, high = ((centre or 0) + edge * recording.sample_rate for edge in (signal.low, signal.high))
    for note in recording.annotations:
        start, end = max(signal.start, note.start - origin), min(signal.end, note.end - origin)
        shorter = min(signal.end - signal.start, note.end - note.start)
        if (
            end - start > shorter / 2
            and min(high, note.high) - max(low, note.low) >= min(high - low, note.high - note.low) / 2
        ):
            yield note.label, replace(signal, start=start, end=end)


def capture_examples(recording: Recording, label: str | None, spec: InputSpec, testing: bool) -> Iterator[Examples]:
    """`label` goes to signals in the main signal's band; neighbours become unlabelled examples."""
    assert recording.sample_rate
    main = main_signal(recording)
    if main is None:
        return
    found: dict[tuple[str | None, bool], list[np.ndarray]] = defaultdict(list)
    held = 0
    for signal, origin, centre in find_signals(recording):
        annotated = list(annotated_parts(recording, signal, origin, centre))
        parts: list[tuple[str | None, Signal]] = [*annotated]
        if not parts and stands_out(signal, main):
            own = _strong(signal, main) and signal.low < main.high and main.low < signal.high
            parts = [(label if own else None, signal)]
        for name, part in parts:
            windows = condition(
                part, spec, recording.sample_rate, centre, None if testing else TRAINING_WINDOWS
            ).windows
            found[name, not annotated].append(windows)
            held += len(windows)
        if held >= FLUSH_WINDOWS and not testing:
            yield from _flush(found, recording)
            held = 0
    yield from _flush(found, recording)


def _flush(found: dict[tuple[str | None, bool], list[np.ndarray]], recording: Recording) -> Iterator[Examples]:
    for (label, one_capture), transmissions in found.items():
        counts = np.array([len(windows) for windows in transmissions])
        yield Examples(np.concatenate(transmissions), counts, label, str(recording.path), one_capture=one_capture)
    found.clear()
