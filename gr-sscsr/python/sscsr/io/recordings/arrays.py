"""NumPy and MATLAB files."""

import io
from pathlib import Path

import numpy as np

from sscsr.errors import SscsrError
from sscsr.io.recordings.contents import Contents, Run
from sscsr.io.recordings.recording import Hints

RATE_NAMES = ("samplerate", "sampratehz", "samprate", "fs")
CENTRE_NAMES = ("centerfreq", "centerfrequency", "centrefreq", "cntrfreq", "fc")


def map_npy(path: Path) -> np.memmap:
    array = np.lib.format.open_memmap(path, "r")
    if array.dtype.kind != "c":
        raise SscsrError(f"it holds real-valued data ({array.dtype}), not complex IQ")
    if extra := path.stat().st_size - array.offset - array.nbytes:
        raise SscsrError(f"{extra} bytes follow its array: save one array a file")
    return array


def read_npy(path: Path, hints: Hints) -> Contents:
    array = map_npy(path)
    if array.size not in array.shape and not array.flags.c_contiguous:
        raise SscsrError("its windows are stored column by column: save numpy.ascontiguousarray of them")
    return Contents(path, array.real.dtype, [Run(array.offset, array.nbytes)])


def _scalar(arrays: dict[str, np.ndarray], names: tuple[str, ...]) -> float | None:
    """The first variable that has one of these names, whatever its case and underscores."""
    spellings = {name.lower().replace("_", ""): name for name in arrays}
    name = next((spellings[name] for name in names if name in spellings), None)
    try:
        return None if name is None else float(arrays[name].item())
    except (TypeError, ValueError) as error:
        raise SscsrError(f"its variable {name} must be one number of Hz") from error


def read_mat(path: Path, hints: Hints) -> Contents:
    from scipy.io import loadmat, matlab

    try:
        arrays = {name: value for name, value in loadmat(path).items() if isinstance(value, np.ndarray)}
    except (NotImplementedError, matlab.MatReadError) as error:
        raise SscsrError(f"it is damaged, or not saved as MATLAB's -v7 or earlier ({error})") from error
    vectors = [a for a in arrays.values() if a.dtype.kind == "c" and a.size > 1 and a.size in a.shape]
    if len(vectors) != 1:
        raise SscsrError(f"it must hold one complex vector, and holds {len(vectors)}")
    data = vectors[0].tobytes()
    sample_rate = _scalar(arrays, RATE_NAMES) if hints.sample_rate is None else None
    center_freq = _scalar(arrays, CENTRE_NAMES) if hints.center_freq is None else None
    return Contents(lambda: io.BytesIO(data), vectors[0].real.dtype, [Run(0, len(data), sample_rate, center_freq)])
