"""Label records over ZeroMQ: one record a frame, as a serialised PMT dict or as JSON."""

import logging
import weakref
from collections.abc import Iterable
from typing import Any

import orjson
import zmq

from sscsr.errors import SscsrError
from sscsr.io import pmt_bytes
from sscsr.spec import MAX_NAME_BYTES

log = logging.getLogger(__name__)

DEFAULT_ADDRESS = "tcp://127.0.0.1:5555"
FORMATS = ("pmt", "json")
QUEUE_RECORDS = 50_000
LINGER_MS = 500
MAX_FRAME_BYTES = 1 << 16
RECONNECT_MS = 20
NUMBER_KEYS = ("confidence", "start", "length", "time", "frequency", "bandwidth", "snr_db", "seq")


def _close(context: zmq.Context, socket: zmq.Socket, linger_ms: int) -> None:
    # Not context.destroy(): in a garbage collection it has forgotten its sockets, and waits for them for ever.
    socket.close(linger_ms)
    context.term()


class Socket:
    """Closes, after at most half a second of sending, when it is dropped or the program ends."""

    def __init__(self, kind: int, addresses: Iterable[str]) -> None:
        context = zmq.Context()
        self.socket = context.socket(kind)
        self.close = weakref.finalize(self, _close, context, self.socket, LINGER_MS if kind == zmq.PUB else 0)
        self.socket.set_hwm(QUEUE_RECORDS)
        self.socket.setsockopt(zmq.RECONNECT_IVL, RECONNECT_MS)
        # ZeroMQ drops the connection for good on a frame past this, so smaller ones are refused by `parse`.
        self.socket.setsockopt(zmq.MAXMSGSIZE, 256 * MAX_FRAME_BYTES)
        if kind == zmq.SUB:
            self.socket.subscribe(b"")
        for address in addresses:
            try:
                (self.socket.bind if kind == zmq.PUB else self.socket.connect)(address)
            except zmq.ZMQError as error:
                self.close()
                verb = "publish on" if kind == zmq.PUB else "subscribe to"
                advice = f"; an address looks like {DEFAULT_ADDRESS}" if error.errno == zmq.EINVAL else ""
                raise SscsrError(f"cannot {verb} {address}: {zmq.strerror(error.errno)}{advice}") from error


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
