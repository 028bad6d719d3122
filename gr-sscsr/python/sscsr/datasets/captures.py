"""The examples in one recording, cut by the same front end that classifies."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from sscsr.datasets.examples import Examples
from sscsr.detect.detector import KEPT
from sscsr.detect.track import Box
from sscsr.extract.condition import condition, need
from sscsr.extract.signals import Need, Signal, SignalFinder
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


def _find_signals(recording: Recording, wanted: Callable[[Box], Need | None]) -> Iterator[Found]:
    origin = 0
    for segment in recording.segments:
        # Each box is short enough to own all its samples, as an annotation may lie anywhere in it.
        finder = SignalFinder(recording.sample_rate, min(recording.sample_rate, KEPT / 2), wanted)
        for chunk in segment.chunks():
            yield from (Found(signal, origin, segment.center_freq) for signal in finder.push(chunk))
        yield from (Found(signal, origin, segment.center_freq) for signal in finder.finish())
        origin += segment.length


def _main(found: Iterable[Found]) -> Box | None:
    return max((each.signal.box for each in found), key=lambda box: box.power * (box.end - box.start), default=None)


def main_signal(recording: Recording) -> Box | None:
    """The one with the most energy: what the capture was made for."""
    return _main(_find_signals(recording, lambda box: None))


class _Notes:
    """A recording's annotations, ready to be matched with many signals."""

    def __init__(self, recording: Recording) -> None:
        self._notes, self._rate = recording.annotations, recording.sample_rate
        self._starts, self._ends = np.array([note[1:3] for note in self._notes], float).reshape(-1, 2).T

    def parts(self, found: Found) -> Iterator[Part]:
        """The parts of the signal that lie in annotations."""
        (box, excerpt), origin, centre = found
        low, high = ((centre or 0) + edge * self._rate for edge in (box.low, box.high))
        for index in np.flatnonzero((self._starts < origin + box.end) & (self._ends > origin + box.start)):
            note = self._notes[index]
            start, end = max(box.start, note.start - origin), min(box.end, note.end - origin)
            in_time = 2 * (end - start) > min(box.end - box.start, note.end - note.start)
            in_band = 2 * (min(high, note.high) - max(low, note.low)) >= min(high - low, note.high - note.low)
            if in_time and in_band:
                yield Part(found._replace(signal=Signal(box._replace(start=start, end=end), excerpt)), note)


def capture_parts(recording: Recording, label: str | None, *specs: InputSpec) -> Iterator[Part]:
    """The signals worth learning from, with the samples that any of `specs` needs.

    `label` goes to those in the main signal's band, not to neighbours.
    """
    signals: Iterable[Found] = _find_signals(
        recording, lambda box: Need(max(need(box, spec, recording.sample_rate).span for spec in specs), KEPT)
    )
    if recording.length <= KEPT:
        signals = list(signals)  # they fit in memory, so one pass is enough
        main = _main(signals)
    else:
        main = main_signal(recording)
    if main is None:
        return
    notes = _Notes(recording)
    for found in signals:
        box = found.signal.box
        strong = box.power * RIVAL_RATIO >= main.power
        if annotated := list(notes.parts(found)):
            yield from annotated
        elif strong or box.snr >= CLEAR_SNR:
            yield Part(found, label if strong and box.low < main.high and main.low < box.high else None)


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

    for (signal, _, centre), owner in capture_parts(recording, label, spec):
        found[owner].append(condition(signal, spec, recording.sample_rate, centre, most).windows)
        held += len(found[owner][-1])
        missing -= {owner}
        if held >= FLUSH_WINDOWS and not testing:
            yield from flush()
            held = 0
    found.update({owner: [] for owner in sorted(missing)})
    yield from flush()
