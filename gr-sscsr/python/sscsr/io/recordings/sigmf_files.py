"""SigMF pairs and archives.

The `sigmf` library's own readers are not used for the samples: they unpack a compressed archive into memory,
take time quadratic in the captures, and refuse a whole file for a field that does not matter here.
"""

import bisect
import math
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path, PurePosixPath
from typing import IO, Any

import numpy as np

from sscsr.errors import SscsrError
from sscsr.io.files import sibling
from sscsr.io.recordings.contents import Contents, Opener, Run
from sscsr.io.recordings.datatypes import component_type
from sscsr.io.recordings.recording import Annotation, Hints
from sscsr.io.recordings.sigmf_metadata import Fields, Metadata
from sscsr.spec import class_name, means_unlabelled

META, DATA = ".sigmf-meta", ".sigmf-data"
ARCHIVES = (".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip")
GENERATOR = "gr-sscsr classify"
"""Marks a model's own annotations, which are never taken as training labels."""
SUBJECT = "the transmission that was recorded"
"""Begins the comment of the recorder's own annotation."""
DATATYPE = re.compile(r"[cr](f32|f64|[iu](8|16|32))(_[lb]e)?")
"""Stricter than the schema's pattern, which lets any ending pass."""


def dataset_name(metadata: Metadata, default: str = "") -> str:
    """The name of the file that holds the samples."""
    name = metadata.about.get("core:dataset", default) if metadata.about.values.get("core:dataset") else default
    if PurePosixPath(name).name != name or "\\" in name:
        raise SscsrError(f"core:dataset must name a file in the same folder, not {name!r}")
    return name


def _data_name(metadata: Metadata, default: str) -> str:
    if not dataset_name(metadata) and metadata.about.get("core:metadata_only"):
        raise SscsrError("it is metadata only, with no samples")
    return dataset_name(metadata, default)


def read_pair(path: Path, hints: Hints) -> Contents:
    metadata = Metadata.read(sibling(path, META))
    data = path.with_name(_data_name(metadata, sibling(path, DATA).name))
    return _contents(metadata, data, data.stat().st_size, hints)


@contextmanager
def _archive(path: Path) -> Iterator[tuple[Iterator[tuple[str, int, Any]], Callable[[Any], Any]]]:
    """Each member's name, size and handle, and a way to open a handle. Nothing is unpacked to disk."""
    with path.open("rb") as file:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(file) as zipped:
                yield ((each.filename, each.file_size, each) for each in zipped.infolist()), zipped.open
        else:
            with tarfile.open(fileobj=file) as tarred:
                yield ((each.name, each.size, each) for each in tarred if each.isfile()), tarred.extractfile


def read_archive(path: Path, hints: Hints) -> Contents:
    members, described = {}, []
    with _archive(path) as (listing, open_member):
        for name, size, handle in listing:
            members[name] = size, handle
            if name.endswith(META) and not PurePosixPath(name).name.startswith("._"):
                described.append((name, Metadata.load(open_member(handle), size)))
    if len(described) != 1:
        raise SscsrError(f"it holds {len(described)} recordings: unpack it and pass them separately")
    name, metadata = described[0]
    folder, slash, name = name.rpartition("/")
    data = folder + slash + _data_name(metadata, name.removesuffix(META) + DATA)
    if data not in members:
        raise SscsrError(f"it does not hold the samples, {data}")
    size, handle = members[data]

    @contextmanager
    def opener() -> Iterator[IO[bytes]]:
        with _archive(path) as (_, open_member):
            yield open_member(handle)

    return _contents(metadata, opener, size, hints)


def stated_component(about: Fields) -> np.dtype:
    """A type with no byte order, as files from before version 1.0 have, is little-endian."""
    datatype = about.values.get("core:datatype")
    if not (isinstance(datatype, str) and DATATYPE.fullmatch(datatype)):
        raise about.fault("core:datatype", f"{datatype!r} is not a type such as cf32_le or cu8; pass --datatype")
    if datatype.startswith("r"):
        raise SscsrError(f"it holds real-valued samples ({datatype}), not IQ")
    return component_type(datatype)


