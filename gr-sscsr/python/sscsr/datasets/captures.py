"""The examples in one recording, cut by the same front end that classifies."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from sscsr.datasets.examples import Examples
from sscsr.detect.track import Box
from sscsr.extract.condition import Conditioned, condition, need
from sscsr.extract.signals import Need, Signal, SignalFinder
from sscsr.history import KEPT
from sscsr.io.recordings import Recording
from sscsr.io.recordings.recording import Annotation, Segment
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
    segment: Segment

    @property
    def place(self) -> Annotation:
        """In the file's samples, and in Hz."""
        box, centre, rate = self.signal.box, self.segment.center_freq or 0, self.segment.sample_rate
        return Annotation(
            "", self.origin + box.start, self.origin + box.end, centre + box.low * rate, centre + box.high * rate
        )

    def conditioned(self, spec: InputSpec, most: int | None = None) -> Conditioned:
        spec.check_stream(self.segment.sample_rate)
        return condition(self.signal, spec, self.segment.sample_rate, self.segment.center_freq, most)


class Part(NamedTuple):
    found: Found
    owner: Annotation | str | None
    """What gives it a label, if anything does."""

    @property
    def label(self) -> str | None:
        return _label(self.owner)


def _label(owner: Annotation | str | None) -> str | None:
    return owner.label if isinstance(owner, Annotation) else owner


def _find_signals(recording: Recording, specs: tuple[InputSpec, ...] = ()) -> Iterator[Found]:
    """Each with the samples that any of `specs` needs. That is all of its time, as an annotation may lie anywhere."""
    origin = 0
    for segment in recording.segments:

        def wanted(box: Box, rate: float = segment.sample_rate) -> Need | None:
            return Need(max(need(box, spec, rate).span for spec in specs), KEPT) if specs else None

        finder = SignalFinder(segment.sample_rate, min(segment.sample_rate, KEPT / 2), wanted)
        for chunk in segment.chunks():
            yield from (Found(signal, origin, segment) for signal in finder.push(chunk))
        yield from (Found(signal, origin, segment) for signal in finder.finish())
        origin += segment.length


def _lies_in(place: Annotation, note: Annotation) -> bool:
    """Whether they share half of the shorter's time, and half of the narrower's band."""
    in_time = 2 * (min(place.end, note.end) - max(place.start, note.start)) > min(
        place.end - place.start, note.end - note.start
    )
    return in_time and 2 * (min(place.high, note.high) - max(place.low, note.low)) >= min(
        place.high - place.low, note.high - note.low
    )


def _may_be_main(recording: Recording, found: Found) -> bool:
    return recording.subject is None or _lies_in(found.place, recording.subject)


def _main(recording: Recording, signals: Iterable[Found]) -> Found | None:
    def energy(found: Found) -> float:
        return found.signal.box.power * (found.place.end - found.place.start) / found.segment.sample_rate

    return max((found for found in signals if _may_be_main(recording, found)), key=energy, default=None)


def main_signal(recording: Recording) -> Found | None:
    """What the capture was made for: the one that its recorder marked, or else the one with the most energy."""
    return _main(recording, _find_signals(recording))


class _Notes:
    """A recording's annotations, ready to be matched with many signals."""

    def __init__(self, recording: Recording) -> None:
        self._notes = recording.annotations
        self._starts, self._ends = np.array([note[1:3] for note in self._notes], float).reshape(-1, 2).T

    def parts(self, found: Found) -> Iterator[Part]:
        """The parts of the signal that lie in annotations."""
        place, (box, excerpt) = found.place, found.signal
        for index in np.flatnonzero((self._starts < place.end) & (self._ends > place.start)):
            if _lies_in(place, note := self._notes[index]):
                part = box._replace(
                    start=max(box.start, note.start - found.origin), end=min(box.end, note.end - found.origin)
                )
                yield Part(found._replace(signal=Signal(part, excerpt)), note)


def capture_parts(recording: Recording, label: str | None, *specs: InputSpec) -> Iterator[Part]:
    """The signals worth learning from. `label` goes to those in the main signal's band, not to neighbours."""
    signals: Iterable[Found] = _find_signals(recording, specs)
    if recording.length <= KEPT:
        signals = list(signals)  # they fit in memory, so one pass is enough
        main = _main(recording, signals)
    else:
        main = main_signal(recording)
    notes = _Notes(recording)
    for found in signals:
        if annotated := list(notes.parts(found)):
            yield from annotated
        elif main and found.signal.box.power * RIVAL_RATIO >= main.signal.box.power:
            in_band = found.place.low < main.place.high and main.place.low < found.place.high
            yield Part(found, label if in_band and _may_be_main(recording, found) else None)
        elif found.signal.box.snr >= CLEAR_SNR:
            yield Part(found, None)


def capture_examples(recording: Recording, label: str | None, spec: InputSpec, testing: bool) -> Iterator[Examples]:
    """A label or an annotation with no signal in it gives examples without windows."""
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

    for each, owner in capture_parts(recording, label, spec):
        found[owner].append(each.conditioned(spec, most).windows)
        held += len(found[owner][-1])
        missing -= {owner}
        if held >= FLUSH_WINDOWS and not testing:
            yield from flush()
            held = 0
    found.update({owner: [] for owner in sorted(missing)})
    yield from flush()
