"""The two ways to turn a stream at one tuning into verdicts: find its signals, or take every window."""

from typing import NamedTuple

from sscsr.infer.decide import Verdict


class Finding(NamedTuple):
    """Positions count from the stage's first sample. Frequencies are in cycles a sample."""

    verdict: Verdict
    start: int
    end: int
    centre: float | None = None
    width: float | None = None
    snr: float | None = None
