"""Blocks that hold the stream back until its labels are known."""

import heapq
import time
from collections.abc import Iterable
from typing import Any

import numpy as np
import pmt
from gnuradio import gr  # type: ignore[attr-defined]
from gnuradio.sscsr.base import to_pmt
from gnuradio.sscsr.classifier import classifier

from sscsr.history import History
from sscsr.record import Record

LABEL_TAG = pmt.intern("label")
STALL_SECONDS = 1.0
"""Python blocks are not told when their input has ended, so this long without input counts as its end."""
POLL_SECONDS = 0.01


class tagger(classifier):
    """A classifier that also passes its input on, delayed, with a tag on each transmission's first sample.

    The tag's key is "label" and its value is the label record. The input's own tags are kept.
    """

    OUTPUTS = (np.complex64,)

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self._history = History()
        self._tags: list[tuple[int, int, Any, Any]] = []
        self._tag_count = 0
        self._sent = 0
        self._last_input = 0.0

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [0 if self._sent < self.engine.position else 1]

    def _keep(self, samples: np.ndarray) -> None:
        position = self.engine.position
        if position < self._sent or not position:
            self._sent, self._tags = position, []
        self._history.append(position, samples)
        for tag in self.get_tags_in_range(0, position, position + len(samples)):
            self._queue_tag(tag.offset, tag.key, tag.value)

    def _queue_tag(self, position: int, key: Any, value: Any) -> None:
        self._tag_count += 1
        heapq.heappush(self._tags, (position, self._tag_count, key, value))

    def _emit(self, records: list[Record]) -> None:
        super()._emit(records)
        for record in records:
            self._note(record)

    def _note(self, record: Record) -> None:
        self._queue_tag(record["start"], LABEL_TAG, to_pmt(record))

    def _next_stretch(self) -> tuple[int, bool]:
        """Where the stretch that is due next ends, and whether it passes."""
        return self.engine.undecided, True

    def _work(self, samples: np.ndarray, outputs: list[np.ndarray]) -> int:
        if self._sent >= self.engine.undecided:
            if len(samples):
                super()._work(samples, outputs)
                self._last_input = time.monotonic()
            elif time.monotonic() - self._last_input > STALL_SECONDS:
                self._emit(self.engine.finish())
            else:
                time.sleep(POLL_SECONDS)
        stop, passing = self._next_stretch()
        stop = max(self._sent, min(stop, self._sent + len(outputs[0])) if passing else stop)
        count = stop - self._sent if passing else 0
        outputs[0][:count] = self._history.read(self._sent, self._sent + count)
        while self._tags and self._tags[0][0] < stop:
            position, _, key, value = heapq.heappop(self._tags)
            if passing:
                self.add_item_tag(0, self.nitems_written(0) + max(0, position - self._sent), key, value)
        self._sent = stop
        self._history.forget(stop)
        return count


class gate(tagger):
    """A tagger that passes only the transmissions of the chosen classes, from their first sample."""

    def __init__(self, classes: Iterable[str] | str = (), **options: Any) -> None:
        super().__init__(**options)
        self._chosen = self.engine.model.known(classes)
        self._open: list[tuple[int, int]] = []

    def set_classes(self, classes: Iterable[str] | str) -> None:
        self._chosen = self.engine.model.known(classes)

    def _note(self, record: Record) -> None:
        if record["label"] in self._chosen:
            super()._note(record)
            heapq.heappush(self._open, (record["start"], record["start"] + record["length"]))

    def _next_stretch(self) -> tuple[int, bool]:
        while self._open and self._open[0][1] <= self._sent:
            heapq.heappop(self._open)
        undecided = self.engine.undecided
        start, end = self._open[0] if self._open else (undecided, undecided)
        return (min(end, undecided), True) if start <= self._sent else (min(start, undecided), False)
