"""Figures, drawn without a screen."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from sscsr.errors import SscsrError
from sscsr.io.files import atomic_write

SUFFIXES = (".png", ".svg", ".pdf")


def check_picture_name(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise SscsrError(f"{path}: a picture's name must end in {', '.join(SUFFIXES)}")


@contextmanager
def picture(path: Path, width: float, height: float) -> Iterator[Figure]:
    """Sizes are in inches."""
    check_picture_name(path)
    with matplotlib.rc_context({"text.parse_math": False}):  # a class may have $ in its name
        figure = Figure((width, height), layout="constrained")
        yield figure
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            figure.savefig(file, format=path.suffix[1:].lower())
