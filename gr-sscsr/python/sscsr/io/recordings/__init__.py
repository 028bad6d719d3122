"""Opens IQ recordings in the forms that recorders write."""

import lzma
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from sscsr.errors import SscsrError
from sscsr.io.recordings import sigmf_files
from sscsr.io.recordings.arrays import read_mat, read_npy
from sscsr.io.recordings.file_meta import is_file_meta, read_file_meta
from sscsr.io.recordings.names import DATATYPES, REAL_EXTENSIONS, UNTYPED_EXTENSIONS, parse_name
from sscsr.io.recordings.raw import read_raw
from sscsr.io.recordings.recording import Hints, Recording, check_hz
from sscsr.io.recordings.wav import read_wav

__all__ = ["Hints", "Recording", "blaming", "each_once", "find_recordings", "open_recording"]

READERS: dict[tuple[str, ...], Callable[[Path, Hints], Recording]] = {
    (sigmf_files.META, sigmf_files.DATA): sigmf_files.read_pair,
    sigmf_files.ARCHIVES: sigmf_files.read_archive,
    (".wav", ".rf64"): read_wav,
    (".npy",): read_npy,
    (".mat",): read_mat,
}
SUFFIXES = (
    *(suffix for suffixes in READERS for suffix in suffixes),
    *(f".{extension}" for extension in (*DATATYPES, *REAL_EXTENSIONS, *UNTYPED_EXTENSIONS)),
)
DAMAGE: tuple[type[Exception], ...] = (
    EOFError,
    struct.error,
    tarfile.TarError,
    zipfile.BadZipFile,
    lzma.LZMAError,
    zlib.error,
)
SYSTEM_FOLDERS = ("__MACOSX", "lost+found", "System Volume Information", "$RECYCLE.BIN")
NONSENSE = (ValueError, TypeError, LookupError, AttributeError, OverflowError)


@contextmanager
def blaming(path: Path, also: tuple[type[Exception], ...] = ()) -> Iterator[None]:
    """Turn whatever goes wrong in reading a file into one error that names it."""
    try:
        yield
    except SscsrError as error:
        if str(error).startswith(f"{path}: "):
            raise
        raise SscsrError(f"{path}: {error}") from error
    except OSError as error:
        raise SscsrError(f"{error.filename or path}: {error.strerror or error}") from error
    except DAMAGE + also as error:
        raise SscsrError(f"{path}: it is damaged or cut off ({type(error).__name__}: {error})") from error


def _dataset_name(meta: Path) -> str:
    return sigmf_files.read_metadata(meta)["global"].get("core:dataset", "")


def _described_by_sigmf(path: Path) -> bool:
    meta = sigmf_files.sibling(path, sigmf_files.META)
    return meta.exists() and _dataset_name(meta) == path.name


def open_recording(path: Path | str, hints: Hints | None = None) -> Recording:
    path, hints = Path(path), hints or Hints()
    with blaming(path, NONSENSE):
        if path.is_dir():
            raise SscsrError("it is a folder, not a recording")
        if path.is_fifo() or path.is_char_device():
            raise SscsrError("it is a stream, not a file: pipe it into `sscsr live -`")
        if not path.stat().st_size:
            raise SscsrError("the file is empty")
        reader = next((read for suffixes, read in READERS.items() if path.name.lower().endswith(suffixes)), None)
        if not hints.datatype and _described_by_sigmf(path):
            reader = sigmf_files.read_pair
        recording = (reader or (read_file_meta if is_file_meta(path) else read_raw))(path, hints)

        stated = recording.sample_rate or parse_name(path.name).sample_rate
        sample_rate = stated if hints.sample_rate is None else hints.sample_rate
        if sample_rate is None:
            raise SscsrError("the sample rate is not known: pass --sample-rate")
        if not recording.length:
            raise SscsrError("it holds no samples")
        segments = []
        for segment in recording.segments:
            centre = segment.center_freq if hints.center_freq is None else hints.center_freq
            segments.append(
                segment._replace(center_freq=None if centre is None else check_hz("centre", centre) or None)
            )
        return replace(recording, sample_rate=check_hz("sample rate", sample_rate, 1), segments=segments)


def _is_recording(path: Path, hints: Hints) -> bool:
    bare = not path.suffix and path.name.upper() not in ("README", "LICENSE")
    return path.name.lower().endswith(SUFFIXES) or (bare and bool(hints.datatype))


def each_once(paths: list[Path]) -> list[Path]:
    """Without the files that only go with another of them: SigMF's samples, and file-meta's headers."""
    companions = {path.with_name(f"{path.name}.hdr") for path in paths if path.name}
    for path in paths:
        if path.suffix.lower() == sigmf_files.META:
            companions.add(sigmf_files.sibling(path, sigmf_files.DATA))
            with suppress(SscsrError, OSError, *NONSENSE):  # opening it will say what is wrong
                companions.add(path.with_name(_dataset_name(path)))
    return [path for path in paths if path not in companions or path.suffix.lower() == sigmf_files.META]


def find_recordings(folder: Path, hints: Hints) -> list[Path]:
    """Each recording under `folder` once, without READMEs, hidden files and the like."""
    found: list[Path] = []
    for path in each_once(sorted(folder.iterdir())):
        if path.name.startswith(".") or path.name in SYSTEM_FOLDERS:
            continue
        if path.is_dir():
            if path.resolve() not in (folder.resolve(), *folder.resolve().parents):
                found += find_recordings(path, hints)
        elif _is_recording(path, hints):
            found.append(path)
    return found
