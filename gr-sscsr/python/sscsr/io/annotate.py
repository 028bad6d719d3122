"""Label records as SigMF annotations."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from sscsr.errors import SscsrError
from sscsr.io.files import atomic_write
from sscsr.io.recordings import Recording, blaming, sigmf_files
from sscsr.record import Record

SIGMF_VERSION = "1.2.5"


def annotation(record: Record, origin: int = 0) -> dict[str, Any]:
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


def new_metadata(component: np.dtype, sample_rate: float, center_freq: float | None) -> dict[str, Any]:
    order = "" if component.itemsize == 1 else "_be" if component.str[0] == ">" else "_le"
    datatype = f"c{component.kind}{8 * component.itemsize}{order}"
    return {
        "global": {"core:datatype": datatype, "core:version": SIGMF_VERSION, "core:sample_rate": sample_rate},
        "captures": [{"core:sample_start": 0} | ({"core:frequency": center_freq} if center_freq else {})],
        "annotations": [],
    }


def metadata_of(recording: Recording) -> tuple[Path, dict[str, Any]]:
    """The recording's SigMF metadata file and its contents, made up if there is none yet."""
    layout, meta = recording.layout, sigmf_files.sibling(recording.path, sigmf_files.META)
    if meta.exists():
        metadata = sigmf_files.read_metadata(meta)
        own_pair = recording.path.suffix.lower() in (sigmf_files.META, sigmf_files.DATA)
        if not own_pair and metadata["global"].get("core:dataset") != recording.path.name:
            raise SscsrError(f"{meta.name} exists and describes another recording")
        return meta, metadata
    if layout is None:
        raise SscsrError("SigMF metadata cannot describe this kind of file; unpack or convert it first")
    metadata = new_metadata(layout.component, recording.sample_rate, recording.segments[0].center_freq)
    metadata["global"]["core:dataset"] = recording.path.name
    if trailing := recording.path.stat().st_size - layout.offset - layout.size // layout.stride * layout.stride:
        metadata["global"]["core:trailing_bytes"] = trailing
    if layout.offset:
        metadata["captures"][0]["core:header_bytes"] = layout.offset
    return meta, metadata


def write_metadata(path: Path, metadata: dict[str, Any]) -> None:
    with atomic_write(path) as file:
        file.write(json.dumps(metadata, indent=2, ensure_ascii=False).encode() + b"\n")


def annotate(recording: Recording, records: list[Record]) -> Path:
    """Add the records beside the recording. Every annotation already there stays, and none is doubled."""
    with blaming(recording.path):
        path, metadata = metadata_of(recording)
        notes = metadata.get("annotations") or []
        present = {json.dumps(note, sort_keys=True) for note in notes}
        fresh = (annotation(record, metadata["global"].get("core:offset", 0)) for record in records)
        notes += [note for note in fresh if json.dumps(note, sort_keys=True) not in present]
        metadata["annotations"] = sorted(notes, key=lambda note: note.get("core:sample_start", 0))
        write_metadata(path, metadata)
    return path
