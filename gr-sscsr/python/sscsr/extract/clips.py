"""A transmission's own band, cut from the stream to be saved."""

from typing import NamedTuple

import numpy as np

from sscsr.extract.channeliser import Channeliser
from sscsr.history import History
from sscsr.record import Record

BANDWIDTHS = 4
"""A clip is this much wider than its signal, so that the detector finds noise beside it."""
LEAST_SPAN_HZ = 45e3
"""A device model of a 250 kS/s stream looks at about this much, however narrow the device."""
LEAD = 2048
"""Of a clip's own samples, before the transmission."""
LONGEST_LEAD = 1 << 18
"""Of the stream's."""


class Clip(NamedTuple):
    values: np.ndarray
    """int16, I and Q in turn, scaled to its peak."""
    sample_rate: float
    center_freq: float
    """Hz. An offset from the stream's centre, if that is not known."""
    record: Record
    """With its place in the clip."""


class Clipper:
    """Holds consecutive samples of one tuning."""

    def __init__(self, sample_rate: float, center_freq: float | None) -> None:
        self.tuning = sample_rate, center_freq
        self.history = History()
        self._channeliser = Channeliser(self.history)

    def forget(self, before: int) -> None:
        """No later record starts before that position."""
        self.history.forget(self._channeliser.forget(before - LONGEST_LEAD))

    def clip(self, record: Record) -> Clip:
        """A record without a band, as `detect=False` gives, gets the whole stream's."""
        rate, centre = self.tuning[0], self.tuning[1] or 0
        span = max(BANDWIDTHS * record.get("bandwidth", rate), LEAST_SPAN_HZ) / rate
        lead = min(LEAD * self._channeliser.decimation(span), LONGEST_LEAD)
        start, end = max(self.history.oldest, record["start"] - lead), record["start"] + record["length"]
        offset = (record.get("frequency", centre) - centre) / rate
        samples, first, decimation, shift = self._channeliser.cut(start, end, offset, span, self.history.end)
        values = samples.view(np.float32)
        values = np.rint(values * (32767 / max(float(np.abs(values).max()), 1e-30))).astype("<i2")
        within = max(0, record["start"] - first) // decimation
        placed = record | {"start": within, "length": len(samples) - within}
        return Clip(values, rate / decimation, centre + shift * rate, placed)
