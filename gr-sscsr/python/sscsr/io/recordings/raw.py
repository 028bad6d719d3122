"""Files that hold nothing but samples."""

import logging
from pathlib import Path

import numpy as np

from sscsr.errors import SscsrError
from sscsr.io.recordings.names import DATATYPES, REAL_EXTENSIONS, parse_name
from sscsr.io.recordings.recording import Hints, Layout, Recording

log = logging.getLogger(__name__)


def component_type(datatype: str | None) -> np.dtype:
    if datatype is None or datatype.lower() not in DATATYPES:
        problem = "the sample type is not known" if datatype is None else f"{datatype!r} is not a sample type"
        raise SscsrError(f"{problem}: pass --datatype cu8, cs8, cs16 or cf32")
    return np.dtype(DATATYPES[datatype.lower()])


def plain_recording(path: Path, layout: Layout, sample_rate: float = 0, center_freq: float | None = None) -> Recording:
    if layout.size % layout.stride:
        log.warning("%s: it is cut off in the middle of a sample; reading the whole ones", path)
    facts = parse_name(path.name)
    segment = layout.segment(lambda: path.open("rb"), center_freq or facts.center_freq, facts.time)
    return Recording(path, sample_rate, [segment], layout=layout)


def read_raw(path: Path, hints: Hints) -> Recording:
    if not hints.datatype and path.suffix.lower()[1:] in REAL_EXTENSIONS:
        raise SscsrError("it holds real-valued samples, not IQ")
    component = component_type(hints.datatype or parse_name(path.name).datatype)
    return plain_recording(path, Layout(component, 0, path.stat().st_size))
