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


def encode(value: Any) -> bytes:
    """Of a str, float, int or a dict of them. Several times quicker than building the PMT by calls."""
    if type(value) is float:
        return struct.pack(">Bd", DOUBLE, value)
    if type(value) is str:
        text = value.encode()
        return struct.pack(">BH", SYMBOL, len(text)) + text
    if type(value) is dict:
        return b"".join([_cell(key) + encode(item) for key, item in value.items()]) + bytes([NIL])
    return struct.pack(">Bi", INT32, value) if abs(value) < 2**31 else struct.pack(">Bq", INT64, value)


@lru_cache(8192)
def _cell(key: str) -> bytes:
    return bytes([DICT, PAIR]) + encode(key)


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
    while data[at] in (DICT, PAIR) and data[at + 1] == PAIR:
        key, at = _decode(data, at + 2)
        fields[key], at = _decode(data, at)
    if data[at] != NIL:
        raise ValueError(f"a PMT of type {data[at]} is not expected here")
    return fields, at + 1
