"""Opens IQ recordings in the forms that recorders write."""

import logging
import lzma
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path

import numpy as np

from sscsr.errors import SscsrError
from sscsr.io.files import is_run_folder, sibling
from sscsr.io.recordings import sigmf_files
from sscsr.io.recordings.arrays import read_mat, read_npy
from sscsr.io.recordings.contents import Contents, Run, SampleReader, join_runs
from sscsr.io.recordings.datatypes import DATATYPES, component_type, type_doubt
from sscsr.io.recordings.file_meta import is_file_meta, read_file_meta
from sscsr.io.recordings.names import COMPONENT_EXTENSIONS, UNTYPED_EXTENSIONS, Name
from sscsr.io.recordings.raw import read_raw
from sscsr.io.recordings.recording import Hints, Recording, check_hz
from sscsr.io.recordings.sdriq import read_sdriq
from sscsr.io.recordings.sigmf_metadata import Metadata
from sscsr.io.recordings.wav import read_wav

__all__ = ["Hints", "Recording", "blaming", "each_once", "find_recordings", "is_passed_over", "open_recording"]

log = logging.getLogger(__name__)

Reader = Callable[[Path, Hints], Contents]
READERS: dict[tuple[str, ...], Reader] = {
    (sigmf_files.META, sigmf_files.DATA): sigmf_files.read_pair,
    sigmf_files.ARCHIVES: sigmf_files.read_archive,
    (".wav", ".rf64"): read_wav,
    (".sdriq",): read_sdriq,
    (".npy",): read_npy,
    (".mat",): read_mat,
}
ARRAY_SUFFIXES = (".npy", ".mat")
"""The program that saved the array also wrote its type, so `--datatype` is for the other files beside these."""
PACKED_SUFFIXES = (".gz", ".zst", ".xz", ".bz2", ".zip")
PACKED_FORMATS = (".coco", ".ziq")
RAW_SUFFIXES = tuple(f".{extension}" for extension in (*DATATYPES, *COMPONENT_EXTENSIONS, *UNTYPED_EXTENSIONS))
SUFFIXES = (
    *(suffix for suffixes in READERS for suffix in suffixes),
    *(raw + packing for raw in RAW_SUFFIXES for packing in ("", *PACKED_SUFFIXES)),
    *PACKED_FORMATS,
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
        raise SscsrError(f"{path}: it is damaged or cut off ({error})") from error


def _dataset_name(meta: Path) -> str:
    return sigmf_files.dataset_name(Metadata.read(meta))


def _sidecar(path: Path) -> Path | None:
    meta = sibling(path, sigmf_files.META)
    is_pair = path.suffix.lower() in (sigmf_files.META, sigmf_files.DATA)
    return meta if not is_pair and meta.exists() and _dataset_name(meta) == path.name else None


def _check_is_file(path: Path) -> None:
    if path.is_dir():
        raise SscsrError("it is a folder, not a recording")
    if path.is_fifo() or path.is_char_device():
        raise SscsrError("it is a stream, not a file: pipe it into `sscsr live -`")
    if not path.stat().st_size:
        raise SscsrError("the file is empty")


def _reader(path: Path) -> Reader:
    for suffixes, reader in READERS.items():
        if path.name.lower().endswith(suffixes):
            return reader
    if path.name.lower().endswith(PACKED_SUFFIXES + PACKED_FORMATS):
        raise SscsrError(f"it is compressed ({path.suffix}): unpack it first")
    return read_file_meta if is_file_meta(path) else read_raw


def _completed(contents: Contents, name: Name, hints: Hints) -> Iterator[Run]:
    """Each run with its rate, centre and time: an option first, then the file's own word, then its name."""
    named_rate, named_centre = cache(name.sample_rate), cache(name.center_freq)
    for run in contents.runs:
        rate = (run.sample_rate or named_rate()) if hints.sample_rate is None else hints.sample_rate
        if rate is None:
            raise SscsrError("the sample rate is not known: pass --sample-rate")
        rate = check_hz("sample rate", rate, 1)
        centre = run.center_freq if hints.center_freq is None else hints.center_freq
        if not centre and hints.center_freq is None and not contents.is_sigmf:
            centre = named_centre(rate)
        time = name.time() if run.time is None and run is contents.runs[0] else run.time
        yield run._replace(sample_rate=rate, center_freq=check_hz("centre", centre or 0) or None, time=time)


def _channel(contents: Contents, hints: Hints) -> int:
    if not contents.is_sigmf or (contents.channels == 1 and hints.channel is None):
        return 0
    if hints.channel is None or not 0 <= hints.channel < contents.channels:
        raise SscsrError(f"it holds {contents.channels} channels: choose one with --channel, counting from 0")
    return hints.channel


def _check_type(recording: Recording, chosen: bool) -> None:
    """`chosen` is for a type that the user gave, who has the last word."""
    with closing(recording.segments[0].chunks()) as chunks, np.errstate(all="ignore"):  # type: ignore[type-var]
        doubt = type_doubt(next(chunks), recording.component)
    if doubt and not chosen:
        raise SscsrError(doubt)
    if doubt:
        log.warning("%s: %s", recording.path, doubt)


def _overridden(contents: Contents, component: np.dtype, runs: list[Run]) -> bool:
    if contents.component is None or contents.component != component:
        return True
    pairs = zip(runs, contents.runs, strict=True)
    return any((run.sample_rate, run.center_freq) != (own.sample_rate, own.center_freq or None) for run, own in pairs)


def open_recording(path: Path | str, hints: Hints | None = None) -> Recording:
    path, hints = Path(path), hints or Hints()
    with blaming(path, NONSENSE):
        _check_is_file(path)
        sidecar = _sidecar(path)
        contents = (sigmf_files.read_pair if sidecar else _reader(path))(path, hints)
        data_file = contents.source if isinstance(contents.source, Path) else None
        name = Name((data_file or path).name)
        is_array = f".{name.extension}" in ARRAY_SUFFIXES
        component = contents.component
        if component is None or (hints.datatype and not is_array):
            component = component_type(hints.datatype or name.datatype())
        reader = SampleReader(contents, component, _channel(contents, hints))
        runs = list(_completed(contents, name, hints))
        segments = join_runs(path, runs, reader)
        if not segments:
            raise SscsrError("it holds no samples")
        recording = Recording(
            path,
            segments[0].sample_rate,
            segments,
            contents.annotations,
            component,
            data_file,
            sidecar,
            _overridden(contents, component, runs),
            contents.subject,
        )
        if not is_array:
            _check_type(recording, chosen=bool(hints.datatype))
        return recording


def _is_recording(path: Path, hints: Hints) -> bool:
    bare = not path.suffix and path.name.upper() not in ("README", "LICENSE")
    return path.name.lower().endswith(SUFFIXES) or (bare and bool(hints.datatype))


def each_once(paths: list[Path]) -> list[Path]:
    """Without the files that only go with another of them: SigMF's samples, and file-meta's headers."""
    companions = {path.with_name(f"{path.name}.hdr") for path in paths if path.name}
    for path in paths:
        if path.suffix.lower() == sigmf_files.META:
            companions.add(sibling(path, sigmf_files.DATA))
            with suppress(SscsrError, OSError, *NONSENSE):  # opening it will say what is wrong
                companions.add(path.with_name(_dataset_name(path)))
    return [path for path in paths if path not in companions or path.suffix.lower() == sigmf_files.META]


def is_passed_over(name: str) -> bool:
    """Hidden, or made by an operating system."""
    return name.startswith(".") or name in SYSTEM_FOLDERS


def find_recordings(folder: Path, hints: Hints) -> list[Path]:
    """Each recording under `folder` once, without READMEs, hidden files, training runs and the like."""
    found: list[Path] = []
    for path in each_once(sorted(folder.iterdir())):
        if is_passed_over(path.name):
            continue
        if path.is_dir():
            if not is_run_folder(path) and path.resolve() not in (folder.resolve(), *folder.resolve().parents):
                found += find_recordings(path, hints)
        elif _is_recording(path, hints):
            found.append(path)
    return found
