from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from sscsr.detect.spectrogram import amplitudes
from sscsr.io.recordings import Recording
from sscsr.plots import picture
from sscsr.plots.detector import plot_detector
from sscsr.record import Record

COLUMNS = 1400
MAX_BOXES = 2000
MAX_CAPTIONS = 100
ENVELOPE_SAMPLES = 1 << 14


def _columns(recording: Recording) -> np.ndarray:
    """Power `[columns, bins]`, in bounded memory however long the recording is."""
    bins = 512 if recording.length > 1 << 19 else 256
    frames = max(1, recording.length // bins)
    count = min(COLUMNS, frames)
    sums, done, rest = np.zeros((count, bins)), 0, np.empty(0, np.complex64)
    for chunk in (chunk for segment in recording.segments for chunk in segment.chunks()):
        samples = np.concatenate([rest, np.nan_to_num(chunk, posinf=0, neginf=0)])
        whole = len(samples) // bins
        rest = samples[whole * bins :]
        if whole:
            columns, firsts = np.unique((done + np.arange(whole)) * count // frames, return_index=True)
            sums[columns] += np.add.reduceat(np.square(amplitudes(samples[: whole * bins], bins)), firsts)
            done += whole
    return sums / np.bincount(np.arange(frames) * count // frames)[:, None]


def plot_spectrogram(axes: Axes, recording: Recording, records: list[Record]) -> None:
    """A recording whose rate changes is drawn in samples, and in cycles a sample."""
    rate = recording.sample_rate if recording.has_one_rate else 1
    ends = np.cumsum([segment.length for segment in recording.segments])
    centres = [segment.center_freq or 0 for segment in recording.segments]
    shown = centres[0] if len(set(centres)) == 1 and recording.has_one_rate else 0
    scale, unit = (1e6, "MHz") if abs(shown) + rate / 2 >= 1e6 else (1e3, "kHz")
    scale, unit, across = (scale, unit, "time (s)") if recording.has_one_rate else (1, "cycles a sample", "samples")
    decibels = 10 * np.log10(_columns(recording) + 1e-30)
    noise = np.quantile(decibels, 0.2)
    extent = 0, recording.length / rate, (shown - rate / 2) / scale, (shown + rate / 2) / scale
    top = max(noise + 20, np.quantile(decibels, 0.999))
    axes.imshow(decibels.T, origin="lower", aspect="auto", extent=extent, vmin=noise - 1, vmax=top)
    axes.set(xlabel=across, ylabel=f"{'frequency' if shown else 'offset'} ({unit})")
    axes.ticklabel_format(useOffset=False)
    for rank, record in enumerate(sorted(records, key=lambda record: -record["length"])[:MAX_BOXES]):
        segment = recording.segments[np.searchsorted(ends, record["start"], "right")]
        centre, stretch = segment.center_freq or 0, rate / segment.sample_rate
        width = max(record.get("bandwidth", segment.sample_rate) * stretch, rate / 160)
        low = ((record.get("frequency", centre) - centre) * stretch + shown - width / 2) / scale
        corner = record["start"] / rate, low
        axes.add_patch(Rectangle(corner, record["length"] / rate, width / scale, fill=False, color="white", lw=0.9))
        if rank < MAX_CAPTIONS:
            caption = record["label"] + (f" {record['confidence']:.0%}" if "confidence" in record else "")
            height = min(low + width / scale, extent[3] - rate / scale / 25)
            axes.annotate(caption, (corner[0], height), (1, 3), textcoords="offset points", color="white", fontsize=9)


def draw_spectrogram(recording: Recording, records: list[Record], path: Path, sensitivity: float | None = None) -> None:
    """With a `sensitivity`, the detector's picture goes below."""
    with picture(path, 12, 6 if sensitivity is None else 9) as figure:
        axes = figure.add_subplot(1, 1, 1) if sensitivity is None else figure.add_subplot(5, 1, (1, 3))
        plot_spectrogram(axes, recording, records)
        axes.set_title(recording.path.name.encode(errors="replace").decode())
        if sensitivity is not None:
            below = figure.add_subplot(5, 1, (4, 5), sharex=axes, sharey=axes, ylabel=axes.get_ylabel())
            plot_detector(below, recording, sensitivity, axes.images[0].get_extent())


def draw_question(recording: Recording, record: Record, path: Path) -> np.ndarray:
    """The capture with one transmission boxed, over the start of that one's envelope, which is returned."""
    start, count = record["start"], min(record["length"], ENVELOPE_SAMPLES)
    chunks, position = [], 0
    for chunk in (chunk for segment in recording.segments for chunk in segment.chunks()):
        chunks.append(chunk[max(0, start - position) : start + count - position])
        position += len(chunk)
        if position >= start + count:
            break
    envelope = np.nan_to_num(np.abs(np.concatenate(chunks)), posinf=0)
    with picture(path, 10, 6) as figure:
        above, below = figure.subplots(2, height_ratios=[2, 1])
        plot_spectrogram(above, recording, [record | {"label": "this one"}])
        below.plot(np.arange(len(envelope)) * 1000 / recording.sample_rate, envelope, lw=0.6)
        below.set(xlabel="ms from its start", ylabel="amplitude")
    return envelope
