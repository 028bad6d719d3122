"""What a Python block needs so that GNU Radio does not crash on it or lose its last message."""

import inspect
import logging
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
import pmt
from gnuradio import gr  # type: ignore[attr-defined]

from sscsr.errors import SscsrError
from sscsr.io import pmt_bytes

log = logging.getLogger("sscsr.blocks")

LABELS = pmt.intern("labels")
WORK_DONE = -1
MAX_WAITING_LABELS = 8192
BACK_OFF_SECONDS = 0.002
_listeners: "weakref.WeakSet[Block]" = weakref.WeakSet()


def to_pmt(record: dict[str, Any]) -> Any:
    return pmt.deserialize_str(pmt_bytes.encode(record))


def from_pmt(message: Any) -> dict[str, Any]:
    """Raises ValueError for what is not a dict of plain values."""
    fields = pmt_bytes.decode(pmt.serialize_str(message))
    if not isinstance(fields, dict):
        raise ValueError("not a dict")
    return fields


class Block(gr.basic_block):
    error: Exception | None = None
    """What ended the stream early, if anything did."""

    def general_work(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        try:
            return self._process(inputs, outputs)
        except Exception as error:  # otherwise the thread dies and the flowgraph runs on, doing nothing
            self._fail(error)
            return WORK_DONE

    def _process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        """The `general_work` of a block that has streams."""
        raise NotImplementedError

    def _fail(self, error: Exception) -> None:
        self.error = error
        log.error("%s stopped: %s", self.name(), error, exc_info=not isinstance(error, SscsrError | OSError))

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [1] * ninputs

    def to_basic_block(self) -> Any:
        # C++ does not own a Python block, and crashes on one that was collected. So the flowgraph that
        # is connecting this one, a few calls up, is made to hold it.
        frame = inspect.currentframe()
        while frame := frame and frame.f_back:
            if frame.f_globals.get("__name__") == gr.hier_block2.__module__ and "self" in frame.f_code.co_varnames:
                vars(frame.f_locals["self"]).setdefault("_sscsr_blocks", set()).add(self)
                break
        return super().to_basic_block()

    def listen(self, port: Any, handler: Callable[[Any], None]) -> None:
        self.message_port_register_in(port)
        self.set_msg_handler(port, handler)
        self.msg_handlers.clear()  # a needless cycle, which would keep sockets open after `del`
        _listeners.add(self)


def _subscribers(block: gr.basic_block) -> list[Any]:
    """Pairs of a block's alias and its port."""
    pairs = block.message_subscribers(LABELS)
    return [pmt.nth(index, pairs) for index in range(pmt.length(pairs))]


class Audience:
    """The blocks of this package that take a block's labels. GNU Radio would let their queues grow without end."""

    def __init__(self, block: gr.basic_block) -> None:
        named = {listener.alias(): listener for listener in _listeners}
        aliases = ((str(pmt.car(pair)), pmt.cdr(pair)) for pair in _subscribers(block))
        self._queues = [(named[alias], port) for alias, port in aliases if alias in named]

    def is_behind(self) -> bool:
        return any(listener.nmsgs(port) > MAX_WAITING_LABELS for listener, port in self._queues)


class Outbox:
    """Publishes a block's labels up to and including its `stop()`.

    When a stream ends, GNU Radio tells the block's subscribers to exit before it calls `stop()`. So while the
    block runs, its subscribers belong to a stand-in, which tells them only after the last label.
    """

    def __init__(self, block: gr.basic_block) -> None:
        self._stand_in = gr.basic_block("sscsr outbox", None, None)
        self._stand_in.message_port_register_out(LABELS)
        self.audience = Audience(block)
        for subscriber in _subscribers(block):
            self._stand_in.message_port_sub(LABELS, subscriber)
            block.message_port_unsub(LABELS, subscriber)  # each start subscribes them again
        self._publish = self._stand_in.message_port_pub

    def publish(self, record: dict[str, Any]) -> None:
        self._publish(LABELS, to_pmt(record))

    def end_of_stream(self) -> None:
        self._stand_in.notify_msg_neighbors()
