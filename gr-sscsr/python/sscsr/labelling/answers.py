"""Answers are saved at once, as SigMF annotations beside the recording, whose samples stay untouched."""

from typing import NamedTuple

from sscsr.io.annotate import annotation, metadata_of, write_metadata
from sscsr.io.recordings import blaming
from sscsr.labelling.questions import Transmission
from sscsr.spec import check_name

GENERATOR = "gr-sscsr label"


class Saved(NamedTuple):
    item: Transmission
    note: dict
    made_file: bool


def save(item: Transmission, name: str) -> Saved:
    check_name(name, "a class name")
    with blaming(item.recording.path):
        path, metadata = metadata_of(item.recording)
        note = annotation(item.record | {"label": name}, metadata["global"].get("core:offset", 0))
        note["core:generator"] = GENERATOR
        notes = [*(metadata.get("annotations") or []), note]
        metadata["annotations"] = sorted(notes, key=lambda other: other.get("core:sample_start", 0))
        saved = Saved(item, note, not path.exists())
        write_metadata(path, metadata)
    return saved


def undo(saved: Saved) -> None:
    with blaming(saved.item.recording.path):
        path, metadata = metadata_of(saved.item.recording)
        metadata["annotations"] = [note for note in metadata["annotations"] if note != saved.note]
        if saved.made_file and not metadata["annotations"]:
            path.unlink()
        else:
            write_metadata(path, metadata)
