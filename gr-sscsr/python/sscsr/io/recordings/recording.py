"""What every file format is read into."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sscsr.errors import SscsrError

CHUNK = 1 << 18
MAX_HZ = 1e12
FLOAT_32 = np.dtype("<f4")
PACKED_24 = np.dtype("V3")
"""A little-endian signed integer of three bytes, for which NumPy has no type."""


@dataclass(frozen=True)
class Hints:
    """What the user says about a file. It overrides the file's own word."""

    datatype: str | None = None
    sample_rate: float | None = None
    center_freq: float | None = None
    channel: int | None = None


class Segment(NamedTuple):
    """Consecutive samples at one rate and one tuning."""

    length: int
    chunks: Callable[[], Iterator[np.ndarray]]
    """Gives the samples as complex64."""
    center_freq: float | None
    time: float | None
    """Of the first sample, Unix seconds."""
    sample_rate: float
    after_gap: bool = False
    """Samples are missing between the segment before and this one."""
    spans: tuple[tuple[int, int], ...] = ()
    """The offset and the size, in bytes, of each stretch of the file that holds its samples."""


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
    """Hz, of the first segment. A later one may have another."""
    segments: list[Segment]
    annotations: tuple[Annotation, ...] = ()
    component: np.dtype = FLOAT_32
    """The type that I and Q are each read as."""
    data_file: Path | None = None
    """Set where the samples lie unpacked in a file, which SigMF metadata can then point at."""
    sidecar: Path | None = None
    """The SigMF metadata that speaks for `path`, where that is not itself a SigMF file."""
    overridden: bool = False
    """The type, rate or centre in use is not one that the file's header or metadata states."""
    subject: Annotation | None = None
    """The place of the transmission that it was made for, where it says so."""

    @property
    def length(self) -> int:
        return sum(segment.length for segment in self.segments)

    @property
    def has_one_rate(self) -> bool:
        return all(segment.sample_rate == self.sample_rate for segment in self.segments)

    def seconds_at(self, position: float) -> float:
        """Of the recorded samples before a position. Gaps do not count."""
        ends = np.cumsum(
            [(0, 0), *((segment.length, segment.length / segment.sample_rate) for segment in self.segments)], 0
        )
        return float(np.interp(position, *ends.T))

    @property
    def reading(self) -> str:
        """The type, rate and centre in use, as in "cu8 at 250 kS/s, centre 433.92 MHz"."""
        rates = _range_text({segment.sample_rate for segment in self.segments}, "S/s")
        centres = {segment.center_freq for segment in self.segments if segment.center_freq}
        centre = f"centre {_range_text(centres, 'Hz')}" if centres else "centre unknown, so frequencies are offsets"
        return f"{type_name(self.component)} at {rates}, {centre}"


def si_text(value: float, unit: str) -> str:
    scale, prefix = (1e6, "M") if abs(value) >= 1e6 else (1e3, "k") if abs(value) >= 1e3 else (1, "")
    return f"{value / scale:.10g} {prefix}{unit}"


def _range_text(values: set[float], unit: str) -> str:
    return " to ".join(si_text(value, unit) for value in sorted({min(values), max(values)}))


def type_name(component: np.dtype) -> str:
    """As `--datatype` takes it."""
    kind = component.kind if component.kind in "uf" else "s"
    return f"c{kind}{8 * component.itemsize}{'_be' if component.str[0] == '>' else ''}"


def check_hz(name: str, value: object, least: float = -MAX_HZ) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float | np.number) or not least <= value <= MAX_HZ:
        raise SscsrError(f"the {name} must be a number of Hz from {least:g} to {MAX_HZ:g}, not {value!r}")
    return float(value)


def to_complex(values: np.ndarray) -> np.ndarray:
    """I and Q in turn, as complex64 of full scale 1."""
    if values.dtype == PACKED_24:
        widened = np.zeros((values.size, 4), np.uint8)
        widened[:, 1:] = np.frombuffer(values.tobytes(), np.uint8).reshape(-1, 3)
        values = widened.view("<i4")
    samples = values.astype(np.float32, copy=False)
    if values.dtype.kind != "f":
        half = 2.0 ** (8 * values.dtype.itemsize - 1)
        if values.dtype.kind == "u":
            samples -= np.float32(half - 0.5)
        samples *= np.float32(1 / half)
    return np.ascontiguousarray(samples).reshape(-1).view(np.complex64)
