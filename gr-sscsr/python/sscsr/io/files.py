"""Finding a file's companions, and writing that a kill, a full disk or a second process cannot spoil."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

CHECKPOINT, RUN_SETTINGS = "checkpoint.pt", "settings.json"
LOCK = ".sscsr.lock"


def sibling(path: Path, suffix: str) -> Path:
    """The file of the same stem with this suffix, in lower or upper case."""
    upper = path.with_suffix(suffix.upper())
    return upper if upper.exists() else path.with_suffix(suffix)


def is_run_folder(folder: Path) -> bool:
    return (folder / CHECKPOINT).exists() and (folder / RUN_SETTINGS).exists()


@contextmanager
def locked(folder: Path, wait: bool = True) -> Iterator[None]:
    """One process at a time is inside. Without `wait`, the second gets a TimeoutError. A kill frees the lock."""
    from filelock import FileLock

    with FileLock(folder / LOCK, timeout=-1 if wait else 0):
        try:
            yield
        finally:
            with suppress(OSError):  # Windows cannot remove an open file
                (folder / LOCK).unlink()


@contextmanager
def atomic_write(path: Path) -> Iterator[IO[bytes]]:
    """`path` keeps its old contents until the new ones are whole and on disk."""
    path = path.resolve()
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            partial.chmod(path.stat().st_mode)
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or f"it was not written whole ({error})", str(path)) from error
    finally:
        partial.unlink(missing_ok=True)
