"""Names radio signals. This engine needs neither torch nor GNU Radio."""

from importlib import import_module
from typing import Any

from sscsr.errors import SscsrError

# Imported on first use, so that `sscsr --help` does not wait for NumPy.
_HOMES = {
    "Hints": "io.recordings",
    "Model": "infer.model",
    "StreamClassifier": "pipeline",
    "classify_recording": "pipeline",
    "open_recording": "io.recordings",
}
__all__ = ["SscsrError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"sscsr.{_HOMES[name]}"), name)
