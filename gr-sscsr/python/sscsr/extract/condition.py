"""A found signal shifted, filtered, resampled and cut into windows, as its model's task asks."""

from typing import NamedTuple

import numpy as np

from sscsr.detect.track import Box
from sscsr.dsp import (
    Spectrum,
    phasor,
    power,
    quantile,
    raised_cosine,
    smooth,
    strongest_part,
)
from sscsr.extract.band import MEASURED_MARGIN, measure_band
from sscsr.extract.channeliser import FLAT_SHARE, Excerpt
from sscsr.extract.signals import Need, Signal
from sscsr.extract.synchronise import SAMPLES_PER_SYMBOL, recover_carrier, recover_symbols
from sscsr.fourier import nearest_size, transform
from sscsr.history import KEPT
from sscsr.spec import InputSpec

OCCUPANCY = 0.35
"""The share of the band that a modulation is resampled to fill."""
READY_CUT_OCCUPANCY = 0.14
"""The same for a model of ready-cut windows, taken to have 8 samples a symbol as RadioML's do."""
MIN_SAMPLES = 256
"""However narrow a signal is, it keeps this many samples."""
MODULATION_PASSBAND = 0.58
DEVICE_PASSBAND = 1 / 8
"""Shares of the model's band that the filter passes. A wide device gets more."""
FILTER = raised_cosine(0.2)
QUIET = 0.1
"""Windows and ends with less than this share of the strongest's power are left out."""
MAX_WINDOWS = {"modulation": 8, "device": 16, "fingerprint": 16}


class Conditioned(NamedTuple):
    windows: np.ndarray
    """complex64 `[windows, window]`."""
    centre: float
    width: float
    """Both in cycles a sample of the stream."""


def _ratio(box: Box, spec: InputSpec, sample_rate: float) -> float:
    """The model's sample rate over the stream's. For a modulation, it is corrected once the width is measured."""
    if spec.task == "modulation":
        return (box.high - box.low) / (OCCUPANCY if spec.conditioned else READY_CUT_OCCUPANCY)
    return (spec.sample_rate or sample_rate) / sample_rate


