"""What a model expects of its input. Training and classification both set up the front end from this."""

import unicodedata
from dataclasses import dataclass

from sscsr.errors import SscsrError

TASKS = ("modulation", "device", "fingerprint")
UNKNOWN = "unknown"
MIN_WINDOW = 32
MAX_WINDOW = 65536
MAX_UPSAMPLING = 64
MAX_CLASSES = 4096
MAX_NAME_BYTES = 255
"""Of a class or receiver name in UTF-8. GNU Radio cannot decode a symbol of over 1,024."""


@dataclass(frozen=True)
class InputSpec:
    task: str
    window: int
    sample_rate: float | None = None
    """Hz. None where the time scale follows the signal, or the data set gave no rate."""
    center_freq: float | None = None
    """Hz. A fingerprint's carrier is measured from here."""
    conditioned: bool = True
    """False for a model of ready-cut windows, which has not seen the front end's filter."""

    def __post_init__(self) -> None:
        if self.task not in TASKS:
            raise SscsrError(f"the task must be one of {', '.join(TASKS)}, not {self.task!r}")
        if not (isinstance(self.window, int) and MIN_WINDOW <= self.window <= MAX_WINDOW):
            raise SscsrError(f"a window is {MIN_WINDOW} to {MAX_WINDOW} samples, not {self.window}")

    def check_stream(self, sample_rate: float) -> None:
        if self.sample_rate and self.sample_rate > MAX_UPSAMPLING * sample_rate:
            raise SscsrError(f"{sample_rate:g} samples a second is too few for a model of {self.sample_rate:g}")


def class_name(text: str) -> str:
    """The one spelling of a name. macOS writes ü as u and a combining mark, and keyboards as one character."""
    return unicodedata.normalize("NFC", text)


def means_unlabelled(name: str) -> bool:
    return name.casefold() in ("unlabeled", "unlabelled")


def check_name(name: str, role: str) -> None:
    if not name.isprintable() or len(name.encode()) > MAX_NAME_BYTES:
        raise SscsrError(f"{role} must be printable text of at most {MAX_NAME_BYTES} bytes: {name[:40]!r}")


def check_classes(classes: tuple[str, ...]) -> None:
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise SscsrError(f"a model needs 2 to {MAX_CLASSES} labelled classes, not {len(classes)}")
    for name in classes:
        check_name(name, "a class name")
