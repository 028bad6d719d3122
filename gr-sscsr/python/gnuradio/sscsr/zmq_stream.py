"""Samples from GNU Radio's ZMQ PUB Sink. Its own SUB Source dies in silence on a bad frame."""

import struct

import numpy as np
from gnuradio.sscsr.feeds import WAIT_SECONDS, Feed, FeedFault
from gnuradio.sscsr.sources import Chunk
from gnuradio.sscsr.tags import Tag, TaggedCentre, TaggedRate, hertz_tag

from sscsr.errors import SscsrError
from sscsr.io import pmt_bytes
from sscsr.io.recordings.recording import check_hz
from sscsr.io.sockets import Subscriber

QUEUE_FRAMES = 1000
BATCH_BYTES = 1 << 26
SAMPLE_BYTES = 8
TAG_HEADER = struct.Struct("=HBQQ")
"""The magic number, the version, the position of the frame's first sample, and the number of tags."""
TAG_HEADER_START = TAG_HEADER.pack(0x5FF0, 1, 0, 0)[:3]
TAG_POSITION = struct.Struct("=Q")
TUNING_TAGS = {setting.KEY: setting for setting in (TaggedRate, TaggedCentre)}

# Serialised PMTs, by their first byte.
SYMBOL, UNIFORM_VECTOR = 2, 10
SCALAR_BYTES = {0: 0, 1: 0, 3: 4, 4: 8, 5: 16, 6: 0, 11: 8, 13: 8}
PAIRS, SEQUENCES = (7, 9), (8, 12)
ELEMENT_BYTES = (1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 8, 16)


def _pmt_end(frame: bytes, at: int) -> int:
    """Where the PMT that starts at `at` ends. GNU Radio's decoder would allocate whatever a damaged count asks."""
    remaining = 1
    while remaining:
        kind, at, remaining = frame[at], at + 1, remaining - 1
        if kind == SYMBOL:
            at += 2 + struct.unpack_from(">H", frame, at)[0]
        elif kind in PAIRS:
            remaining += 2
        elif kind in SEQUENCES:
            at, remaining = at + 4, remaining + struct.unpack_from(">I", frame, at)[0]
        elif kind == UNIFORM_VECTOR:
            element, count, padding = struct.unpack_from(">BIB", frame, at)
            at += 6 + padding + count * ELEMENT_BYTES[element]
        else:
            at += SCALAR_BYTES[kind]
    return at


def _read_tag_header(frame: bytes) -> tuple[list[tuple[int, Tag]], int] | None:
    """The tuning tags with their places among the samples, and the header's size; None without a sound header."""
    if not frame.startswith(TAG_HEADER_START):
        return None
    try:
        *_, first, count = TAG_HEADER.unpack_from(frame)
        tags, at = [], TAG_HEADER.size
        for _ in range(count):
            key_at = at + TAG_POSITION.size
            value_at = _pmt_end(frame, key_at)
            source_at = _pmt_end(frame, value_at)
            key = frame[key_at + 3 : value_at].decode(errors="replace")
            if setting := TUNING_TAGS.get(key):
                hertz = check_hz(key, pmt_bytes.decode(frame[value_at:source_at]), setting.LEAST)
                tags.append((max(0, TAG_POSITION.unpack_from(frame, at)[0] - first), hertz_tag(key, hertz)))
            at = _pmt_end(frame, source_at)
    except (LookupError, ValueError, struct.error, SscsrError):
        return None
    return (sorted(tags, key=lambda tag: tag[0]), at) if at <= len(frame) else None


class ZmqFeed(Feed):
    remedy = "still listening"

    def __init__(self, address: str, sample_rate: float, tags: bool) -> None:
        """`tags`: the sink has Pass Tags on."""
        super().__init__(address, sample_rate)
        self._subscriber, self._tags = Subscriber(address, QUEUE_FRAMES), tags
        self._fault_due: FeedFault | None = None

    def read(self) -> list[Chunk] | None:
        if fault := self._fault_due:
            self._fault_due = None
            raise fault
        # All that is queued is taken at once, because only the newest frame shows the time.
        chunks: list[Chunk] = []
        size = 0
        while size < BATCH_BYTES and (frame := self._subscriber.receive(0 if chunks else WAIT_SECONDS)) is not None:
            size += len(frame)
            try:
                chunks += self._unpack(frame)
            except FeedFault as bad_frame:
                self._fault_due = bad_frame
                break
        return self._dated(chunks) if chunks else None

    def _unpack(self, frame: bytes) -> list[Chunk]:
        header = _read_tag_header(frame)
        if header and not self._tags:
            raise FeedFault("its frames carry tags, so pass --tags")
        if self._tags and not header:
            damaged = frame.startswith(TAG_HEADER_START)
            raise FeedFault("a frame's tags are damaged" if damaged else "a frame has no tags, so leave out --tags")
        tags, header_size = header or ([], 0)
        if (len(frame) - header_size) % SAMPLE_BYTES or not frame:
            raise FeedFault("a frame is not a whole number of complex floats")
        pieces = np.split(np.frombuffer(frame, np.complex64, offset=header_size), [place for place, _ in tags])
        chunks: list[Chunk] = [pieces[0]]
        for (_, tag), piece in zip(tags, pieces[1:], strict=True):
            chunks += tag, piece
        return chunks
