"""What every radio does, whatever it is reached through: check settings, tune, scan, and drop stale samples."""

import logging
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from gnuradio.sscsr.feeds import Feed
from gnuradio.sscsr.sources import Chunk
from gnuradio.sscsr.tags import GAP, hertz_tag, time_tag

from sscsr.errors import SscsrError
from sscsr.io.recordings.recording import check_hz

log = logging.getLogger("sscsr.blocks")

TRANSFER_SAMPLES = 131_072
"""RTL-SDR and HackRF hand over this many at a time, so one transfer is under way at any retune."""
LOSSLESS_SECONDS = 3.0
MAX_PPM = 488
"""What the RTL2832's correction register holds."""

Ranges = Sequence[tuple[float, float]]


def check_within(value: float, ranges: Ranges, what: str, unit: str, scale: float = 1.0) -> None:
    """`scale` is the size of `unit`. With no ranges, the limits are not known."""
    if ranges and not any(low <= value <= high for low, high in ranges):
        spans = (" to ".join(f"{end / scale:.7g}" for end in sorted(set(span))) for span in ranges)
        raise SscsrError(f"this radio cannot take a {what} of {value / scale:.7g} {unit}: it takes {', '.join(spans)}")


def as_centres(center_freq: float | Sequence[float]) -> tuple[float, ...]:
    centres = tuple(check_hz("centre frequency", centre, 1) for centre in np.atleast_1d(center_freq).tolist())
    if not centres:
        raise SscsrError("a radio needs a centre frequency")
    return centres


@dataclass(frozen=True)
class RadioSettings:
    sample_rate: float
    centres: tuple[float, ...]
    """Hz. Several are scanned in turn."""
    gain: float | None
    """dB; None for the radio's default."""
    ppm: float | None
    """How fast the radio's crystal runs, in parts per million; None leaves the radio's own correction."""
    dwell: float
    """Seconds of samples that are kept at each centre."""

    def __post_init__(self) -> None:
        if not abs(self.ppm or 0) <= MAX_PPM:
            raise SscsrError(f"the ppm must be from -{MAX_PPM} to {MAX_PPM}, not {self.ppm:g}")
        if not 0 < self.dwell < math.inf:
            raise SscsrError(f"the dwell must be a number of seconds above 0, not {self.dwell:g}")
        if not math.isfinite(self.gain or 0):
            raise SscsrError(f"the gain must be a number of dB, not {self.gain:g}")


class Transfer(NamedTuple):
    samples: np.ndarray
    arrival: float
    """Seconds of `time.monotonic`."""
    follows_loss: bool = False


class Tuner(Feed):
    """A radio whose rx_freq tag lies on the first sample that was taken at that frequency.

    Drivers tag the next sample that they hand over, which may have waited in a queue since long before the retune.
    Here the sample clock says when each was taken, and those up to the end of the settling time are dropped.
    """

    settling_seconds: float
    """From a request to retune until the samples being taken are sure to be at the new frequency."""

    def __init__(self, name: str, settings: RadioSettings, sample_rate: float) -> None:
        """`sample_rate` is the one that the radio took."""
        super().__init__(name, sample_rate, LOSSLESS_SECONDS)
        self.settings = settings
        self.center_freq = settings.centres[0]
        self._frequency_ranges: Ranges = ()
        self._uncorrected_ppm = settings.ppm or 0.0
        self._centres = self._wanted_centres = settings.centres
        self._turn = 0
        self._dwell_left = math.inf
        self._fresh_from: float | None = None
        """While settling: the monotonic time from which samples are kept."""
        self._coerced: set[float] = set()

    def _set_frequency(self, hertz: float) -> float:
        """Returns the frequency that the radio took."""
        raise NotImplementedError

    def _receive(self) -> Transfer | None:
        raise NotImplementedError

    @property
    def _hidden_delay(self) -> float:
        """Seconds by which samples may be older than the sample clock says."""
        return 0.0

    def retune(self, centres: tuple[float, ...]) -> None:
        """May be called from any thread."""
        self._check_centres(centres)
        self._wanted_centres = centres

    def read(self) -> list[Chunk] | None:
        if self._wanted_centres != self._centres:
            self._centres, self._turn = self._wanted_centres, 0
            self._tune()
        if not (transfer := self._receive()):
            return None
        samples, first = transfer.samples, self._received
        chunks: list[Chunk] = []
        if transfer.follows_loss:
            self._clock.restart()
            chunks.append(GAP)
        self._received += len(samples)
        self._clock.observe(self._received, transfer.arrival)
        if self._fresh_from is None:
            if (seconds := self._clock.correction(first)) is not None:
                chunks.append(time_tag(seconds))
        else:
            wait = self._fresh_from + self._hidden_delay - self._clock.monotonic_time(first)
            stale = math.ceil(max(0, wait) * self.sample_rate)
            if stale >= len(samples):
                return []
            samples, self._fresh_from = samples[stale:], None
            tuning = hertz_tag("rx_rate", self.sample_rate), hertz_tag("rx_freq", self.center_freq)
            chunks = [GAP, *tuning, time_tag(self._clock.unix_time(first + stale))]
        chunks.append(samples[: math.ceil(min(self._dwell_left, len(samples)))])
        self._dwell_left -= len(samples)
        if self._dwell_left <= 0:
            self._turn = (self._turn + 1) % len(self._centres)
            self._tune()
        return chunks

    def _check_centres(self, centres: tuple[float, ...]) -> None:
        for centre in centres:
            check_within(centre, self._frequency_ranges, "centre frequency", "MHz", 1e6)

    def _tune(self) -> None:
        wanted, crystal = self._centres[self._turn], 1 + self._uncorrected_ppm * 1e-6
        taken = self._set_frequency(round(wanted / crystal)) * crystal
        self.center_freq = wanted if abs(taken - wanted) < 1 else taken
        if self.center_freq != wanted and wanted not in self._coerced:
            self._coerced.add(wanted)
            log.warning("%s: %.10g Hz became %.10g Hz", self.name, wanted, taken)
        self._fresh_from = time.monotonic() + TRANSFER_SAMPLES / self.sample_rate + self.settling_seconds
        self._dwell_left = self.settings.dwell * self.sample_rate if len(self._centres) > 1 else math.inf

    def _report_settings(self, gain: str) -> None:
        centres = self._centres
        tuning = (
            f"scanning {len(centres)} centres from {min(centres) / 1e6:.10g} to {max(centres) / 1e6:.10g} MHz"
            if len(centres) > 1
            else f"{self.center_freq / 1e6:.10g} MHz"
        )
        correction = f", corrected by {self.settings.ppm:g} ppm" if self.settings.ppm else ""
        log.info("%s: %s, %.10g MS/s, gain %s%s", self.name, tuning, self.sample_rate / 1e6, gain, correction)
