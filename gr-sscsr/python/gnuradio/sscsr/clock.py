"""The time at which a live stream's samples were taken, by the computer's clock."""

import math
import time
from collections import deque

ENVELOPE_SECONDS = 1.0
TOLERANCE_SECONDS = 0.002
CORRECTION_SPACING_SECONDS = 0.1
WORST_CRYSTAL = 200e-6


class SampleClock:
    """Dates samples from when they arrive, so the error of the radio's crystal cannot add up.

    A sample arrives after it was taken, by a delay that varies. The arrival that was least delayed, among the
    recent ones, dates the stream: this is the lower envelope of arrival time against position.
    """

    def __init__(self, sample_rate: float, lossless_seconds: float = 0.0) -> None:
        """`lossless_seconds`: for a source that reports its losses, the length of stream that the envelope spans.

        A pause in such a stream is a delay, and the samples that follow keep their times. In any other stream a
        pause is taken as a loss, and the envelope spans the last second of arrivals.
        """
        self._sample_rate, self._lossless_seconds = sample_rate, lossless_seconds
        self.restart()

    def restart(self) -> None:
        """Forget the arrivals so far, as after a loss of samples."""
        # Pairs of when an arrival leaves the envelope, and the monotonic time that it implies for position 0.
        self._origins: deque[tuple[float, float]] = deque()
        self._earliest_ever = math.inf
        self._announced: tuple[int, float] | None = None

    def observe(self, position: int, arrival: float) -> None:
        """The samples before `position` had all come by `arrival`, in seconds of `time.monotonic`."""
        elapsed = position / self._sample_rate
        origin = arrival - elapsed
        now, span = (elapsed, self._lossless_seconds) if self._lossless_seconds else (arrival, ENVELOPE_SECONDS)
        while self._origins and self._origins[-1][1] >= origin:
            self._origins.pop()
        self._origins.append((now + span, origin))
        while self._origins[0][0] < now:
            self._origins.popleft()
        self._slowest_crystal = elapsed * WORST_CRYSTAL
        self._earliest_ever = min(self._earliest_ever, origin - self._slowest_crystal)

    @property
    def lag(self) -> float:
        """Seconds by which the stream has fallen behind since the restart, beyond what a crystal can explain."""
        return max(0.0, self._origins[0][1] - self._slowest_crystal - self._earliest_ever) if self._origins else 0.0

    def monotonic_time(self, position: int) -> float:
        return self._origins[0][1] + position / self._sample_rate

    def unix_time(self, position: int) -> float:
        seconds = self.monotonic_time(position) + time.time() - time.monotonic()
        self._announced = position, seconds
        return seconds

    def correction(self, position: int) -> float | None:
        """The Unix time at `position`, or None if counting samples on from the last one given is still right."""
        if self._announced:
            elapsed = (position - self._announced[0]) / self._sample_rate
            error = self.monotonic_time(position) + time.time() - time.monotonic() - self._announced[1] - elapsed
            if abs(error) < TOLERANCE_SECONDS or (
                elapsed < CORRECTION_SPACING_SECONDS and error < ENVELOPE_SECONDS / 2
            ):
                return None
        return self.unix_time(position)