def _runs(metadata: Metadata, size: int, stride: int, hints: Hints) -> Iterator[Run]:
    about = metadata.about
    size -= about.get("core:trailing_bytes", 0)
    numbered = [(capture.get("core:sample_start", 0), capture) for capture in metadata.section("captures")]
    numbered.sort(key=lambda pair: pair[0])
    origin = about.get("core:offset", 0)
    if numbered and numbered[0][0] < origin:  # the specification allows both absolute and file positions here
        origin = 0
    if not numbered or numbered[0][0] > origin:
        numbered.insert(0, (origin, Fields({}, "captures")))
    indexed = any("core:global_index" in capture.values for _, capture in numbered)

    def own_or_global(capture: Fields, key: str, hint: float | None) -> float | None:
        try:
            return capture.get(key) or about.get(key)
        except SscsrError:
            if hint is None:
                raise
            return None

    headers = 0
    for (start, capture), stop in zip(numbered, [*(start for start, _ in numbered[1:]), None], strict=True):
        headers += capture.get("core:header_bytes", 0)
        offset = (start - origin) * stride + headers
        length = size - offset if stop is None else (stop - start) * stride
        if not 0 <= length <= size - offset:
            raise SscsrError("the data file is shorter than its metadata says")
        yield Run(
            offset,
            length,
            own_or_global(capture, "core:sample_rate", hints.sample_rate),
            own_or_global(capture, "core:frequency", hints.center_freq),
            capture.unix_time(),
            capture.get("core:global_index", start) if indexed else None,
        )


def _edges(note: Fields) -> tuple[float, float]:
    return note.get("core:freq_lower_edge", -math.inf), note.get("core:freq_upper_edge", math.inf)


def _labels(metadata: Metadata, ends: list[int]) -> Iterator[Annotation]:
    """`ends` is where each capture ends, in samples."""
    origin = metadata.about.get("core:offset", 0)
    for note in metadata.section("annotations"):
        label = note.values.get("core:label")
        if label is None or note.values.get("core:generator") == GENERATOR:
            continue
        label = class_name(str(label if isinstance(label, int | float) else note.get("core:label")).strip())
        if label and not means_unlabelled(label):
            start = note.get("core:sample_start", 0) - origin
            rest = ends[min(bisect.bisect_right(ends, start), len(ends) - 1)] - start
            yield Annotation(label, start, start + note.get("core:sample_count", max(rest, 0)), *_edges(note))


def _subject(metadata: Metadata) -> Annotation | None:
    """The recorder's annotation. That of release 0.1 has no mark, but is the only one by a model."""
    own = [note for note in metadata.section("annotations") if note.values.get("core:generator") == GENERATOR]
    marked = [note for note in own if str(note.values.get("core:comment")).startswith(SUBJECT)] or own
    if len(marked) != 1:
        return None
    start = marked[0].get("core:sample_start", 0) - metadata.about.get("core:offset", 0)
    return Annotation("", start, start + marked[0].get("core:sample_count", 0), *_edges(marked[0]))


def _contents(metadata: Metadata, source: Path | Opener, size: int, hints: Hints) -> Contents:
    try:
        component = stated_component(metadata.about)
    except SscsrError:
        if not hints.datatype:
            raise
        component = None
    used = component_type(hints.datatype) if hints.datatype else component
    assert used is not None
    channels = metadata.about.get("core:num_channels", 1)
    stride = 2 * used.itemsize * channels
    runs = list(_runs(metadata, size, stride, hints))
    labels = dict.fromkeys(_labels(metadata, list(accumulate(run.size // stride for run in runs))))
    return Contents(source, component, runs, channels, tuple(labels), is_sigmf=True, subject=_subject(metadata))
