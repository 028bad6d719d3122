"""Label records as SigMF annotations, in the recording's own metadata or in a file made beside it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import numpy as np

from sscsr.errors import SscsrError
from sscsr.io.files import atomic_write, locked, sibling
from sscsr.io.recordings import NONSENSE, Recording, blaming, sigmf_files
from sscsr.io.recordings.recording import PACKED_24
from sscsr.io.recordings.sigmf_metadata import Metadata
from sscsr.record import Record

Note = dict[str, Any]

EDGES = "core:freq_lower_edge", "core:freq_upper_edge"
SIDECAR_KEYS = {
    f"core:{key}"
    for key in (
        "datatype version sample_rate num_channels offset dataset trailing_bytes "
        "sample_start frequency datetime header_bytes"
    ).split()
}
"""Metadata that points at another kind of file, and has no other global or capture field, was made here."""
READ_AS = "; read as "
"""In a comment, before the type, rate and centre that options gave in place of the metadata's own."""


def annotation(record: Record, origin: int = 0) -> Note:
    fields = {
        "core:sample_start": record["start"] + origin,
        "core:sample_count": record["length"],
        "core:label": record["label"],
        "core:generator": sigmf_files.GENERATOR,
    }
    if "confidence" in record:
        fields["core:comment"] = f"model-labelled, confidence {record['confidence']:.2f}"
    if "frequency" in record:
        fields["core:freq_lower_edge"] = record["frequency"] - record["bandwidth"] / 2
        fields["core:freq_upper_edge"] = record["frequency"] + record["bandwidth"] / 2
    return fields


def _capture(start: int, center_freq: float | None, time: float | None = None, header_bytes: int = 0) -> dict[str, Any]:
    from sigmf.utils import SIGMF_DATETIME_ISO8601_FMT

    stamp = None if time is None else datetime.fromtimestamp(time, timezone.utc).strftime(SIGMF_DATETIME_ISO8601_FMT)
    known = {"core:frequency": center_freq, "core:datetime": stamp, "core:header_bytes": header_bytes}
    return {"core:sample_start": start} | {key: value for key, value in known.items() if value}


def new_metadata(
    component: np.dtype, sample_rate: float, center_freq: float | None, time: float | None = None
) -> dict[str, Any]:
    """For one capture of samples whose I and Q are each a `component`. `time` is in Unix seconds."""
    from sigmf import SigMFFile
    from sigmf.utils import get_data_type_str

    datatype = "c" + get_data_type_str(np.empty(0, component)).removeprefix("r")
    described = SigMFFile(global_info={"core:datatype": datatype, "core:sample_rate": sample_rate})
    described.add_capture(0, _capture(0, center_freq, time))
    return dict(described.ordered_metadata())


def write_metadata(path: Path, metadata: dict[str, Any]) -> None:
    with atomic_write(path) as file:
        # A lone surrogate, as in a file name that is not UTF-8, becomes the JSON escape for it.
        file.write(json.dumps(metadata, indent=2, ensure_ascii=False).encode(errors="backslashreplace") + b"\n")


def _sidecar(recording: Recording, data_file: Path) -> Metadata:
    """Metadata that points at the samples where they lie, with a capture for each stretch of them."""
    if recording.component == PACKED_24 or recording.component.str[1:] == "i8":
        raise SscsrError("SigMF has no type for its samples, so it cannot take annotations; convert it first")
    if not recording.has_one_rate:
        raise SscsrError("SigMF cannot describe its changing sample rate, so it cannot take annotations")
    document = new_metadata(recording.component, recording.sample_rate, None)
    document["captures"], start, position = [], 0, 0
    for segment in recording.segments:
        for number, (offset, size) in enumerate(segment.spans):
            time = None if number else segment.time
            document["captures"].append(_capture(start, segment.center_freq, time, offset - position))
            start, position = start + size // (2 * recording.component.itemsize), offset + size
    document["global"]["core:dataset"] = data_file.name
    if trailing := data_file.stat().st_size - position:
        document["global"]["core:trailing_bytes"] = trailing
    return Metadata(document)


