from dataclasses import dataclass

import numpy as np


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

    @classmethod
    def ready_cut(
        cls, windows: np.ndarray, label: str | None, group: str, snr_db: float = float("nan")
    ) -> "Examples":
        return cls(windows, np.ones(len(windows), int), label, group, snr_db)
