"""Files in the layouts that recorders write."""

import json
import struct

import numpy as np
from helpers import RATE

JANUARY_2 = 1704164645
"""2024-01-02 03:04:05 UTC."""


def encoded(samples, component):
    component, values = np.dtype(component), samples.view(np.float32).astype(float)
    if component.kind != "f":
        half = 2.0 ** (8 * component.itemsize - 1)
        values = np.rint(values * half + (half - 0.5) * (component.kind == "u"))
    return values.astype(component)


def samples_of(recording):
    return np.concatenate([chunk for segment in recording.segments for chunk in segment.chunks()])


def write_sigmf(folder, data, datatype="cf32_le", captures=(), annotations=(), **about):
    fields = {"datatype": datatype, "version": "1.2.5", "sample_rate": RATE} | about
    metadata = {
        "global": {f"core:{key}": value for key, value in fields.items()},
        "captures": captures,
        "annotations": annotations,
    }
    (folder / about.get("dataset", "r.sigmf-data")).write_bytes(data)
    (folder / "r.sigmf-meta").write_text(json.dumps(metadata))
    return folder / "r.sigmf-meta"


def riff_chunk(name, body):
    return name + struct.pack("<I", len(body)) + body + bytes(len(body) % 2)


def write_wav(path, chunks, bits=16, rate=int(RATE), extensible=False):
    layout = struct.pack("<HHIIHH", 0xFFFE if extensible else 1, 2, rate, rate * bits // 4, bits // 4, bits)
    layout += struct.pack("<HHIH14x", 22, bits, 3, 1) if extensible else b""
    path.write_bytes(riff_chunk(b"RIFF", b"WAVE" + riff_chunk(b"fmt ", layout) + b"".join(chunks)))
    return path


def write_kiwi(path, samples, lost=(), whole_seconds=False):
    """Blocks of 512 samples at 12 kS/s, without those whose numbers are in `lost`. The GPS week ends within it."""
    chunks = []
    for number, start in enumerate(range(0, len(samples), 512)):
        seconds, fraction = divmod((604_790.25 + start / 12001.1) % 604_800 if number else 0, 1)
        stamp = struct.pack("<BBII", 0, 0, int(seconds), 0 if whole_seconds else int(fraction * 1e9))
        if number not in lost:
            chunks += [riff_chunk(b"kiwi", stamp), riff_chunk(b"data", encoded(samples[start:][:512], "<i2").tobytes())]
    return write_wav(path, chunks, rate=12000)
