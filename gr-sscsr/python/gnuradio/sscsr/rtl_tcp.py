"""An RTL-SDR behind an rtl_tcp server."""

import select
import socket
import struct
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from enum import IntEnum
from urllib.parse import urlsplit

import numpy as np
from gnuradio.sscsr.feeds import WAIT_SECONDS, FeedFault, SampleDecoder
from gnuradio.sscsr.rtl_chips import CHIPS, SAMPLE_RATES
from gnuradio.sscsr.sources import Chunk
from gnuradio.sscsr.tuner import RadioSettings, Transfer, Tuner, check_within

from sscsr.errors import SscsrError

SCHEME = "rtl_tcp://"
DEFAULT_PORT = 1234
GREETING = struct.Struct(">4sII")
"""RTL0, the tuner's type, and its number of gain steps."""
CONNECT_SECONDS = 2.0
RETRY_SECONDS = 0.5
COMMAND_SECONDS = 0.25
"""Allowed for the server to carry out its commands, none of which it acknowledges."""
MAX_LAG_SECONDS = 1.0
RATE_CHECK_SECONDS = 3.0
RATE_MARGIN = 1.1
SURPLUS_SECONDS = 2.0
"""Of samples that the server may send at its earlier, higher rate, before it takes the new one."""
RECEIVE_BYTES = 1 << 22


class Command(IntEnum):
    FREQUENCY = 1
    SAMPLE_RATE = 2
    MANUAL_GAIN = 3
    GAIN = 4
    PPM = 5


def _host_and_port(url: str) -> tuple[str, int]:
    try:
        parts = urlsplit("//" + url.removeprefix(SCHEME))
        if parts.hostname and parts.hostname.encode("idna") and not (parts.path.strip("/") or parts.query):
            return parts.hostname, parts.port or DEFAULT_PORT
    except ValueError:
        pass
    raise SscsrError(f"{url!r} is not an address like {SCHEME}HOST:{DEFAULT_PORT}")


def _dial(address: tuple[str, int]) -> tuple[socket.socket, int, float]:
    """The connection, the tuner's type, and the seconds of a round trip."""
    began = time.monotonic()
    connection = socket.create_connection(address, CONNECT_SECONDS)
    round_trip = time.monotonic() - began
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    greeting = b""
    while len(greeting) < GREETING.size and (part := connection.recv(GREETING.size - len(greeting))):
        greeting += part
    if len(greeting) < GREETING.size or not greeting.startswith(b"RTL0"):
        raise ConnectionError("what answers is not an rtl_tcp server")
    return connection, GREETING.unpack(greeting)[1], round_trip


class RtlTcp(Tuner):
    remedy = "reconnecting"

    def __init__(self, url: str, settings: RadioSettings) -> None:
        check_within(settings.sample_rate, SAMPLE_RATES, "sample rate", "MS/s", 1e6)
        super().__init__(url, settings, round(settings.sample_rate))
        self._address = _host_and_port(url)
        self._uncorrected_ppm -= round(self._uncorrected_ppm)
        self._frequency_ranges = [(1, 2**32 - 1)]
        self._check_centres(settings.centres)
        self._connection: socket.socket | None = None
        self._dialler = ThreadPoolExecutor(1, "sscsr rtl_tcp")  # a blocked connect could not be stopped
        self._dialling: Future[tuple[socket.socket, int, float]] | None = None
        self._next_attempt = 0.0

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def recover(self) -> None:
        self.close()
        self._next_attempt = time.monotonic() + RETRY_SECONDS

    def read(self) -> list[Chunk] | None:
        try:
            if not self._connection:
                self._connect()
                return [] if self._connection else None
            chunks = super().read()
        except TimeoutError as error:
            raise FeedFault("it does not answer, or is serving another client") from error
        except OSError as error:
            raise FeedFault(error.strerror or str(error)) from error
        if chunks:
            self._check_pace()
        return chunks

    @property
    def _hidden_delay(self) -> float:
        return self._clock.lag  # the server queues what a slow link cannot carry

    def _connect(self) -> None:
        if not self._dialling and time.monotonic() < self._next_attempt:
            time.sleep(WAIT_SECONDS)
            return
        self._dialling = self._dialling or self._dialler.submit(_dial, self._address)
        if wait([self._dialling], WAIT_SECONDS).done:
            dialled, self._dialling = self._dialling, None
            self._connection, tuner_type, round_trip = dialled.result()
            self.settling_seconds = COMMAND_SECONDS + 2 * round_trip
            self._decoder = SampleDecoder(np.dtype(np.uint8))
            self._connected_at, self._received = time.monotonic(), 0
            self._clock.restart()
            self._set_up(tuner_type)

    def _set_up(self, tuner_type: int) -> None:
        chip, gain = CHIPS.get(tuner_type), self.settings.gain
        if chip:
            self._frequency_ranges = chip.frequencies
            self._check_centres(self._centres)
        self._send(Command.SAMPLE_RATE, round(self.sample_rate))
        if self.settings.ppm is not None:
            self._send(Command.PPM, round(self.settings.ppm))
        self._send(Command.MANUAL_GAIN, gain is not None)
        if gain is not None:
            asked, taken = chip.choose_gain(gain) if chip else (round(gain * 10),) * 2
            self._send(Command.GAIN, asked)
        self._tune()
        self._report_settings("automatic" if gain is None else f"{taken / 10:g} dB")

    def _check_pace(self) -> None:
        elapsed = time.monotonic() - self._connected_at
        if elapsed > RATE_CHECK_SECONDS and self._received / self.sample_rate > RATE_MARGIN * elapsed + SURPLUS_SECONDS:
            rates = f"about {self._received / elapsed / 1e6:.2g} MS/s, not {self.sample_rate / 1e6:.7g}"
            raise SscsrError(f"{self.name} did not take the sample rate: it sends {rates}")
        if self._clock.lag > MAX_LAG_SECONDS:
            raise FeedFault("the link or the server cannot keep up with this sample rate")

    def _send(self, command: Command, value: int) -> None:
        assert self._connection
        self._connection.sendall(struct.pack(">BI", command, value % 2**32))

    def _set_frequency(self, hertz: float) -> float:
        self._send(Command.FREQUENCY, round(hertz))
        return hertz

    def _receive(self) -> Transfer | None:
        assert self._connection
        if not select.select([self._connection], [], [], WAIT_SECONDS)[0]:
            return None
        if not (data := self._connection.recv(RECEIVE_BYTES)):
            raise FeedFault("the server closed the connection")
        return Transfer(self._decoder.decode(data), time.monotonic())
