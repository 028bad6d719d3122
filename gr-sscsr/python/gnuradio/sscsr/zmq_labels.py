import logging
import threading
from typing import Any

import orjson
import pmt
import zmq
from gnuradio.sscsr.base import BACK_OFF_SECONDS, LABELS, Audience, Block, from_pmt, to_pmt

from sscsr.errors import SscsrError
from sscsr.io.sockets import DEFAULT_ADDRESS, FORMATS, Socket, Subscriber, parse

log = logging.getLogger("sscsr.blocks")

POLL_SECONDS = 0.1


class zmq_label_sink(Block):
    """Publishes the records from the port "labels" on a ZeroMQ PUB socket, one a frame.

    format: "pmt", which GNU Radio's ZMQ SUB Message Source reads, or "json".
    A subscriber that falls 50,000 records behind misses some; it never stalls the flowgraph.
    """

    def __init__(self, address: str = DEFAULT_ADDRESS, format: str = "pmt") -> None:
        super().__init__("SSCSR ZMQ label sink", None, None)
        if format not in FORMATS:
            raise SscsrError(f"the format must be pmt or json, not {format!r}")
        self._as_json = format == "json"
        self._publisher = Socket(zmq.PUB, [address])
        self.listen(LABELS, self._on_label)

    def last_endpoint(self) -> str:
        """The address, with the port filled in if it was given as *."""
        return self._publisher.socket.getsockopt_string(zmq.LAST_ENDPOINT)

    def close(self) -> None:
        """Free the port now rather than when the block is dropped."""
        self._publisher.close()

    def _on_label(self, message: Any) -> None:
        self._send(message)
        for _ in range(self.nmsgs(LABELS)):  # cheaper than being called for each
            self._send(self.delete_head_nowait(LABELS))

    def _send(self, message: Any) -> None:
        try:
            frame = orjson.dumps(from_pmt(message)) if self._as_json else pmt.serialize_str(message)
            self._publisher.socket.send(frame)
        except (ValueError, TypeError, zmq.ZMQError) as error:
            log.warning("a message was not published: %s", error)


class zmq_label_source(Block):
    """Subscribes to a label sink of either format, and gives its records on the port "labels"."""

    def __init__(self, address: str = DEFAULT_ADDRESS) -> None:
        super().__init__("SSCSR ZMQ label source", None, None)
        self._subscriber = Subscriber(address)
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None
        self.message_port_register_out(LABELS)

    def start(self) -> bool:
        self._stopping.clear()
        self._thread = threading.Thread(None, self._receive, "sscsr label source", [Audience(self)], daemon=True)
        self._thread.start()
        return True

    def stop(self) -> bool:
        self._stopping.set()
        if self._thread:
            self._thread.join()
        return True

    def _receive(self, audience: Audience) -> None:
        while not self._stopping.is_set():
            if audience.is_behind():  # ZeroMQ's own queue has a limit
                self._stopping.wait(BACK_OFF_SECONDS)
            elif (frame := self._subscriber.receive(POLL_SECONDS)) is not None and (record := parse(frame)):
                self.message_port_pub(LABELS, to_pmt(record))