def _is_sidecar(metadata: Metadata) -> bool:
    keys = {key for fields in (metadata.about, *metadata.section("captures")) for key in fields.values}
    name, about = sigmf_files.dataset_name(metadata), metadata.about
    plain = about.get("core:num_channels", 1) == 1 and not about.get("core:offset")
    return bool(name) and not name.lower().endswith(sigmf_files.DATA) and keys <= SIDECAR_KEYS and plain


def _tuning(metadata: Metadata) -> tuple[np.dtype, float, float]:
    """The type, the rate and the first centre."""
    centre = next((capture.get("core:frequency", 0) for capture in metadata.section("captures")), 0)
    return sigmf_files.stated_component(metadata.about), metadata.about.get("core:sample_rate", 0), centre


def _carried_over(old: Metadata, new: Metadata) -> Iterator[Note]:
    """The annotations under a corrected type, rate or centre. A model's are void, and the rest move with the signal."""
    (old_type, old_rate, old_centre), (new_type, new_rate, new_centre) = before, after = _tuning(old), _tuning(new)
    for note in old.section("annotations"):
        if before == after:
            yield note.values
        elif note.values.get("core:generator") != sigmf_files.GENERATOR:
            moved = {
                key: note.get(key) * old_type.itemsize // new_type.itemsize
                for key in ("core:sample_start", "core:sample_count")
                if note.get(key)
            }
            for key in (key for key in EDGES if note.get(key) is not None):
                moved[key] = new_centre + (note.get(key) - old_centre) * new_rate / (old_rate or new_rate)
            yield note.values | moved


def _metadata_of(recording: Recording, data_file: Path, path: Path) -> Metadata:
    """A sidecar is made to say how the recording was read. A recorder's own fields are never changed."""
    if not path.exists():
        return _sidecar(recording, data_file)
    stored = Metadata.read(path)
    if sigmf_files.dataset_name(stored, sibling(path, sigmf_files.DATA).name) != data_file.name:
        raise SscsrError(f"{path.name} exists and describes another recording")
    if not _is_sidecar(stored):
        return stored
    fresh = _sidecar(recording, data_file)
    fresh.body["annotations"] = list(_carried_over(stored, fresh))
    return Metadata(stored.document | fresh.body) if stored.body is stored.document else fresh


class Annotations:
    """Those of one recording, while no other process can change them."""

    def __init__(self, path: Path, metadata: Metadata) -> None:
        self.path = path
        self.is_new = not path.exists()
        self.is_sidecar = _is_sidecar(metadata)
        self.origin = metadata.about.get("core:offset", 0)
        """What SigMF calls the first sample."""
        self.notes = [note.values for note in metadata.section("annotations")]
        self._metadata = metadata

    def save(self) -> None:
        self._metadata.body["annotations"] = self.notes
        ordered = sorted(self._metadata.section("annotations"), key=lambda note: note.get("core:sample_start", 0))
        self._metadata.body["annotations"] = [note.values for note in ordered]
        write_metadata(self.path, self._metadata.document)


@contextmanager
def annotations_of(recording: Recording) -> Iterator[Annotations]:
    """They are read afresh under a lock, so that what another process has added in the meantime is kept."""
    with blaming(recording.path, NONSENSE):
        if recording.data_file is None:
            raise SscsrError("SigMF metadata cannot describe this kind of file; unpack or convert it first")
        path = sibling(recording.path, sigmf_files.META)
        with locked(path.resolve().parent):
            yield Annotations(path, _metadata_of(recording, recording.data_file, path))


def _made_with_other_options(note: Note, reading: str) -> bool:
    _, marked, stated = str(note.get("core:comment")).partition(READ_AS)
    return note.get("core:generator") == sigmf_files.GENERATOR and bool(marked) and stated != reading


def annotate(recording: Recording, records: list[Record]) -> Path:
    """Add the records, doubling none. Of those already there, only a model's under other options are dropped."""
    with annotations_of(recording) as stored:
        reading = recording.reading
        stored.notes = [note for note in stored.notes if not _made_with_other_options(note, reading)]
        present = {json.dumps(note, sort_keys=True) for note in stored.notes}
        for note in (annotation(record, stored.origin) for record in records):
            if recording.overridden and not stored.is_sidecar:
                note["core:comment"] = note.get("core:comment", "model-labelled") + READ_AS + reading
            if json.dumps(note, sort_keys=True) not in present:
                stored.notes.append(note)
        stored.save()
    return stored.path
