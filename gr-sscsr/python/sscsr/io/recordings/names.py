"""What recorders put in file names."""

import re
from datetime import datetime, timezone
from typing import NamedTuple

DATATYPES = {
    extension: datatype
    for datatype, extensions in {
        "u1": "cu8 uc8 data complex16u",
        "i1": "cs8 sc8 c8 ci8 complex16s",
        "<u2": "cu16 complex32u",
        "<i2": "cs16 sc16 c16 ci16 complex32s",
        "<i4": "cs32 sc32 c32 ci32",
        "<f4": "cf32 fc32 cfile complex",
        "<f8": "cf64 fc64",
    }.items()
    for extension in extensions.split()
}
"""The NumPy type of one component, by extension. URH's names count the bits of a pair."""
REAL_EXTENSIONS = {"f32", "f64", "s16", "s8", "u8"}
UNTYPED_EXTENSIONS = {"raw", "bin", "iq", "dat"}

SCALES = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9}
NUMBER = r"(?<![a-z0-9.])(\d{1,13}(?:\.\d{1,9})?)"
END = r"(?![a-z0-9])"
GQRX = re.compile(r"gqrx_(\d{8}_\d{6})_(\d{1,13})_(\d{1,10})_fc", re.ASCII)
URH = re.compile(r"-\d{8}_\d{6}-", re.ASCII)
UTC_STAMP = re.compile(r"(?:sdrsharp|hdsdr)_(\d{8}_\d{6})z", re.ASCII)


class NameFacts(NamedTuple):
    sample_rate: float | None = None
    center_freq: float | None = None
    time: float | None = None
    datatype: str | None = None


def _quantity(stem: str, *patterns: str) -> float | None:
    for pattern in patterns:
        if found := re.search(NUMBER + pattern + END, stem, re.ASCII):
            return round(float(found[1]) * SCALES[found[2]], 3)
    return None


def _utc(stamp: str) -> float | None:
    try:
        return datetime.strptime(stamp, "%Y%m%d_%H%M%S").replace(tzinfo=timezone.utc).timestamp()
    except ValueError:
        return None


def parse_name(name: str) -> NameFacts:
    stem, _, extension = name.lower().rpartition(".")
    if found := GQRX.search(stem):
        return NameFacts(float(found[3]), float(found[2]), _utc(found[1]), "cf32")
    if found := URH.search(stem):
        stem = stem[found.end() :].replace("_", ".")  # its decimal point
    stamp = UTC_STAMP.search(stem)
    return NameFacts(
        # To rtl_433 a bare k is always a rate, and a bare M a frequency.
        sample_rate=_quantity(stem, "([kmg]?)sps", "(k)"),
        center_freq=_quantity(stem, "([kmg]?)hz", "(m)"),
        time=_utc(stamp[1]) if stamp else None,
        datatype=extension if extension in DATATYPES else None,
    )
