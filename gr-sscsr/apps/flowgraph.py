"""Running a flowgraph from a command: to its end, or until a signal or the window's close button."""

import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any

from gnuradio import gr, sscsr  # type: ignore[attr-defined]
from gnuradio.sscsr.base import LABELS, Block, from_pmt
from gnuradio.sscsr.feeds import live_source
from gnuradio.sscsr.sources import chunk_source

from sscsr.cli import INTERRUPTED
from sscsr.errors import SscsrError
from sscsr.record import Record

GRACE_SECONDS = 0.3


class callback_sink(Block):
    def __init__(self, callback: Callable[[Record], None]) -> None:
        super().__init__("SSCSR callback", None, None)
        self._callback = callback
        self.listen(LABELS, self._on_label)

    def _on_label(self, message: Any) -> None:
        try:
            if not self.error:
                self._callback(from_pmt(message))
        except Exception as error:  # the command raises it again, in the main thread
            self.error = error


def add_window(top: gr.top_block, source: Any, classifier: sscsr.classifier) -> Any:
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise SscsrError("--gui needs a screen, and DISPLAY is not set")
    from PyQt5.QtWidgets import QApplication

    application = QApplication(["sscsr"])
    display = sscsr.display(classifier.sample_rate, classifier.center_freq or 0)
    top.connect(source, display)
    top.msg_connect(classifier, "labels", display, "labels")
    display.qwidget().setWindowTitle("gr-sscsr")
    display.qwidget().resize(1200, 620)
    display.qwidget().show()
    return application


def run_to_end(
    top: gr.top_block,
    classifier: sscsr.classifier,
    application: Any = None,
    done: Callable[[], bool] = lambda: False,
    source: chunk_source | None = None,
) -> None:
    """`done` is called several times a second. With `source`, a stream that is silent also ends in order."""
    interrupted = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: interrupted.set())
    top.start()
    waiter = threading.Thread(target=top.wait, daemon=True)
    waiter.start()
    try:
        while waiter.is_alive() and not interrupted.is_set() and not classifier.error and not done():
            waiter.join(0.02 if application else 0.1)
            if isinstance(source, live_source) and source.fault and classifier.engine.position >= source.samples_sent:
                classifier.flush()  # its last signals would wait for the source to come back
            if application:
                application.processEvents()
                if not any(window.isVisible() for window in application.topLevelWidgets()):
                    break
    finally:
        classifier.end_stream()
        if source:
            source.end_stream()
        waiter.join(GRACE_SECONDS)
        if waiter.is_alive():
            top.stop()
            waiter.join(GRACE_SECONDS)
        if waiter.is_alive() and interrupted.is_set():  # a block is stuck, as on a pipe that nobody reads
            os._exit(INTERRUPTED)
        waiter.join()
