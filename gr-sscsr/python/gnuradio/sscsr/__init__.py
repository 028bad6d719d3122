"""GNU Radio blocks that name the signals in a stream, and put the labels to use."""

import logging
from typing import Any

from gnuradio.sscsr.classifier import classifier
from gnuradio.sscsr.gate import gate, tagger
from gnuradio.sscsr.radio import radio
from gnuradio.sscsr.recorder import recorder
from gnuradio.sscsr.zmq_labels import zmq_label_sink, zmq_label_source

from sscsr.errors import SscsrError

__all__ = ["SscsrError", "classifier", "gate", "radio", "recorder", "tagger", "zmq_label_sink", "zmq_label_source"]

_log = logging.getLogger("sscsr")
if not _log.hasHandlers():  # a generated flowgraph sets up no logging
    _log.addHandler(logging.StreamHandler())
    _log.handlers[0].setFormatter(logging.Formatter("sscsr: %(message)s"))
    _log.setLevel(logging.INFO)


def __getattr__(name: str) -> Any:
    if name != "display":
        raise AttributeError(name)
    from gnuradio.sscsr.qt_display import display  # only those who use it need Qt

    return display
