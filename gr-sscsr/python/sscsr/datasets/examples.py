from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sscsr.dsp import MAX_POWER
from sscsr.errors import SscsrError
from sscsr.io.recordings import Hints
from sscsr.spec import InputSpec


@dataclass(frozen=True)
class Examples:
    """Transmissions of one class from one file, as the network sees them."""

    windows: np.ndarray
    """complex64 `[counts.sum(), window]`."""
    counts: np.ndarray
    """`[transmissions]`: how many consecutive windows belong to each."""
    label: str | None
    group: str
    """What a split keeps together: a file, or a run of rows in a data set."""
    snr_db: float = float("nan")
    one_capture: bool = False
    """The transmissions share one label that was given to them all, so evaluation counts them once."""

    def __post_init__(self) -> None:
        if not (np.abs(self.windows) < MAX_POWER**0.5).all():
            raise SscsrError(f"{self.group}: it holds NaN, infinity or values over {MAX_POWER**0.5:g}")

    @classmethod
    def ready_cut(cls, windows: np.ndarray, label: str | None, group: str, snr_db: float = float("nan")) -> "Examples":
        return cls(windows, np.ones(len(windows), int), label, group, snr_db)


@dataclass(frozen=True)
class Request:
    """What to read from a data set."""

    task: str | None = None
    window: int | None = None
    """Both follow from the data where they are None."""
    hints: Hints = field(default_factory=Hints)
    snr_db: tuple[float, float] = (-np.inf, np.inf)
    """Keep only examples whose stated SNR is in this range."""
    model: InputSpec | None = None
    """Set for fine-tuning and testing: the examples must suit this model."""
    testing: bool = False


class Dataset(NamedTuple):
    spec: InputSpec
    examples: Callable[[], Iterator[Examples]]


def ready_cut_spec(request: Request, window: int, task: str, conditioned: bool = False) -> InputSpec:
    wanted = request.model.window if request.model else request.window
    if wanted not in (None, window):
        raise SscsrError(f"its windows have {window} samples, not {wanted}")
    task = request.task or task
    sample_rate = None if task == "modulation" else request.hints.sample_rate
    return request.model or InputSpec(task, window, sample_rate, conditioned=conditioned)
