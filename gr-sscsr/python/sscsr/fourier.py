"""Single-precision FFTs along the last axis, through FFTW, which is three to five times as fast as SciPy's here.

No transform is scaled, so a round trip multiplies by its size.
"""

import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np

MOST_BYTES = 96 << 20
"""Of the buffers of the plans that are kept."""

Kind = Literal["forward", "backward", "real"]

_idle: dict[tuple[tuple[int, ...], Kind], list[Any]] = defaultdict(list)
_planning = threading.Lock()
"""FFTW makes and destroys plans in one thread at a time."""
_bytes = 0


def _new_plan(shape: tuple[int, ...], kind: Kind) -> Any:
    global _bytes
    import pyfftw

    given = pyfftw.empty_aligned(shape, np.float32 if kind == "real" else np.complex64)
    result = pyfftw.empty_aligned((*shape[:-1], shape[-1] // 2 + 1) if kind == "real" else shape, np.complex64)
    with _planning:
        _bytes += given.nbytes + result.nbytes
        if _bytes > MOST_BYTES:
            _idle.clear()
            _bytes = 0
        # An estimated plan takes no time to make, and is the same in every run.
        direction = "FFTW_BACKWARD" if kind == "backward" else "FFTW_FORWARD"
        return pyfftw.FFTW(given, result, direction=direction, flags=("FFTW_ESTIMATE", "FFTW_DESTROY_INPUT"))


@contextmanager
def planned(shape: tuple[int, ...], kind: Kind = "forward") -> Iterator[Any]:
    """A plan for this thread alone. Fill its `input_array`, call `execute()`, and read its `output_array`."""
    try:
        plan = _idle[shape, kind].pop()
    except IndexError:
        plan = _new_plan(shape, kind)
    yield plan
    _idle[shape, kind].append(plan)


def transform(values: np.ndarray, size: int | None = None, kind: Kind = "forward") -> np.ndarray:
    """complex64. The values are padded with zeros to `size`."""
    count = values.shape[-1]
    with planned((*values.shape[:-1], size or count), kind) as plan:
        given = plan.input_array
        given[..., :count], given[..., count:] = values, 0
        plan.execute()
        return plan.output_array.copy()


def transform_size(count: int) -> int:
    """At most a quarter more. So few sizes occur that their plans are kept."""
    step = 1 << max(0, count.bit_length() - 3)
    return -(-count // step) * step


def nearest_size(count: int) -> int:
    """The same for a size that must be within 3% of `count`."""
    step = 1 << max(0, count.bit_length() - 5)
    return round(count / step) * step
