"""IQ WAV and RF64. The chunks are walked here because audio libraries believe the stated length."""

import logging
import re
import struct
from pathlib import Path
from typing import IO

import numpy as np

from sscsr.errors import SscsrError
from sscsr.io.recordings.raw import plain_recording
from sscsr.io.recordings.recording import Hints, Layout, Recording

log = logging.getLogger(__name__)

PCM, FLOAT, EXTENSIBLE = 1, 3, 0xFFFE
COMPONENTS = {(PCM, 8): "u1", (PCM, 16): "<i2", (PCM, 32): "<i4", (FLOAT, 32): "<f4", (FLOAT, 64): "<f8"}
AUDIO_NAME = re.compile(r"^audio_|_af\.wav$", re.IGNORECASE)
CHUNK_NAME = re.compile(rb"[A-Za-z0-9_ ]{4}")


def _headers(file: IO[bytes]) -> tuple[dict[bytes, bytes], int]:
    """The start of each chunk before the samples, and their stated size. Leaves the file at the samples."""
    riff, _, wave = struct.unpack("<4sI4s", file.read(12))
    if riff not in (b"RIFF", b"RF64", b"BW64") or wave != b"WAVE":
        raise SscsrError("it is not a WAV file")
    chunks: dict[bytes, bytes] = {}
    for _ in range(1000):
        name, size = struct.unpack("<4sI", file.read(8))
        if name == b"data":
            return chunks, struct.unpack_from("<Q", chunks[b"ds64"], 8)[0] if b"ds64" in chunks else size
        chunks[name] = file.read(min(size, 64))
        file.seek(size + size % 2 - len(chunks[name]), 1)
    raise SscsrError("it holds no samples")


def _only_chunks_follow(file: IO[bytes], position: int, end: int) -> bool:
    while position + 8 <= end:
        file.seek(position)
        name, size = struct.unpack("<4sI", file.read(8))
        if not CHUNK_NAME.fullmatch(name):
            return False
        position += 8 + size + size % 2
    return end <= position <= end + 1


def read_wav(path: Path, hints: Hints) -> Recording:
    end = path.stat().st_size
    with path.open("rb") as file:
        chunks, size = _headers(file)
        offset = file.tell()
        if not _only_chunks_follow(file, offset + size, end):
            log.warning("%s: its header says %d bytes but it holds %d; reading those", path, size, end - offset)
            size = end - offset
    encoding, channels, sample_rate, _, _, bits = struct.unpack_from("<HHIIHH", chunks[b"fmt "])
    if encoding == EXTENSIBLE:
        (encoding,) = struct.unpack_from("<H", chunks[b"fmt "], 24)
    if channels != 2 or AUDIO_NAME.search(path.name):
        raise SscsrError("it holds audio or real-valued samples, not IQ")
    if (encoding, bits) not in COMPONENTS:
        raise SscsrError(f"its samples are {bits}-bit of encoding {encoding}; IQ is 8, 16, 32-bit or float")
    auxi = chunks.get(b"auxi", b"")
    binary = len(auxi) >= 36 and 1970 <= struct.unpack_from("<H", auxi)[0] <= 2200  # else it is text
    center_freq = struct.unpack_from("<I", auxi, 32)[0] if binary else None
    layout = Layout(np.dtype(COMPONENTS[encoding, bits]), offset, size)
    recording = plain_recording(path, layout, sample_rate, center_freq)
    first = next(recording.segments[0].chunks(), np.zeros(1))
    if np.ptp(first.real) and np.array_equal(first.real, first.imag):
        raise SscsrError("its two channels are the same: it holds audio, not IQ")
    return recording
