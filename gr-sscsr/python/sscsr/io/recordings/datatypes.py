"""The names of sample types, and a check that samples look like the type that they are read as."""

import numpy as np

from sscsr.errors import SscsrError
from sscsr.io.recordings.recording import PACKED_24, type_name

DATATYPES = {
    name: np.dtype(component)
    for component, names in {
        "u1": "cu8 uc8 data complex16u",
        "i1": "cs8 sc8 c8 ci8 complex16s",
        "<u2": "cu16 complex32u",
        "<i2": "cs16 sc16 c16 ci16 complex32s",
        "<u4": "cu32",
        "<i4": "cs32 sc32 c32 ci32",
        "<f4": "cf32 fc32 cfile complex",
        "<f8": "cf64 fc64",
    }.items()
    for name in names.split()
} | {"cs24": PACKED_24}
"""The type of I and of Q, by extension or `--datatype`. URH's names count the bits of a pair."""
BLOCK_VALUES = 2048
ABSURD = 1e12
"""No receiver gives a float this large."""


def component_type(datatype: str) -> np.dtype:
    """Takes an extension, or SigMF's name with its `_le` or `_be`."""
    name = datatype.lower()
    component = DATATYPES.get(name.removesuffix("_le").removesuffix("_be"))
    if component is None:
        raise SscsrError(f"{datatype!r} is not a sample type: pass --datatype cu8, cs8, cs16 or cf32")
    return component.newbyteorder(">") if name.endswith("_be") else component


def type_doubt(samples: np.ndarray, component: np.dtype) -> str | None:
    """Why these samples, complex64 of full scale 1, seem to have been stored as another type; None if they don't."""
    values = samples.view(np.float32)
    levels = np.abs(values[: len(values) - len(values) % BLOCK_VALUES]).reshape(-1, BLOCK_VALUES)
    if not len(levels):
        return None
    if component.kind == "f":
        # Bytes of another type put random bits in the exponent. Mere damage would spoil a block wholly or hardly.
        absurd = (~(levels < ABSURD)).mean(1)
        if np.mean((absurd > 0.1) & (absurd < 0.9)) > 0.5:
            return f"its samples do not look like {type_name(component)}: pass --datatype, such as cf64, cs16 or cu8"
    elif component.kind == "u" or component.itemsize == 1:
        # The wrong sign moves noise from the middle of the range to its two ends, and leaves the middle empty.
        # A strong or clipped signal passes through the middle, and its values on the rails are not counted.
        rail = 1 - 1.25 / 128 if component.itemsize == 1 else 1 - 1.25 / 32768
        ends, middle = ((levels > 0.75) & (levels < rail)).mean(1), (levels < 0.25).mean(1)
        wrong, right = np.mean(ends > 10 * middle + 0.02), np.mean(middle > 10 * ends + 0.02)
        if wrong > max(right, 0.1):
            sign, other = ("signed", "i") if component.kind == "u" else ("unsigned", "u")
            likely = type_name(np.dtype(component.str.replace(component.kind, other)))
            return f"its samples look {sign}, not like {type_name(component)}: pass --datatype {likely}"
    return None
