"""NumPy and MATLAB files."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sscsr.errors import SscsrError
from sscsr.io.recordings.names import parse_name
from sscsr.io.recordings.raw import plain_recording
from sscsr.io.recordings.recording import CHUNK, Hints, Layout, Recording, Segment

RATE_NAMES = ("samplerate", "sampratehz", "samprate", "fs")
CENTRE_NAMES = ("centerfreq", "centerfrequency", "centrefreq", "cntrfreq", "fc")


def map_npy(path: Path) -> np.memmap:
    array = np.lib.format.open_memmap(path, "r")
    if array.dtype.kind != "c":
        raise SscsrError(f"it holds real-valued data ({array.dtype}), not complex IQ")
    if extra := path.stat().st_size - array.offset - array.nbytes:
        raise SscsrError(f"{extra} bytes follow its array: save one array a file")
    return array


def read_npy(path: Path, hints: Hints) -> Recording:
    array = map_npy(path)
    if array.size not in array.shape and not array.flags.c_contiguous:
        raise SscsrError("its windows are stored column by column: save numpy.ascontiguousarray of them")
    return plain_recording(path, Layout(array.real.dtype, array.offset, array.nbytes))


def read_mat(path: Path, hints: Hints) -> Recording:
    from scipy import io

    try:
        variables = {name.lower().replace("_", ""): value for name, value in io.loadmat(path).items()}
    except (NotImplementedError, io.matlab.MatReadError) as error:
        raise SscsrError(f"it is damaged, or not saved as MATLAB's -v7 or earlier ({error})") from error
    arrays = {name: value for name, value in variables.items() if isinstance(value, np.ndarray)}
    vectors = [a for a in arrays.values() if a.dtype.kind == "c" and a.size > 1 and a.size in a.shape]
    if len(vectors) != 1:
        raise SscsrError(f"it must hold one complex vector, and holds {len(vectors)}")
    samples = vectors[0].ravel().astype(np.complex64)

    def number(names: tuple[str, ...]) -> float | None:
        return next((float(arrays[name].item()) for name in names if name in arrays), None)

    def chunks() -> Iterator[np.ndarray]:
        return (samples[start : start + CHUNK] for start in range(0, len(samples), CHUNK))

    facts = parse_name(path.name)
    segment = Segment(len(samples), chunks, number(CENTRE_NAMES) or facts.center_freq, facts.time)
    return Recording(path, number(RATE_NAMES) or 0, [segment])
