"""Label records over ZeroMQ: one record a frame, as a serialised PMT dict or as JSON."""

import contextlib
import logging
import time
import weakref
from collections.abc import Iterable
from typing import Any

import orjson
import zmq
from zmq.utils.monitor import recv_monitor_message

from sscsr.errors import SscsrError
from sscsr.io import pmt_bytes
from sscsr.spec import MAX_NAME_BYTES

log = logging.getLogger(__name__)

DEFAULT_ADDRESS = "tcp://127.0.0.1:5555"
FORMATS = ("pmt", "json")
QUEUE_RECORDS = 50_000
LINGER_MS = 500
MAX_FRAME_BYTES = 1 << 16
MAX_READ_BYTES = 1 << 26
"""ZeroMQ drops the connection on a larger frame, without reading it."""
RECONNECT_MS = 20
DROP_REPORT_SECONDS = 2
KEEPALIVE = {zmq.TCP_KEEPALIVE: 1, zmq.TCP_KEEPALIVE_IDLE: 2, zmq.TCP_KEEPALIVE_INTVL: 2, zmq.TCP_KEEPALIVE_CNT: 5}
"""A subscriber sends nothing, so without these probes it would never notice a publisher that lost power."""
NUMBER_KEYS = ("confidence", "start", "length", "time", "frequency", "bandwidth", "snr_db", "seq")


def _close(context: zmq.Context, sockets: list[zmq.Socket], linger_ms: int) -> None:
    # Not context.destroy(): in a garbage collection it has forgotten its sockets, and waits for them for ever.
    for socket in sockets:
        socket.close(linger_ms)
    context.term()


class Socket:
    """Closes, after at most half a second of sending, when it is dropped or the program ends."""

    def __init__(self, kind: int, addresses: Iterable[str], queue_frames: int = QUEUE_RECORDS) -> None:
        context = zmq.Context()
        self.socket = context.socket(kind)
        self._sockets = [self.socket]
        self.close = weakref.finalize(self, _close, context, self._sockets, LINGER_MS if kind == zmq.PUB else 0)
        self.socket.set_hwm(queue_frames)
        self.socket.setsockopt(zmq.RECONNECT_IVL, RECONNECT_MS)
        self.socket.setsockopt(zmq.MAXMSGSIZE, MAX_READ_BYTES)
        if kind == zmq.SUB:
            self.socket.subscribe(b"")
            for option, value in KEEPALIVE.items():
                self.socket.setsockopt(option, value)
        for address in addresses:
            self._attach(address)

    def _attach(self, address: str) -> None:
        publishing = self.socket.type == zmq.PUB
        try:
            (self.socket.bind if publishing else self.socket.connect)(address)
        except zmq.ZMQError as error:
            self.close()
            verb = "publish on" if publishing else "subscribe to"
            advice = f"; an address looks like {DEFAULT_ADDRESS}" if error.errno == zmq.EINVAL else ""
            raise SscsrError(f"cannot {verb} {address}: {zmq.strerror(error.errno)}{advice}") from error


class Subscriber(Socket):
    """Connects again after an oversized or garbled frame, which makes ZeroMQ itself give up for good."""

    def __init__(self, address: str, queue_frames: int = QUEUE_RECORDS) -> None:
        super().__init__(zmq.SUB, [], queue_frames)
        self.address = address
        self._monitor = self.socket.get_monitor_socket(zmq.EVENT_CONNECTED | zmq.EVENT_DISCONNECTED)
        self._sockets.append(self._monitor)
        self._dropped, self._next_report = False, 0.0
        self._attach(address)

    def receive(self, seconds: float) -> bytes | None:
        """The next frame, without any topic frame before it, or None if none comes in time."""
        if self.socket.poll(round(seconds * 1000)):
            return self.socket.recv_multipart()[-1]
        while self._monitor.poll(0):
            self._dropped = recv_monitor_message(self._monitor)["event"] == zmq.EVENT_DISCONNECTED
        if self._dropped and not self.socket.poll(0):  # disconnecting discards the frames that are queued
            self._dropped = False
            self._report_drop()
            with contextlib.suppress(zmq.ZMQError):
                self.socket.disconnect(self.address)
            self._attach(self.address)
        return None

    def _report_drop(self) -> None:
        if time.monotonic() >= self._next_report:
            self._next_report = time.monotonic() + DROP_REPORT_SECONDS
            log.warning("%s: the publisher has gone, or sent an unreadable frame; reconnecting", self.address)


def _plain(value: Any) -> bool:
    if isinstance(value, str):
        return value.isprintable() and len(value.encode()) <= MAX_NAME_BYTES
    return type(value) in (int, float) and abs(value) < 2**63


def parse(frame: bytes) -> dict[str, Any] | None:
    """A record in either format. Anything else is reported, and gives None."""
    try:
        if len(frame) > MAX_FRAME_BYTES:
            raise ValueError
        record = orjson.loads(frame) if frame[:1] == b"{" else pmt_bytes.decode(frame)
        scores = record.get("scores", {})
        values = [*record, *scores, *scores.values(), *(value for key, value in record.items() if key != "scores")]
        texts = (record["label"], record.get("source", ""))
        if (
            all(map(_plain, values))
            and all(isinstance(text, str) for text in texts)
            and not any(isinstance(record.get(key), str) for key in NUMBER_KEYS)
        ):
            return record
    except (ValueError, KeyError, AttributeError, RecursionError):
        pass
    log.warning("ignoring a frame of %d bytes that is not a label record", len(frame))
    return None
