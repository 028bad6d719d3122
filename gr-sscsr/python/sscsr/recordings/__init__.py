"""Opens IQ recordings in the forms that recorders write."""

import lzma
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from sscsr.errors import SscsrError
from sscsr.recordings import sigmf_files
from sscsr.recordings.arrays import read_mat, read_npy
from sscsr.recordings.file_meta import is_file_meta, read_file_meta
from sscsr.recordings.names import DATATYPES, REAL_EXTENSIONS, UNTYPED_EXTENSIONS, parse_name
from sscsr.recordings.raw import read_raw
from sscsr.recordings.recording import Hints, Recording, check_hz
from sscsr.recordings.wav import read_wav

__all__ = ["Hints", "Recording", "blaming", "find_recordings", "open_recording"]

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


def _described_by_sigmf(path: Path) -> bool:
    meta = sigmf_files.sibling(path, sigmf_files.META)
    return meta.exists() and sigmf_files.parse_metadata(meta.read_bytes())["global"].get("core:dataset") == path.name


def open_recording(path: Path | str, hints: Hints | None = None, needs_rate: bool = True) -> Recording:
    path, hints = Path(path), hints or Hints()
    with blaming(path, NONSENSE):
        if path.is_dir():
            raise SscsrError("it is a folder, not a recording")
        if not path.stat().st_size:
            raise SscsrError("the file is empty")
        reader = next((read for suffixes, read in READERS.items() if path.name.lower().endswith(suffixes)), None)
        if not hints.datatype and _described_by_sigmf(path):
            reader = sigmf_files.read_pair
        recording = (reader or (read_file_meta if is_file_meta(path) else read_raw))(path, hints)

        sample_rate = hints.sample_rate if hints.sample_rate is not None else recording.sample_rate
        sample_rate = parse_name(path.name).sample_rate if sample_rate is None else sample_rate
        if sample_rate is None and needs_rate:
            raise SscsrError("the sample rate is not known: pass --sample-rate")
        if not recording.length:
            raise SscsrError("it holds no samples")
        segments = []
        for segment in recording.segments:
            centre = segment.center_freq if hints.center_freq is None else hints.center_freq
            segments.append(
                segment._replace(center_freq=None if centre is None else check_hz("centre", centre) or None)
            )
        sample_rate = None if sample_rate is None else check_hz("sample rate", sample_rate, 1)
        return replace(recording, sample_rate=sample_rate, segments=segments)


def find_recordings(folder: Path, hints: Hints) -> list[Path]:
    """Each recording under `folder` once, without READMEs, hidden files and the like."""
    found: list[Path] = []
    named: set[str] = set()
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name == "__MACOSX":
            continue
        if path.is_dir():
            if path.resolve() not in (folder.resolve(), *folder.resolve().parents):
                found += find_recordings(path, hints)
        elif path.name.lower().endswith(SUFFIXES) or (
            hints.datatype and not path.suffix and path.name.upper() not in ("README", "LICENSE")
        ):
            found.append(path)
            if path.suffix.lower() == sigmf_files.META:
                with blaming(path):
                    dataset = sigmf_files.parse_metadata(path.read_bytes())["global"].get("core:dataset")
                named.add(str(dataset or sigmf_files.sibling(path, sigmf_files.DATA).name))
    return [path for path in found if path.parent != folder or path.name not in named]
