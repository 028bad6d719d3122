"""A found signal shifted, filtered, resampled and cut into windows, as its model's task asks."""

from typing import NamedTuple

import numpy as np

from sscsr.detect.track import Box
from sscsr.dsp import (
    Spectrum,
    block_sums,
    central_band,
    occupied_band,
    phasor,
    power,
    quantile,
    raised_cosine,
    runs,
    smooth,
    strongest_part,
)
from sscsr.extract.carrier import sideband_width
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
CARRIER_SHARE, KEYED_CARRIER_SHARE = 0.25, 0.1
NEIGHBOUR_SHARE = 0.03
MEASURED_DEPTH = 1000
"""30 dB. The bandwidth reaches down to this, as the edges of speech hold little of its power."""
MEASURED_MARGIN = 1
"""Widths of a box, on each side of it, in which its signal's band is looked for."""
MEASURED_SNR = 2
"""Below this, the detector's box is a better estimate of the band than one excerpt gives."""
QUIET = 0.1
"""Windows and ends with less than this share of the strongest's power are left out."""
MAX_WINDOWS = {"modulation": 4, "device": 16, "fingerprint": 16}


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
    centre, width, bandwidth = _measure(spectrum, box)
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


def _measure(spectrum: Spectrum, box: Box) -> tuple[float, float, float]:
    """The signal's centre, the width that it is scaled by, and its bandwidth for the record."""
    boxed = box.high - box.low
    margin = MEASURED_MARGIN * boxed
    first, bins = spectrum.band(max(box.low - margin, box.clear[0], -0.5), min(box.high + margin, box.clear[1], 0.5))
    span, strength = max(4, int(boxed * spectrum.size / 24)), power(bins)
    step = span // 4
    density = smooth(block_sums(strength, step), 4) / (step * spectrum.duration)
    lowest, step_width = (first - 0.5) / spectrum.size, step / spectrum.size
    peak = density.max()
    # Where the noise is higher than the network took it to be, it would pass for the signal's skirts.
    lowest_density = float(quantile(density, 0.15))
    noise = max(box.noise, lowest_density if lowest_density < peak / 10 else 0)
    excess = (density - noise) * (density > noise * (1 + 4 / span**0.5))
    above = (excess > 0) & (density > peak / MEASURED_DEPTH)
    for start, stop in runs(above):  # a strong hump that stands apart is a neighbour, found or not
        apart = lowest + start * step_width > box.high or lowest + stop * step_width < box.low
        if apart and density[start:stop].sum() > NEIGHBOUR_SHARE * peak * (stop - start):
            above[start:stop] = excess[start:stop] = 0
    if not above.any() or box.snr < MEASURED_SNR:
        return (box.low + box.high) / 2, boxed, boxed
    low, high = central_band(excess, 0.005)
    (within,) = (excess >= excess.max() / MEASURED_DEPTH).nonzero()
    bandwidth = max(high - low, min(int(within[-1] - within[0]), 2 * (high - low))) * step_width
    low, high = occupied_band(excess * above)
    centre, width = lowest + ((low + high) / 2 - 0.5) * step_width, (high - low) * step_width
    top = int(strength.argmax())
    carrier, carrier_share = (first + top) / spectrum.size, strength[max(0, top - 3) : top + 4].sum() / strength.sum()
    # The edge of the band, or a neighbour, may cut off one side of OOK, but its carrier shows where its middle is.
    if box.keyed and carrier_share > KEYED_CARRIER_SHARE and abs(carrier - centre) < width / 2:
        centre = carrier
    # Clipping mirrors harmonics around a carrier, which would pass for sidebands.
    if not box.clipped and carrier_share > CARRIER_SHARE:
        sidebands = sideband_width(spectrum, carrier, min(carrier - box.clear[0], box.clear[1] - carrier), box.noise)
        if sidebands > width:
            return carrier, sidebands, max(sidebands, bandwidth)
    return centre, width, max(width, bandwidth)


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
    blocks = block_sums(power(samples), 8)
    samples = samples * np.float32((8 * len(blocks) / (float(blocks.sum()) + 1e-36)) ** 0.5)
    level = blocks[1:] + blocks[:-1]
    if len(level) < 4:
        return samples
    (on,) = (level >= QUIET * quantile(level, 0.98)).nonzero()
    first, stop = 8 * on[0] + 8 * bool(on[0]), 8 * on[-1] + (8 if on[-1] < len(level) - 1 else 24)
    return samples[first:stop] if stop - first >= 32 else samples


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
