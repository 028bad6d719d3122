"""SigMF metadata of any version. Each field is checked against the `sigmf` library's schema as it is used."""

import json
import math
import re
from collections.abc import Iterator
from datetime import timezone
from functools import cache
from pathlib import Path
from typing import IO, Any

from sscsr.errors import SscsrError

MAX_BYTES = 1 << 28
DECIMAL = re.compile(r"\s*-?\d{1,30}(\.\d*)?(e[+-]?\d\d?)?\s*", re.ASCII | re.IGNORECASE)
OTHER_KEYS = {
    "core:frequency": ("frequency", "core:center_frequency"),
    "core:sample_rate": ("sdrangel:sample_rate", "core:sampling_rate"),
}
"""What SDRangel, and data sets from before version 1.0, call the same thing."""


@cache
def _validator(key: str) -> Any:
    import jsonschema
    from sigmf.schema import get_schema

    sections = get_schema()["properties"].values()
    rules = (section.get("items", section)["properties"].get(key) for section in sections)
    return jsonschema.Draft202012Validator(next(filter(None, rules)))


class Fields:
    """The global object, one capture or one annotation. A field that is never asked for cannot spoil a file."""

    def __init__(self, values: Any, place: str) -> None:
        if not isinstance(values, dict):
            raise SscsrError(f"{place} in its metadata must be an object, not {values!r:.60}")
        self.values, self._place = values, place

    def get(self, key: str, default: Any = None) -> Any:
        spelling = next((each for each in (key, *OTHER_KEYS.get(key, ())) if self.values.get(each) is not None), None)
        if spelling is None:
            return default
        value, validator = self.values[spelling], _validator(key)
        kind = validator.schema["type"]
        if kind in ("number", "integer") and isinstance(value, str) and DECIMAL.fullmatch(value):
            value = float(value)
        if key == "core:sample_rate" and value == 0:  # recorders' way to say that they don't know
            return default
        if isinstance(value, float) and not math.isfinite(value):
            raise self.fault(spelling, f"{value} is not a finite number")
        if error := next(validator.iter_errors(value), None):
            raise self.fault(spelling, error.message)
        return int(value) if kind == "integer" else value

    def unix_time(self) -> float | None:
        """Takes more forms than the library does, such as an offset from UTC or a missing Z."""
        from dateutil.parser import isoparse

        stamp = self.values.get("core:datetime")
        try:
            moment = isoparse(stamp) if stamp else None
        except (ValueError, TypeError, AttributeError, OverflowError) as error:
            raise self.fault("core:datetime", f"{stamp!r} is not like 2024-01-31T12:00:00Z") from error
        return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp() if moment else None

    def fault(self, key: str, problem: str) -> SscsrError:
        return SscsrError(f"{key} in {self._place}: {problem:.200}")


class Metadata:
    def __init__(self, document: Any) -> None:
        self.document = document
        """All that the file holds."""
        self.body: Any = document.get("_metadata", document) if isinstance(document, dict) else None
        """The object with the three sections, which early versions of the library wrapped in another."""
        if not isinstance(self.body, dict) or "global" not in self.body:
            raise SscsrError('its metadata has no "global" object')
        self.about = Fields(self.body["global"], "global")

    @classmethod
    def load(cls, file: IO[bytes], size: int) -> "Metadata":
        if size > MAX_BYTES:
            raise SscsrError(f"its metadata is over the limit of {MAX_BYTES >> 20} MB")
        try:
            return cls(json.loads(file.read(size)))
        except (ValueError, RecursionError) as error:
            raise SscsrError(f"its metadata is not valid UTF-8 JSON: {error}") from error

    @classmethod
    def read(cls, path: Path) -> "Metadata":
        with path.open("rb") as file:
            return cls.load(file, path.stat().st_size)

    def section(self, name: str) -> Iterator[Fields]:
        """`name` is "captures" or "annotations". Early files give a lone one without its list."""
        items = self.body.get(name) or []
        if not isinstance(items, list | dict):
            raise SscsrError(f"{name} in its metadata must be a list, not {items!r:.60}")
        for number, item in enumerate([items] if isinstance(items, dict) else items):
            yield Fields(item, f"{name}[{number}]")
