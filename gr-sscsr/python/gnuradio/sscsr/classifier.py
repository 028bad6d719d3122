import logging
import threading
import time
from collections import deque
from typing import Any

import numpy as np
import pmt
from gnuradio.sscsr.base import BACK_OFF_SECONDS, LABELS, WORK_DONE, Block, Outbox, from_pmt
from gnuradio.sscsr.clock import SampleClock
from gnuradio.sscsr.tags import GAP, HOST_CLOCK, TaggedCentre, TaggedRate

from sscsr.detect import DEFAULT_SENSITIVITY
from sscsr.errors import SscsrError
from sscsr.infer.model import Model
from sscsr.pipeline import Record, StreamClassifier

log = logging.getLogger("sscsr.blocks")

BUFFER = 1 << 20
"""Samples. GNU Radio's default of 8,191 would spend the time on calls."""
MOST_A_CALL = BUFFER // 4
BEHIND = BUFFER * 3 // 4
SHED_REPORT_SECONDS = 5
TAGGED_SETTINGS = {"rx_rate": "sample_rate", "rx_freq": "center_freq"}
RECEIVER_TAGS = {*TAGGED_SETTINGS, "rx_time", GAP.key}
UNTAGGED_SAMPLE_RATE = 1e6
MAX_OPEN_TIMES = 250
"""The engine remembers the last 256 times that it was given."""
SETTINGS = ("model", "sample_rate", "center_freq", "detect", "interval", "sensitivity")


def _setting(name: str) -> property:
    # Companion makes a live callback of an Embedded Python Block's argument if it is a property.
    return property(lambda block: block.settings[name], lambda block, value: block.configure(**{name: value}))


