"""What a format's reader finds in a file, and how that is joined into segments."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from sscsr.errors import SscsrError
from sscsr.io.recordings.recording import CHUNK, Annotation, Segment, to_complex

log = logging.getLogger(__name__)

STAMP_SECONDS = 1e-3
"""Most recorders round their time stamps to this, so a smaller jump is no gap."""

Opener = Callable[[], AbstractContextManager[IO[bytes]]]
Span = tuple[int, int]


class Run(NamedTuple):
    """One stretch of samples, with what the file says about it. None is for what it does not say."""

    offset: int
    size: int
    """Both in bytes."""
    sample_rate: float | None = None
    center_freq: float | None = None
    time: float | None = None
    """Of the first sample, in seconds."""
    stream_index: int | None = None
    """Of the first sample, counting those that the recorder dropped."""


@dataclass(frozen=True)
class Contents:
    source: Path | Opener
    """The file that the runs lie in, or a way to open one that is packed."""
    component: np.dtype | None
    runs: list[Run]
    channels: int = 1
    annotations: tuple[Annotation, ...] = ()
    is_sigmf: bool = False
    """Its annotations are in offsets where it gives no centre, so the name must not supply one."""
    subject: Annotation | None = None


class SampleReader:
    """Reads interleaved samples. Segments that are read in order share one pass through the file."""

    def __init__(self, contents: Contents, component: np.dtype, channel: int) -> None:
        source = contents.source
        self._open: Opener = partial(source.open, "rb") if isinstance(source, Path) else source  # type: ignore[assignment]
        self._component, self._channels, self._channel = component, contents.channels, channel
        self._idle: list[tuple[IO[bytes], ExitStack]] = []
        self._costly_to_seek = not isinstance(source, Path)
        self.stride = 2 * component.itemsize * contents.channels
        """Bytes from one sample to the next."""

    def __del__(self) -> None:
        for _, closer in self._idle:
            closer.close()

    def chunks(self, spans: Iterable[Span], more_follow: bool) -> Iterator[np.ndarray]:
        with ExitStack() as stack:
            if self._idle:
                file, closer = self._idle.pop()
                stack.push(closer)
            else:
                file = stack.enter_context(self._open())
            for data in _blocks(file, spans, CHUNK * self.stride):
                yield to_complex(np.frombuffer(data, self._component).reshape(-1, self._channels, 2)[:, self._channel])
            if more_follow and self._costly_to_seek:  # a compressed file is unpacked from its start at each opening
                self._idle.append((file, stack.pop_all()))


def _blocks(file: IO[bytes], spans: Iterable[Span], block_bytes: int) -> Iterator[bytes]:
    """The bytes of the spans, in blocks of one size however short the spans are."""
    pieces, room = [], block_bytes
    for offset, size in spans:
        file.seek(offset)
        while size:
            wanted = min(size, room)
            pieces.append(file.read(wanted))
            if len(pieces[-1]) < wanted:
                raise SscsrError("the file ends before its samples do")
            size, room = size - wanted, room - wanted
            if not room:
                yield b"".join(pieces)
                pieces, room = [], block_bytes
    if pieces:
        yield b"".join(pieces)


def _stamp_error(runs: list[Run], seconds: np.ndarray) -> float:
    """How far apart two time stamps may be through rounding alone. `seconds` is the length of each run."""
    stamps = np.array([run.time for run in runs], float)
    origins = (stamps - (np.cumsum(seconds) - seconds))[~np.isnan(stamps)]
    whole_seconds = len(origins) and not np.nansum(stamps % 1)
    return 1.0 if whole_seconds and np.ptp(origins) < 1 else STAMP_SECONDS


def _follow_on(before: Run, run: Run, stride: int, stamp_error: float) -> tuple[float | None, bool]:
    """The time of `run`, and whether samples are missing between the two."""
    count, dropped = before.size // stride, None
    if before.stream_index is not None and run.stream_index is not None:
        dropped = run.stream_index - before.stream_index - count
        stamp_error = 1.0  # the count is exact, whereas a computer's clock jitters
    if before.time is None or not before.sample_rate:
        return run.time, bool(dropped)
    due = before.time + (count + (dropped or 0)) / before.sample_rate
    if run.time is not None:
        return run.time, bool(dropped) or abs(run.time - due) > stamp_error
    retuned = (run.sample_rate, run.center_freq) != (before.sample_rate, before.center_freq)
    countable = not retuned if dropped is None else dropped >= 0
    return due if countable else None, bool(dropped)


def join_runs(path: Path, runs: list[Run], reader: SampleReader) -> list[Segment]:
    """A new segment begins at each gap, change of rate or centre, and correction of the clock."""
    stride = reader.stride
    if any(run.size % stride for run in runs):
        log.warning("%s: it is cut off in the middle of a sample; reading the whole ones", path)
    runs = [run._replace(size=run.size - run.size % stride) for run in runs if run.size >= stride]
    seconds = np.array([run.size // stride / (run.sample_rate or 1) for run in runs])
    stamp_error = _stamp_error(runs, seconds)
    groups: list[tuple[bool, list[Run]]] = []
    elapsed = 0.0
    for run, duration in zip(runs, seconds, strict=True):
        gap = joins = False
        if groups:
            first, before = groups[-1][1][0], groups[-1][1][-1]
            time, gap = _follow_on(before, run, stride, stamp_error)
            run = run._replace(time=time)
            if time is None or first.time is None:
                on_time = time == first.time
            else:
                on_time = abs(time - first.time - elapsed) <= STAMP_SECONDS
            joins = on_time and not gap and (run.sample_rate, run.center_freq) == (first.sample_rate, first.center_freq)
        if not joins:
            groups.append((gap, []))
            elapsed = 0.0
        groups[-1][1].append(run)
        elapsed += duration
    return [_segment(members, gap, reader, members is not groups[-1][1]) for gap, members in groups]


def _segment(runs: list[Run], after_gap: bool, reader: SampleReader, more_follow: bool) -> Segment:
    first, spans = runs[0], tuple((run.offset, run.size) for run in runs)
    length = sum(run.size for run in runs) // reader.stride
    chunks = partial(reader.chunks, spans, more_follow)
    return Segment(length, chunks, first.center_freq, first.time, first.sample_rate or 0, after_gap, spans)
