"""SDRangel's .sdriq: a short header, then samples."""

import struct
import zlib
from pathlib import Path

import numpy as np

from sscsr.errors import SscsrError
from sscsr.io.recordings.contents import Contents, Run
from sscsr.io.recordings.recording import Hints

HEADER = struct.Struct("<IQQIII")
EARLY_HEADER_BYTES = 24
"""Early versions wrote neither the filler nor the checksum."""
COMPONENTS: dict[int, np.dtype] = {16: np.dtype("<i2"), 24: np.dtype("<i4")}
LEAST_MILLISECONDS = 1e11
"""Earlier versions stamp in seconds and later ones in milliseconds. This is 1973 in one and 5138 in the other."""


def read_sdriq(path: Path, hints: Hints) -> Contents:
    with path.open("rb") as file:
        header = file.read(HEADER.size)
    if len(header) < HEADER.size:
        raise SscsrError("it is cut off in its header")
    sample_rate, center_freq, stamp, bits, filler, checksum = HEADER.unpack(header)
    if bits not in COMPONENTS and not hints.datatype:
        raise SscsrError(f"the sample size in its header is {bits}, not 16 or 24")
    time = stamp / 1000 if stamp >= LEAST_MILLISECONDS else float(stamp)
    offset = HEADER.size
    if zlib.crc32(header[:-4]) != checksum:
        if filler:
            offset = EARLY_HEADER_BYTES
        elif hints.sample_rate is None:
            raise SscsrError("the checksum of its header is wrong: pass --sample-rate and --center-freq")
        else:
            sample_rate = center_freq = time = 0
    run = Run(offset, path.stat().st_size - offset, sample_rate, center_freq, time or None)
    return Contents(path, COMPONENTS.get(bits), [run])