class classifier(Block):
    """Names the signals in a complex stream.

    In: complex64 samples, with rx_time, rx_freq and rx_rate tags if the radio gives them; on the port
    "control", a dict of new values for model, sample_rate, center_freq, detect, interval or sensitivity.
    Out: on the port "labels", one dict for each transmission.

    model: an .onnx file; empty for the bundled modulation model.
    sample_rate, center_freq: Hz, of the stream as it reaches this block. With a rate of None or a centre of 0,
        the tags are taken as they are; with no tag either, frequencies are offsets from the centre.
    detect: False classifies every window as it is, noise or not.
    provider: "auto", "cpu" or "cuda".
    interval: seconds between the records of a signal that goes on; 0 for each window.
    source: a name for this receiver.
    live: date records by the computer's clock, and skip samples when the input outruns the block.
    sensitivity: from 0, for only what is surely a signal, to 1, for all that may be one.
    """

    OUTPUTS: tuple[type, ...] = ()

    model = _setting("model")
    sample_rate = _setting("sample_rate")
    center_freq = _setting("center_freq")
    detect = _setting("detect")
    interval = _setting("interval")
    sensitivity = _setting("sensitivity")
    set_model, set_sample_rate, set_center_freq = model.fset, sample_rate.fset, center_freq.fset
    set_detect, set_interval, set_sensitivity = detect.fset, interval.fset, sensitivity.fset

    def __init__(
        self,
        model: str = "",
        sample_rate: float | None = None,
        center_freq: float = 0.0,
        detect: bool = True,
        threads: int = 1,
        provider: str = "auto",
        interval: float = 1.0,
        source: str = "",
        live: bool = False,
        sensitivity: float = DEFAULT_SENSITIVITY,
    ) -> None:
        super().__init__(f"SSCSR {type(self).__name__}", [np.complex64], list(self.OUTPUTS))
        self._tagged = {"sample_rate": TaggedRate(sample_rate), "center_freq": TaggedCentre(center_freq)}
        sample_rate = UNTAGGED_SAMPLE_RATE if sample_rate is None else sample_rate
        self.engine = StreamClassifier(
            Model(model, provider, threads), sample_rate, center_freq, detect, interval, source, sensitivity
        )
        self.shed_samples = 0
        self._live = live
        self._shed_reported = 0.0
        self._ending = False
        self._lock = threading.RLock()
        self._outbox: Outbox | None = None
        self._restart_clock()
        self.message_port_register_out(LABELS)
        self.listen(pmt.intern("control"), self._on_control)
        self.set_output_multiple(BUFFER // 2)  # sizes the input buffer; `start` lifts it again

    @property
    def settings(self) -> dict[str, Any]:
        return self.engine.settings | {"model": str(self.engine.model.path)}

    def configure(self, **changes: Any) -> bool:
        """Change settings while running. A bad value is reported, and the old settings stay."""
        try:
            if unknown := changes.keys() - set(SETTINGS):
                raise SscsrError(f"{min(unknown)!r} is not one of {', '.join(SETTINGS)}")
            old = self.engine.model
            if "model" in changes:
                changes["model"] = Model(str(changes["model"]), old.provider, old.threads)
            with self._lock:
                self._change(**changes)
                for name in changes.keys() & self._tagged.keys():
                    self._tagged[name].restate(changes[name])
                if old is not self.engine.model:
                    old.release_threads()
        except SscsrError as error:
            log.error("keeping the old settings: %s", error)
            return False
        return True

    def end_stream(self) -> None:
        """End as a file does, so that the signals still open get their labels."""
        self._ending = True

    def flush(self) -> None:
        """Label the signals that are still open, as when the source has stopped for now."""
        with self._lock:
            self._emit(self.engine.finish())

    def _on_control(self, message: Any) -> None:
        try:
            if pmt.is_pair(message) and pmt.is_symbol(pmt.car(message)):  # as GRC's Variable to Message sends
                message = pmt.dict_add(pmt.make_dict(), pmt.car(message), pmt.cdr(message))
            self.configure(**from_pmt(message))
        except (ValueError, TypeError):
            log.error("a control message must be a dict or a pair of a setting's name and its value")

    def start(self) -> bool:
        self.set_output_multiple(1)  # or the end of a stream would be dropped
        self._outbox = Outbox(self)
        self._dating_arrivals = self._live
        self._restart_clock()
        self._ending, self._starting = False, True
        return True

    def stop(self) -> bool:
        with self._lock:
            try:
                self._emit([] if self.error else self.engine.finish())
            except Exception as error:  # raising here would abort the process
                self._fail(error)
            if self._outbox and self.detail().done():
                self._outbox.end_of_stream()
            self._outbox = None
            self.engine.release()
        self.set_output_multiple(BUFFER // 2)
        return True

    def _process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        with self._lock:
            if self._starting:
                self._starting = False
                self.engine.seek(self.nitems_read(0))
            return WORK_DONE if self._ending else self._work(inputs[0], outputs)

    def _work(self, samples: np.ndarray, outputs: list[np.ndarray]) -> int:
        self._arrived = self.nitems_read(0) + len(samples), time.monotonic()
        shedding = self._live and len(samples) >= BEHIND
        if not shedding and self._outbox and self._outbox.audience.is_behind():
            time.sleep(BACK_OFF_SECONDS)
            return 0
        window = self.engine.model.spec.window
        count = len(samples) // window * window if shedding else min(len(samples), MOST_A_CALL)
        first, done = self.nitems_read(0), 0
        for tag in sorted(self.get_tags_in_window(0, 0, count), key=lambda tag: tag.offset):
            if str(tag.key) in RECEIVER_TAGS:
                self._take(samples[done : tag.offset - first], shedding, True)
                done = tag.offset - first
                self._apply(tag)
        self._take(samples[done:count], shedding, count < len(samples))
        self.consume_each(count)
        return 0

    def _apply(self, tag: Any) -> None:
        key = str(tag.key)
        if name := TAGGED_SETTINGS.get(key):
            self._change(**{name: self._tagged[name].follow(pmt.to_python(tag.value))})
        elif key == GAP.key:
            self.flush()
        elif self._live and not pmt.eq(tag.srcid, HOST_CLOCK):
            self._clock.restart()  # a radio's clock may read anything, but its tag can mark lost samples
        else:
            self._dating_arrivals = False
            self._set_time(float(np.sum(pmt.to_python(tag.value), dtype=float)))

    def _change(self, **changes: Any) -> None:
        old_rate = self.sample_rate
        self._emit(self.engine.change(**changes))
        if self.sample_rate != old_rate:
            self._restart_clock()

    def _restart_clock(self) -> None:
        self._clock = SampleClock(self.sample_rate)
        self._times: deque[tuple[int, float]] = deque(maxlen=MAX_OPEN_TIMES)
        """The positions and times that the engine was last given."""

    def _set_time(self, seconds: float) -> None:
        position = self.engine.position
        if self._times:
            last_position, last_seconds = self._times[-1]
            if abs((seconds - last_seconds) * self.sample_rate - (position - last_position)) < 1:
                return
            if len(self._times) == MAX_OPEN_TIMES and self._times[0][0] > self.engine.undecided:
                self.flush()  # or a long signal would lose the time of its start
        self._times.append((position, seconds))
        self.engine.set_time(seconds)

    def _take(self, samples: np.ndarray, shedding: bool, more_waiting: bool) -> None:
        if not len(samples):
            return
        if self._dating_arrivals:
            self._clock.observe(*self._arrived)
            if (seconds := self._clock.correction(self.engine.position)) is not None:
                self._set_time(seconds)
        self._keep(samples)
        self._emit(self.engine.skip(len(samples)) if shedding else self.engine.push(samples, more_waiting))
        if shedding:
            self.shed_samples += len(samples)
            if time.monotonic() - self._shed_reported > SHED_REPORT_SECONDS:
                self._shed_reported = time.monotonic()
                log.warning("the input is too fast: %d samples skipped so far", self.shed_samples)

    def _keep(self, samples: np.ndarray) -> None:
        """For blocks that need the samples again once their label is known."""

    def _emit(self, records: list[Record]) -> None:
        if self._outbox:
            for record in records:
                self._outbox.publish(record)
