"""Live sources of samples: what they have in common, and the block that notices when one dies."""

import logging
import os
import select
import time
from collections.abc import Iterator

import numpy as np
from gnuradio.sscsr.clock import SampleClock
from gnuradio.sscsr.sources import NO_SAMPLES, Chunk, chunk_source
from gnuradio.sscsr.tags import GAP, time_tag

from sscsr.errors import SscsrError
from sscsr.io.recordings.recording import CHUNK, check_hz, to_complex

log = logging.getLogger("sscsr.blocks")

WAIT_SECONDS = 0.1
SILENCE_SECONDS = 2.5
REPORT_SPACING_SECONDS = 1.0


class FeedFault(Exception):
    """The source has stopped, or sent something that is not samples. The text says which."""


class Feed:
    """Samples that arrive at their own pace."""

    remedy: str | None = None
    """What is done about a fault, in words. With None, a fault ends the stream."""

    def __init__(self, name: str, sample_rate: float, lossless_seconds: float = 0.0) -> None:
        self.name, self.sample_rate = name, check_hz("sample rate", sample_rate, 1)
        self._clock = SampleClock(sample_rate, lossless_seconds)
        self._received = 0

    def open(self) -> None:
        """Start the samples. It may be called again after `close`."""

    def close(self) -> None:
        """Stop the samples."""

    def recover(self) -> None:
        """Prepare to read again after a fault."""
        self._clock.restart()

    def read(self) -> list[Chunk] | None:
        """Samples and tags, or None if nothing came in `WAIT_SECONDS`. Raises FeedFault, or EOFError at the end."""
        raise NotImplementedError

    def _dated(self, chunks: list[Chunk]) -> list[Chunk]:
        """Chunks that have just arrived, led by a time tag if one is due."""
        first = self._received
        self._received += sum(len(chunk) for chunk in chunks if isinstance(chunk, np.ndarray))
        self._clock.observe(self._received, time.monotonic())
        seconds = self._clock.correction(first)
        return chunks if seconds is None else [time_tag(seconds), *chunks]


class SampleDecoder:
    """Turns bytes of interleaved I and Q, cut at any point, into complex64."""

    def __init__(self, component: np.dtype) -> None:
        self._component, self.stride = component, 2 * component.itemsize
        self._part_sample = b""

    def decode(self, data: bytes) -> np.ndarray:
        data = self._part_sample + data
        whole = len(data) - len(data) % self.stride
        self._part_sample = data[whole:]
        return to_complex(np.frombuffer(data[:whole], self._component))


class PipeFeed(Feed):
    remedy = "waiting, as the pipe is still open"

    def __init__(self, descriptor: int, component: np.dtype, sample_rate: float) -> None:
        super().__init__("stdin", sample_rate)
        self._descriptor, self._decoder = descriptor, SampleDecoder(component)

    def read(self) -> list[Chunk] | None:
        if not select.select([self._descriptor], [], [], WAIT_SECONDS)[0]:  # a blocked read could not be stopped
            return None
        if data := os.read(self._descriptor, CHUNK * self._decoder.stride):
            return self._dated([self._decoder.decode(data)])
        raise EOFError if self._received else SscsrError("stdin ended before its first sample")


class live_source(chunk_source):
    """Streams a feed. It reports a fault or a silence, and then recovers or ends with `error` set."""

    def __init__(self, feed: Feed) -> None:
        super().__init__(iter(()))
        self._feed = feed
        self.fault: str | None = None
        """Why no samples are coming, while none are."""
        self._reported: dict[str, float] = {}

    def start(self) -> bool:
        self._chunks, self._held, self._ending = self._follow(), NO_SAMPLES, False
        return True

    def stop(self) -> bool:
        self._feed.close()
        return True

    def _follow(self) -> Iterator[Chunk]:
        self._feed.open()
        # Waits are counted instead of timed, so that a process that was suspended does not blame its source.
        empty_waits = 0
        while True:
            try:
                chunks = self._feed.read()
            except EOFError:
                return
            except FeedFault as fault:
                chunks, empty_waits = None, 0
                self._recover(str(fault))
            empty_waits = empty_waits + 1 if chunks is None else 0
            if empty_waits * WAIT_SECONDS >= SILENCE_SECONDS:
                empty_waits = 0
                self._recover(self.fault or "no samples are coming")
            if chunks and self.fault:
                self.fault = None
                self._report(logging.INFO, "samples are coming again" if self.samples_sent else "samples are coming")
                yield GAP
            yield from chunks or [NO_SAMPLES]

    def _recover(self, fault: str) -> None:
        if not self._feed.remedy:
            raise SscsrError(f"{self._feed.name}: {fault}; it may have been unplugged")
        if fault != self.fault:
            self._report(logging.WARNING, f"{fault}; {self._feed.remedy}")
        self.fault = fault
        self._feed.recover()

    def _report(self, level: int, news: str) -> None:
        if time.monotonic() >= self._reported.get(news, 0):  # good and bad frames may alternate
            self._reported[news] = time.monotonic() + REPORT_SPACING_SECONDS
            log.log(level, "%s: %s", self._feed.name, news)
