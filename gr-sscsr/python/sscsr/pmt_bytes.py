"""GNU Radio's serialised PMT form, for the values that label records and file headers hold."""

import struct
from typing import Any

TRUE, FALSE, SYMBOL, INT32, DOUBLE, NIL, PAIR, DICT, UINT64, TUPLE, INT64 = 0, 1, 2, 3, 4, 6, 7, 9, 11, 12, 13
NUMBERS = {INT32: ">i", DOUBLE: ">d", UINT64: ">Q", INT64: ">q"}
CELL = bytes([DICT, PAIR])


def encode(value: Any) -> bytes:
    """Of a str, float, int or a dict of them. Several times quicker than building the PMT by calls."""
    if type(value) is float:
        return struct.pack(">Bd", DOUBLE, value)
    if type(value) is str:
        text = value.encode()
        return struct.pack(">BH", SYMBOL, len(text)) + text
    if type(value) is dict:
        return b"".join([CELL + encode(key) + encode(item) for key, item in value.items()]) + bytes([NIL])
    return struct.pack(">Bi", INT32, value) if abs(value) < 2**31 else struct.pack(">Bq", INT64, value)


def decode(data: bytes) -> Any:
    """Raises ValueError for anything malformed. Unlike GNU Radio's decoder, it interns no symbols."""
    try:
        return _decode(data, 0)[0]
    except (IndexError, TypeError, struct.error, RecursionError) as error:
        raise ValueError("not a serialised PMT") from error


def _decode(data: bytes, at: int) -> tuple[Any, int]:
    tag = data[at]
    if tag in NUMBERS:
        return struct.unpack_from(NUMBERS[tag], data, at + 1)[0], at + 1 + struct.calcsize(NUMBERS[tag])
    if tag in (TRUE, FALSE):
        return tag == TRUE, at + 1
    if tag == SYMBOL:
        (size,) = struct.unpack_from(">H", data, at + 1)
        return struct.unpack_from(f"{size}s", data, at + 3)[0].decode(), at + 3 + size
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
