"""What every file format is read into."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from sscsr.errors import SscsrError

CHUNK = 1 << 17
MAX_HZ = 1e12


@dataclass(frozen=True)
class Hints:
    """What the user says about a file. It overrides the file's own word."""

    datatype: str | None = None
    sample_rate: float | None = None
    center_freq: float | None = None
    channel: int | None = None


class Segment(NamedTuple):
    """A run of samples at one tuning."""

    length: int
    chunks: Callable[[], Iterator[np.ndarray]]
    """Gives the samples as complex64."""
    center_freq: float | None = None
    time: float | None = None
    """Of the first sample, Unix seconds."""


class Annotation(NamedTuple):
    label: str
    start: int
    end: int
    low: float = -math.inf
    high: float = math.inf
    """Hz, on the air where the centre is known."""


@dataclass(frozen=True)
class Recording:
    path: Path
    sample_rate: float
    """Hz. A reader gives 0 if the file does not say, and `open_recording` then looks elsewhere."""
    segments: list[Segment]
    annotations: tuple[Annotation, ...] = ()
    layout: "Layout | None" = None
    """Set where the file is one plain run of samples, which SigMF metadata can then point at."""

    @property
    def length(self) -> int:
        return sum(segment.length for segment in self.segments)


def check_hz(name: str, value: object, least: float = -MAX_HZ) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float | np.number) or not least <= value <= MAX_HZ:
        raise SscsrError(f"the {name} must be a number of Hz from {least:g} to {MAX_HZ:g}, not {value!r}")
    return float(value)


def to_complex(values: np.ndarray) -> np.ndarray:
    """I and Q in turn, as complex64 of full scale 1."""
    samples = values.astype(np.float32, copy=False)
    if values.dtype.kind != "f":
        half = 2.0 ** (8 * values.dtype.itemsize - 1)
        if values.dtype.kind == "u":
            samples -= np.float32(half - 0.5)
        samples *= np.float32(1 / half)
    return np.ascontiguousarray(samples).reshape(-1).view(np.complex64)


@dataclass(frozen=True)
class Layout:
    """Interleaved samples at a place in a file."""

    component: np.dtype
    offset: int
    size: int
    """Both in bytes."""
    channels: int = 1
    channel: int = 0

    @property
    def stride(self) -> int:
        return 2 * self.component.itemsize * self.channels

    def segment(
        self, opener: Callable[[], IO[bytes]], center_freq: float | None = None, time: float | None = None
    ) -> Segment:
        count = self.size // self.stride

        def chunks() -> Iterator[np.ndarray]:
            with opener() as file:
                file.seek(self.offset)
                for start in range(0, count, CHUNK):
                    size = min(CHUNK, count - start) * self.stride
                    data = file.read(size)
                    if len(data) < size:
                        raise SscsrError("the file ends before its samples do")
                    yield to_complex(np.frombuffer(data, self.component).reshape(-1, self.channels, 2)[:, self.channel])

        return Segment(count, chunks, center_freq, time)
