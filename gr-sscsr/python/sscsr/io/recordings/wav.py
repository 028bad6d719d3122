"""IQ WAV and RF64. The chunks are walked here because audio libraries believe the stated length."""

import logging
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from sscsr.errors import SscsrError
from sscsr.io.recordings.contents import Contents, Run
from sscsr.io.recordings.recording import CHUNK, PACKED_24, Hints

log = logging.getLogger(__name__)

PCM, FLOAT, EXTENSIBLE = 1, 3, 0xFFFE
COMPONENTS: dict[tuple[int, int], np.dtype] = {
    (PCM, 8): np.dtype("u1"),
    (PCM, 16): np.dtype("<i2"),
    (PCM, 24): PACKED_24,
    (PCM, 32): np.dtype("<i4"),
    (FLOAT, 32): np.dtype("<f4"),
    (FLOAT, 64): np.dtype("<f8"),
}
AUDIO_NAME = re.compile(r"^audio_|_af\.wav$", re.IGNORECASE)
CHUNK_NAME = re.compile(rb"[A-Za-z0-9_ ]{4}")
HEADER_BYTES = 1 << 16
"""The most that is read of a chunk that holds no samples."""
NO_GPS_FIX = 254
WEEK_SECONDS = 7 * 86400


class Chunk(NamedTuple):
    name: bytes
    offset: int
    size: int
    """Of its body, in bytes, as stated."""

    @property
    def end(self) -> int:
        return self.offset + self.size + self.size % 2

    def body(self, file: IO[bytes], least: int = 0) -> bytes:
        file.seek(self.offset)
        data = file.read(min(self.size, HEADER_BYTES))
        if len(data) < least:
            raise SscsrError(f"its {self.name.decode().strip()} chunk is cut off: {len(data)} bytes of {least}")
        return data


def _chunks(file: IO[bytes], position: int, end: int) -> Iterator[Chunk]:
    while position + 8 <= end:
        file.seek(position)
        name, size = struct.unpack("<4sI", file.read(8))
        if not CHUNK_NAME.fullmatch(name):
            return
        yield (chunk := Chunk(name, position + 8, size))
        position = chunk.end


def _format(file: IO[bytes], chunk: Chunk) -> tuple[np.dtype, int]:
    """The type of I and Q, and the sample rate."""
    encoding, channels, sample_rate, _, stride, bits = struct.unpack_from("<HHIIHH", chunk.body(file, 16))
    if encoding == EXTENSIBLE:
        (encoding,) = struct.unpack_from("<H", chunk.body(file, 26), 24)
    if channels != 2:
        raise SscsrError(f"it has {channels} channels, not 2: it holds audio or real-valued samples, not IQ")
    if (bits, stride) == (24, 8):
        bits = 32
    if (encoding, bits) not in COMPONENTS:
        raise SscsrError(f"its samples are {bits}-bit of encoding {encoding}; IQ is 8, 16, 24, 32-bit or float")
    return COMPONENTS[encoding, bits], sample_rate


def _xml_number(text: str, attribute: str) -> float | None:
    found = re.search(rf"""\b{attribute}\s*=\s*["']([^"']+)["']""", text)
    try:
        return float(found[1]) if found else None
    except ValueError as error:
        raise SscsrError(f"{attribute} in its auxi chunk is not a number ({error})") from error


def _auxi(body: bytes, hints: Hints) -> tuple[float | None, float | None]:
    """The centre and the Unix time. The binary form's time is local in some recorders, so it is not used."""
    if len(body) >= 36 and 1970 <= struct.unpack_from("<H", body)[0] <= 2200:  # it starts with the year
        return struct.unpack_from("<I", body, 32)[0], None
    text = body.decode("ascii", "ignore").replace("\0", "")  # SDR Console's XML, in UTF-16 or UTF-8
    return _xml_number(text, "RadioCenterFreq") if hints.center_freq is None else None, _xml_number(text, "UTCSeconds")


def _kiwi_runs(file: IO[bytes], chunks: list[Chunk], end: int, sample_rate: int, stride: int) -> list[Run]:
    """KiwiSDR puts a GPS time before each short data chunk. A jump in it shows blocks that the network lost."""
    runs: list[Run] = []
    index, stamp, due = 0, None, None
    for chunk in chunks:
        if chunk.name == b"kiwi" and chunk.end <= end:
            fix_age, _, seconds, nanoseconds = struct.unpack_from("<BBII", chunk.body(file, 10))
            # The first stamps of a recording are stale.
            stamp = seconds + nanoseconds / 1e9 if seconds and fix_age < NO_GPS_FIX and len(runs) >= 2 else None
        elif chunk.name == b"data":
            size = min(chunk.size, end - chunk.offset)
            duration = chunk.size / stride / sample_rate
            if stamp is not None and due is not None:
                late = (stamp - due) % WEEK_SECONDS
                if (duration / 2 if stamp % 1 else 1) < late < WEEK_SECONDS / 2:
                    index += round(late * sample_rate)
            runs.append(Run(chunk.offset, size, stream_index=index))
            index, due = index + size // stride, None if stamp is None else stamp + duration
    return runs


def _is_mono(file: IO[bytes], run: Run, component: np.dtype) -> bool:
    file.seek(run.offset)
    data = file.read(min(run.size // (2 * component.itemsize), CHUNK) * 2 * component.itemsize)
    left, right = np.frombuffer(data, np.uint8).reshape(-1, 2, component.itemsize).swapaxes(0, 1)
    return np.array_equal(left, right) and bool((left != left[:1]).any())


def read_wav(path: Path, hints: Hints) -> Contents:
    end = path.stat().st_size
    with path.open("rb") as file:
        start = file.read(12)
        if start[:4] not in (b"RIFF", b"RF64", b"BW64") or start[8:] != b"WAVE":
            raise SscsrError("it is not a WAV file")
        named: dict[bytes, Chunk] = {}
        for chunk in _chunks(file, 12, end):
            named[chunk.name] = chunk
            if chunk.name == b"data":
                break
        for name in (b"fmt ", b"data"):
            if name not in named:
                raise SscsrError(f"it is damaged or cut off: it has no {name.decode().strip()} chunk")
        if AUDIO_NAME.search(path.name):
            raise SscsrError("its name says that it holds audio, not IQ")
        (component, sample_rate), data = _format(file, named[b"fmt "]), named[b"data"]
        if b"ds64" in named:
            data = data._replace(size=struct.unpack_from("<Q", named[b"ds64"].body(file, 16), 8)[0])
        later = list(_chunks(file, data.end, end))
        reach = (later or [data])[-1].end
        whole = end <= reach <= end + 1
        if b"kiwi" in named:
            runs = _kiwi_runs(file, [data, *later], end, sample_rate or 1, 2 * component.itemsize)
            if not whole:
                log.warning("%s: it is damaged or cut off at byte %d; reading what is before", path, min(reach, end))
        elif whole:
            named |= {chunk.name: chunk for chunk in later}
            runs = [Run(chunk.offset, chunk.size) for chunk in (data, *later) if chunk.name == b"data"]
        else:
            runs = [Run(data.offset, end - data.offset)]
            log.warning("%s: its header says %d bytes but it holds %d; reading those", path, data.size, runs[0].size)
        if _is_mono(file, runs[0], component):
            raise SscsrError("its two channels are the same: it holds audio, not IQ")
        center_freq, time = _auxi(named[b"auxi"].body(file), hints) if b"auxi" in named else (None, None)
    runs[0] = runs[0]._replace(time=time or None)
    return Contents(path, component, [run._replace(sample_rate=sample_rate, center_freq=center_freq) for run in runs])
