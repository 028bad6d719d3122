"""GNU Radio's serialised PMT form, for the values that label records and file headers hold."""

import struct
from functools import lru_cache
from typing import Any

TRUE, FALSE, SYMBOL, INT32, DOUBLE, NIL, PAIR, DICT, UINT64, TUPLE, INT64 = 0, 1, 2, 3, 4, 6, 7, 9, 11, 12, 13
NUMBERS = {
    INT32: struct.Struct(">i"),
    DOUBLE: struct.Struct(">d"),
    UINT64: struct.Struct(">Q"),
    INT64: struct.Struct(">q"),
}
ENTRY_STARTS = (bytes([DICT, PAIR, SYMBOL]), bytes([PAIR, PAIR, SYMBOL]))
END = bytes([NIL])


def encode(fields: dict[str, Any]) -> bytes:
    """Values are str, float, int or such dicts. Several times quicker than building the PMT by calls."""
    parts: list[bytes] = []
    for key, value in fields.items():
        kind = type(value)
        if kind is str:
            parts += _entry(key, SYMBOL), _text(value)
        elif kind is dict:
            parts += _entry(key), encode(value)
        else:
            tag = DOUBLE if kind is float else INT32 if abs(value) < 2**31 else INT64
            parts += _entry(key, tag), NUMBERS[tag].pack(value)
    return b"".join(parts) + END


@lru_cache(8192)
def _text(text: str) -> bytes:
    return len(text.encode()).to_bytes(2, "big") + text.encode()


@lru_cache(8192)
def _entry(key: str, *tag: int) -> bytes:
    return ENTRY_STARTS[0] + _text(key) + bytes(tag)


def decode(data: bytes) -> Any:
    """Raises ValueError for anything malformed. Unlike GNU Radio's decoder, it interns no symbols."""
    try:
        return _decode(data, 0)[0]
    except (IndexError, TypeError, struct.error, RecursionError) as error:
        raise ValueError("not a serialised PMT") from error


def _decode(data: bytes, at: int) -> tuple[Any, int]:
    tag = data[at]
    if number := NUMBERS.get(tag):
        return number.unpack_from(data, at + 1)[0], at + 1 + number.size
    if tag in (TRUE, FALSE):
        return tag == TRUE, at + 1
    if tag == SYMBOL:
        end = at + 3 + (data[at + 1] << 8 | data[at + 2])
        if end > len(data):
            raise ValueError("a symbol is cut off")
        return data[at + 3 : end].decode(), end
    if tag == TUPLE:
        (count,), at, items = struct.unpack_from(">I", data, at + 1), at + 5, []
        for _ in range(count):
            item, at = _decode(data, at)
            items.append(item)
        return tuple(items), at
    fields = {}
    while data[at : at + 3] in ENTRY_STARTS:
        end = at + 5 + (data[at + 3] << 8 | data[at + 4])
        key = data[at + 5 : end].decode()
        if number := NUMBERS.get(data[end]):  # most values, so worth saving a call
            (fields[key],), at = number.unpack_from(data, end + 1), end + 1 + number.size
        else:
            fields[key], at = _decode(data, end)
    if data[at] != NIL:
        raise ValueError(f"a PMT of type {data[at]} is not expected here")
    return fields, at + 1
