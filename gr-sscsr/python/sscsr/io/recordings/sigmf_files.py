"""SigMF pairs and archives."""

import json
import logging
import math
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timezone
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

import numpy as np
from dateutil.parser import isoparse

from sscsr.errors import SscsrError
from sscsr.io.recordings.recording import Annotation, Hints, Layout, Recording

log = logging.getLogger(__name__)

META, DATA = ".sigmf-meta", ".sigmf-data"
ARCHIVES = (".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip")
GENERATOR = "gr-sscsr classify"
"""Marks a model's own annotations, which are never taken as training labels."""
COMPLEX_TYPE = re.compile(r"c(?:[iu]8(?:_[lb]e)?|(?:f32|f64|[iu]16|[iu]32)_[lb]e)")
MAX_META_BYTES = 1 << 28


def sibling(path: Path, suffix: str) -> Path:
    """The file of the same stem with this suffix, in whichever letter case it has."""
    upper = path.with_suffix(suffix.upper())
    return upper if upper.exists() else path.with_suffix(suffix)


def read_metadata(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        return _parse_metadata(file, path.stat().st_size)


def _parse_metadata(file: IO[bytes], size: int) -> dict[str, Any]:
    if size > MAX_META_BYTES:
        raise SscsrError(f"its metadata is over the limit of {MAX_META_BYTES >> 20} MB")
    try:
        metadata = json.loads(file.read(size))
    except (ValueError, RecursionError) as error:
        raise SscsrError(f"its metadata is not valid UTF-8 JSON: {error}") from error
    if not isinstance(metadata, dict) or not isinstance(metadata.get("global"), dict):
        raise SscsrError('its metadata has no "global" object')
    return metadata


def _data_name(metadata: dict[str, Any], default: str) -> str:
    name = metadata["global"].get("core:dataset", default)
    if metadata["global"].get("core:metadata_only"):
        raise SscsrError("it is metadata only, with no samples")
    if PurePosixPath(name).name != name or "\\" in name:
        raise SscsrError(f"core:dataset must name a file in the same folder, not {name!r}")
    return name


def read_pair(path: Path, hints: Hints) -> Recording:
    metadata = read_metadata(sibling(path, META))
    data = path.with_name(_data_name(metadata, sibling(path, DATA).name))
    return _recording(path, metadata, partial(data.open, "rb"), data.stat().st_size, hints)


@contextmanager
def _archive(path: Path) -> Iterator[tuple[dict[str, int], Callable[[str], Any]]]:
    """The members' sizes, and a way to open one. Nothing is unpacked to disk."""
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as zipped:
            yield {member.filename: member.file_size for member in zipped.infolist()}, zipped.open
    else:
        with tarfile.open(path) as tarred:
            yield {member.name: member.size for member in tarred if member.isfile()}, tarred.extractfile


def read_archive(path: Path, hints: Hints) -> Recording:
    with _archive(path) as (sizes, open_member):
        names = [name for name in sizes if name.endswith(META) and not PurePosixPath(name).name.startswith("._")]
        if len(names) != 1:
            raise SscsrError(f"it holds {len(names)} recordings: unpack it and pass them separately")
        metadata = _parse_metadata(open_member(names[0]), sizes[names[0]])
    folder, slash, name = names[0].rpartition("/")
    data = folder + slash + _data_name(metadata, name.removesuffix(META) + DATA)

    @contextmanager
    def opener() -> Iterator[Any]:
        with _archive(path) as (_, open_member):
            yield open_member(data)

    return _recording(path, metadata, opener, sizes[data], hints)


def _whole(fields: dict[str, Any], key: str, default: int) -> int:
    value = fields.get(key, default)
    if not isinstance(value, int | float) or not 0 <= value < 2**63 or value != int(value):
        raise SscsrError(f"{key} must be a whole number, not {value!r}")
    return int(value)


def _unix_time(stamp: str | None) -> float | None:
    try:
        moment = isoparse(stamp) if stamp else None
    except ValueError as error:
        raise SscsrError(f"core:datetime {stamp!r} is not like 2024-01-31T12:00:00Z") from error
    return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp() if moment else None


def _recording(path: Path, metadata: dict[str, Any], opener: Callable[[], Any], size: int, hints: Hints) -> Recording:
    from sigmf.sigmffile import dtype_info

    about = metadata["global"]
    datatype = str(about.get("core:datatype"))
    if datatype.startswith("r"):
        raise SscsrError(f"it holds real-valued samples ({datatype}), not IQ")
    if not COMPLEX_TYPE.fullmatch(datatype):
        raise SscsrError(f"core:datatype {datatype!r} is not a SigMF type such as cf32_le or cu8")
    component = np.dtype(dtype_info(datatype)["component_dtype"])
    channels = _whole(about, "core:num_channels", 1)
    if not 0 <= (hints.channel if hints.channel is not None else 0 if channels == 1 else -1) < channels:
        raise SscsrError(f"it holds {channels} channels: choose one with --channel, counting from 0")
    stride = 2 * component.itemsize * channels
    size -= _whole(about, "core:trailing_bytes", 0)

    origin = _whole(about, "core:offset", 0)
    captures = sorted(metadata.get("captures") or [{}], key=lambda capture: _whole(capture, "core:sample_start", 0))
    starts = [_whole(capture, "core:sample_start", 0) for capture in captures]
    if starts[0] >= origin:  # the specification allows both absolute and file positions here
        starts = [start - origin for start in starts]
    if starts[0]:
        starts, captures = [0, *starts], [{}, *captures]
    segments, headers = [], 0
    for capture, start, stop in zip(captures, starts, [*starts[1:], None], strict=True):
        headers += _whole(capture, "core:header_bytes", 0)
        offset = start * stride + headers
        length = size - offset if stop is None else (stop - start) * stride
        if not 0 <= length <= size - offset:
            raise SscsrError("the data file is shorter than its metadata says")
        if length % stride:
            log.warning("%s: it is cut off in the middle of a sample; reading the whole ones", path)
        time = _unix_time(capture.get("core:datetime"))
        layout = Layout(component, offset, length, channels, hints.channel or 0)
        segments.append(layout.segment(opener, capture.get("core:frequency"), time))

    ends = np.cumsum([segment.length for segment in segments])
    annotations = []
    for note in metadata.get("annotations") or []:
        if note.get("core:label") and note.get("core:generator") != GENERATOR:
            start = _whole(note, "core:sample_start", 0) - origin
            rest = int(ends[min(np.searchsorted(ends, start, "right"), len(ends) - 1)]) - start
            edges = (
                float(note.get("core:freq_lower_edge", -math.inf)),
                float(note.get("core:freq_upper_edge", math.inf)),
            )
            end = start + _whole(note, "core:sample_count", max(rest, 0))
            annotations.append(Annotation(str(note["core:label"]).strip(), start, end, *edges))
    return Recording(path, about.get("core:sample_rate", 0), segments, tuple(annotations))