def need(box: Box, spec: InputSpec, sample_rate: float, most: int | None = None) -> Need:
    """What `condition` will use of a signal."""
    ratio, middle = _ratio(box, spec, sample_rate), (box.low + box.high) / 2
    span = max(
        (1 + 2 * MEASURED_MARGIN) * (box.high - box.low), ratio * (1.2 * DEVICE_PASSBAND if spec.conditioned else 1)
    )
    length = int((most or MAX_WINDOWS[spec.task]) * spec.window / ratio)
    return Need(min(span, 2 * max(middle - box.clear[0], box.clear[1] - middle)), min(KEPT // 4, max(4096, length)))


def _in_excerpt(box: Box, excerpt: Excerpt) -> Box:
    """The box with its frequencies and noise on the excerpt's scale."""
    _, _, decimation, shift = excerpt
    low, high, clear_low, clear_high = ((edge - shift) * decimation for edge in (box.low, box.high, *box.clear))
    if decimation > 1:
        clear_low, clear_high = max(clear_low, -FLAT_SHARE / 2), min(clear_high, FLAT_SHARE / 2)
    return box._replace(low=low, high=high, clear=(clear_low, clear_high), noise=box.noise / decimation)


def condition(
    signal: Signal, spec: InputSpec, sample_rate: float, center_freq: float | None, most: int | None = None
) -> Conditioned:
    """`most` limits the number of windows; by default, to as many as a decision needs."""
    box, excerpt = signal
    assert excerpt is not None
    most = most or MAX_WINDOWS[spec.task]
    held = max(box.start, excerpt.start), min(box.end, excerpt.start + len(excerpt.samples) * excerpt.decimation)
    excerpt = excerpt.between(*strongest_part(*held, box.strongest, need(box, spec, sample_rate, most).length))
    scaled, ratio = spec.task == "modulation", _ratio(box, spec, sample_rate) * excerpt.decimation
    box, spectrum = _in_excerpt(box, excerpt), Spectrum(excerpt.samples)
    centre, width, bandwidth = measure_band(spectrum, box)
    centre = round(centre * spectrum.size) / spectrum.size
    stream_centre = excerpt.shift + centre / excerpt.decimation
    if scaled:
        ratio = max(ratio * width / (box.high - box.low), MIN_SAMPLES / spectrum.duration)
    passband = np.inf
    if spec.conditioned:
        passband = MODULATION_PASSBAND * ratio if scaled else max(1.5 * width, DEVICE_PASSBAND * ratio)
    if not scaled and not spec.conditioned and box.clear[1] - box.clear[0] > 0.999 and ratio == 1:
        samples = excerpt.samples  # as the data set had them
    else:
        samples, ratio = _baseband(spectrum, centre, ratio, passband, box.clear, exact=not scaled)
        if spec.task == "fingerprint":
            known = center_freq is not None and spec.center_freq is not None
            retuned = (center_freq - spec.center_freq) / sample_rate if known else 0  # type: ignore[operator]
            samples = samples * phasor((stream_centre + retuned) * excerpt.decimation / ratio * np.arange(len(samples)))

    samples = _trim(samples)[: 2 * most * spec.window]
    symbols = recover_symbols(samples) if scaled and spec.conditioned and len(samples) >= 64 else None
    windows = _cut(samples if symbols is None else symbols, spec.window, most)
    if symbols is not None:
        windows = recover_carrier(windows)
    if windows.shape[1] < spec.window:
        windows = np.resize(windows, (1, spec.window))
    return Conditioned(np.ascontiguousarray(windows, np.complex64), stream_centre, bandwidth / excerpt.decimation)


def _baseband(
    spectrum: Spectrum, centre: float, ratio: float, passband: float, clear: tuple[float, float], exact: bool
) -> tuple[np.ndarray, float]:
    """The samples at `ratio` times the stream's rate, or within 3% of it unless `exact`; and the true ratio."""
    size = max(8, round(spectrum.size * ratio))
    size = size if exact else nearest_size(size)
    ratio = size / spectrum.size
    reach = min(ratio / 2, 0.6 * passband)
    first, bins = spectrum.band(max(centre - reach, clear[0]), min(centre + reach, clear[1]))
    first -= round(centre * spectrum.size)
    bins = bins[:size] * np.float32(1 / spectrum.size)
    bins *= FILTER(np.arange(first, first + len(bins), dtype=np.float32) / np.float32(passband * spectrum.size))
    shifted, at = np.zeros(size, np.complex64), first % size
    shifted[at : at + len(bins)], shifted[: max(0, at + len(bins) - size)] = bins[: size - at], bins[size - at :]
    return transform(shifted, kind="backward")[: max(8, round(spectrum.duration * ratio))], ratio


def _trim(samples: np.ndarray) -> np.ndarray:
    """At unit power, and without its quiet ends."""
    level = smooth(power(samples), 16)
    samples = samples * np.float32((len(level) / (float(level.sum()) + 1e-36)) ** 0.5)
    (on,) = (level >= QUIET * quantile(level[::8], 0.98)).nonzero()
    return samples[on[0] : on[-1] + 1] if on[-1] - on[0] >= 32 else samples


def _cut(samples: np.ndarray, window: int, most: int) -> np.ndarray:
    """`[windows, window]`, or the one row `[1, samples]` of a burst shorter than a window."""
    if len(samples) <= window:
        return samples[None]
    count = round(len(samples) / window + 0.2)
    last = (len(samples) - window) // SAMPLES_PER_SYMBOL * SAMPLES_PER_SYMBOL
    windows = np.array([samples[min(index * window, last) :][:window] for index in range(count)])
    values = windows.view(np.float32)
    levels = np.einsum("wv,wv->w", values, values)
    return windows[levels >= QUIET * quantile(levels, 0.9)][:most]
