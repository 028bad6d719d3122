"""A folder with a subfolder for each class, and `unlabeled/` for the rest."""

import logging
import math
import re
import statistics
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

from sscsr.datasets.captures import capture_examples, main_signal
from sscsr.datasets.examples import Dataset, Examples, Request, ready_cut_spec
from sscsr.datasets.tally import Tally
from sscsr.errors import SscsrError
from sscsr.io.recordings import NONSENSE, blaming, find_recordings, is_passed_over, open_recording
from sscsr.io.recordings.arrays import map_npy
from sscsr.spec import InputSpec, class_name, means_unlabelled

log = logging.getLogger(__name__)

SNR_IN_NAME = re.compile(r"(-?\d{1,3})dB")
WINDOWS = (1024, 4096)
"""The limits of a device's window, which is otherwise about half of a typical transmission."""
FILES_SAMPLED = 20
WIDTHS_A_RATE = 1.2
ROWS_AT_ONCE = 1024
WIDEFT_DEPTH = 4


def label_files(folder: Path, request: Request) -> dict[Path, str | None]:
    parts = {path: path.relative_to(folder).parts for path in find_recordings(folder, request.hints)}
    if not parts:
        raise SscsrError(f"{folder}: it holds no recordings")
    # WIDEFT is <protocol>/<manufacturer>/<device>/*.sc16.
    wideft = all(len(names) == WIDEFT_DEPTH and path.suffix == ".sc16" for path, names in parts.items())
    labels: dict[Path, str | None] = {}
    for path, names in parts.items():
        unlabelled = len(names) == 1 or means_unlabelled(names[0])
        labels[path] = None if unlabelled else class_name("/".join(names[1:3]) if wideft else names[0])
    return labels


def _ready_cut_shape(path: Path) -> tuple[int, ...] | None:
    if path.suffix.lower() != ".npy":
        return None
    try:
        with blaming(path, NONSENSE):
            shape = map_npy(path).shape
    except SscsrError:  # it is named when its turn comes
        return None
    return shape if len(shape) in (2, 3) and shape[-1] > 1 else None


def _ready_cut_examples(path: Path, label: str | None, request: Request) -> Iterator[Examples]:
    """`[n, window]`; or `[transmissions, windows, window]` from the front end, padded with zero windows."""
    stated = SNR_IN_NAME.search(path.name)
    snr_db = float(stated[1]) if stated else math.nan
    if stated and not request.snr_db[0] <= snr_db <= request.snr_db[1]:
        return
    for start in range(0, len(map_npy(path)), ROWS_AT_ONCE):
        rows = np.array(map_npy(path)[start : start + ROWS_AT_ONCE], np.complex64)
        rows = rows.reshape(len(rows), -1, rows.shape[-1])
        used = rows.any(axis=2)
        if used.any():
            yield Examples(rows[used], used.sum(1)[used.any(1)], label, str(path), snr_db)


def capture_spec(labels: dict[Path, str | None], request: Request) -> InputSpec:
    task = request.task or "device"
    if task == "modulation":
        return InputSpec(task, request.window or WINDOWS[0])
    paths = [path for path, label in labels.items() if label] or list(labels)
    rates, centres, seconds, widest = [], [], [], 0.0
    for path in paths[:: math.ceil(len(paths) / FILES_SAMPLED)]:
        try:
            with blaming(path):
                recording = open_recording(path, request.hints)
                main = main_signal(recording)
        except SscsrError as error:
            failure = error
            continue
        rates.append(recording.sample_rate)
        centres.append(recording.segments[0].center_freq)
        if main:
            seconds.append((main.place.end - main.place.start) / main.segment.sample_rate)
            widest = max(widest, main.place.high - main.place.low)
    if not rates:
        raise failure
    # The recorder saves a narrow signal at a low rate, which may be too low for another class.
    sample_rate = statistics.mode([rate for rate in rates if rate >= WIDTHS_A_RATE * widest] or [max(rates)])
    half = max(statistics.median(seconds or [0]) * sample_rate / 2, WINDOWS[0])
    window = request.window or min(2 ** int(math.log2(half)), WINDOWS[1])
    return InputSpec(task, window, sample_rate, statistics.mode(centres) if task == "fingerprint" else None)


def _ready_cut_folder_spec(shapes: dict[Path, tuple[int, ...]], request: Request) -> InputSpec:
    window, dimensions = statistics.mode((shape[-1], len(shape)) for shape in shapes.values())
    conditioned = dimensions == 3
    with blaming(next(path for path, shape in shapes.items() if shape[-1] == window)):
        return ready_cut_spec(request, window, "modulation" if conditioned else "device", conditioned)


def read_folder(folder: Path, request: Request, tally: Tally) -> Dataset:
    labels = label_files(folder, request)
    shapes = {path: shape for path in labels if (shape := _ready_cut_shape(path))}
    spec = _ready_cut_folder_spec(shapes, request) if shapes else request.model or capture_spec(labels, request)
    tally.files = len(labels)

    def file_examples(path: Path, label: str | None) -> Iterator[Examples]:
        if path not in shapes:
            recording = open_recording(path, request.hints)
            tally.readings[recording.reading] += 1
            return capture_examples(recording, label, spec, request.testing)
        if shapes[path][-1] != spec.window:
            raise SscsrError(f"its windows have {shapes[path][-1]} samples, not {spec.window}")
        return _ready_cut_examples(path, label, request)

    def examples() -> Iterator[Examples]:
        empty = (path.name for path in folder.iterdir() if path.is_dir() and not any(path.iterdir()))
        promised = {class_name(name) for name in empty if not (means_unlabelled(name) or is_passed_over(name))}
        seen: set[str | None] = set()
        for path, label in tqdm(labels.items(), "reading", unit="file", disable=None, leave=False):
            for batch in _forgiving(path, partial(file_examples, path, label), tally):
                if len(batch.counts):
                    seen.add(batch.label)
                elif batch.label:
                    promised.add(batch.label)
                if len(batch.counts) or request.testing:  # in a test, nothing found counts as a miss
                    yield batch
            if label and tally.left_out[-1:] == [path]:
                promised.add(label)
        for line in tally.reading_lines():
            log.info("%s", line)
        if promised - seen and not request.testing:
            raise SscsrError(f"{folder}: no signal was found for the class {min(promised - seen)!r}")

    return Dataset(spec, examples)


def _forgiving(path: Path, read: Callable[[], Iterator[Examples]], tally: Tally) -> Iterator[Examples]:
    """A bad file is named and counted, and the rest go on."""
    try:
        with blaming(path):
            for batch in read():
                if not len(batch.counts):
                    log.warning("%s: no signal was found for its label %r", path, batch.label)
                    tally.silent.add(path)
                yield batch
    except SscsrError as error:
        log.warning("%s", error)
        tally.left_out.append(path)
