"""Writing that a kill or a full disk cannot leave half done."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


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
