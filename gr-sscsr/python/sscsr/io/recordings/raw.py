"""Files that hold nothing but samples, and the text file that PortaPack writes beside one."""

import re
from pathlib import Path

from sscsr.errors import SscsrError
from sscsr.io.files import sibling
from sscsr.io.recordings.contents import Contents, Run
from sscsr.io.recordings.datatypes import component_type
from sscsr.io.recordings.recording import Hints

__all__ = ["component_type", "read_raw"]

NOTES_BYTES = 1 << 16


def _portapack_field(notes: Path, key: str) -> float | None:
    with notes.open("rb") as file:
        text = file.read(NOTES_BYTES).decode("ascii", "ignore").replace("\0", "")
    values = {value.strip() for value in re.findall(rf"(?im)(?:^|\r)[ \t]*{key}[ \t]*=([^\r\n]*)", text)}
    if not values:
        return None
    try:
        (value,) = {float(value) for value in values}
    except ValueError as error:
        raise SscsrError(
            f"{key} in {notes.name} must be one number of Hz, not {' and '.join(sorted(values))!r}"
        ) from error
    return value


def read_raw(path: Path, hints: Hints) -> Contents:
    notes, sample_rate, center_freq = sibling(path, ".txt"), None, None
    if notes.is_file() and notes != path:
        sample_rate = _portapack_field(notes, "sample_rate") if hints.sample_rate is None else None
        center_freq = _portapack_field(notes, "center_frequency") if hints.center_freq is None else None
    return Contents(path, None, [Run(0, path.stat().st_size, sample_rate, center_freq)])
