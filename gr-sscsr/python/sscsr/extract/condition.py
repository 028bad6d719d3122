"""A found signal shifted, filtered, resampled and cut into windows, as its model's task asks."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from sscsr.dsp import Spectrum, is_clipped, phasor, power, quantile, raised_cosine, runs, smooth, unit_power
from sscsr.extract.carrier import sideband_width
from sscsr.extract.synchronise import SAMPLES_PER_SYMBOL, recover_carrier, recover_symbols
from sscsr.frontend.finder import HISTORY
from sscsr.frontend.signal import Signal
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
CARRIER_SHARE = 0.25
NEIGHBOUR_SHARE = 0.03
MEASURED_DEPTH = 1000
QUIET = 0.1
"""Windows and ends with less than this share of the strongest's power are left out."""
MAX_WINDOWS = {"modulation": 8, "device": 16, "fingerprint": 16}


class Conditioned(NamedTuple):
    windows: np.ndarray
    """complex64 `[windows, window]`."""
    centre: float
    width: float
    """Both in cycles a sample of the stream."""


def condition(
    signal: Signal, spec: InputSpec, sample_rate: float, center_freq: float | None, most: int | None = None
) -> Conditioned:
    """`most` limits the number of windows; by default, to as many as a decision needs."""
    most = most or MAX_WINDOWS[spec.task]
    scaled = spec.task == "modulation"
    occupancy = OCCUPANCY if spec.conditioned else READY_CUT_OCCUPANCY
    ratio = (signal.high - signal.low) / occupancy if scaled else (spec.sample_rate or sample_rate) / sample_rate
    spectrum = Spectrum(signal.excerpt(min(HISTORY // 4, max(4096, int(most * spec.window / ratio)))))
    centre, width = _measure(spectrum, signal)
    centre = round(centre * spectrum.size) / spectrum.size
    if scaled:
        ratio = max(width / occupancy, MIN_SAMPLES / spectrum.duration)
    passband = np.inf
    if spec.conditioned:
        passband = MODULATION_PASSBAND * ratio if scaled else max(1.5 * width, DEVICE_PASSBAND * ratio)
    if spec.task != "modulation" and not spec.conditioned and signal.clear[1] - signal.clear[0] >= 1 and ratio == 1:
        samples = signal.excerpt(most * spec.window)  # as the data set had them
    else:
        samples, ratio = _baseband(spectrum, centre, ratio, passband, signal.clear, 0.03 if scaled else 0.005)
        if spec.task == "fingerprint":
            known = center_freq is not None and spec.center_freq is not None
            retuned = (center_freq - spec.center_freq) / sample_rate if known else 0  # type: ignore[operator]
            samples = samples * phasor((centre + retuned) / ratio * np.arange(len(samples)))

    samples = _trim(unit_power(samples))[: 2 * most * spec.window]
    symbols = recover_symbols(samples) if scaled and spec.conditioned and len(samples) >= 64 else None
    windows = _cut(samples if symbols is None else symbols, spec.window, most)
    if symbols is not None:
        windows = recover_carrier(windows)
    if windows.shape[1] < spec.window:
        windows = np.resize(windows, (1, spec.window))
    return Conditioned(np.ascontiguousarray(windows, np.complex64), centre, width)


def _measure(spectrum: Spectrum, signal: Signal) -> tuple[float, float]:
    """The centre and width of the band that holds nine tenths of the amplitude spectrum.

    Amplitude, because by power a carrier would hide the sidebands that say what it is.
    """
    core = signal.high - signal.low
    low, high = max(signal.low - 2 * core, signal.clear[0]), min(signal.high + 2 * core, signal.clear[1])
    frequencies, bins = spectrum.band(low, high)
    span = max(4, int(core * spectrum.size / 24))
    strength = power(bins)
    density = smooth(strength, span) / spectrum.duration
    noise = max(signal.noise * (1 + 4 / np.sqrt(span)), density.max() / MEASURED_DEPTH)
    above = density > noise
    for first, stop in runs(above):  # a strong hump that stands apart is a neighbour, found or not
        apart = frequencies[first] > signal.high or frequencies[stop - 1] < signal.low
        if apart and density[first:stop].mean() > NEIGHBOUR_SHARE * density.max():
            above[first:stop] = False
    running = np.cumsum(np.sqrt(np.maximum(density - signal.noise, 0) * above))
    if not running[-1]:
        return (signal.low + signal.high) / 2, core
    first, last = frequencies[np.searchsorted(running, running[-1] * np.array([0.05, 0.95]))]
    centre, width = float(first + last) / 2, max(float(last - first) / 0.9, 1 / spectrum.size)
    top = int(strength.argmax())
    # Clipping mirrors harmonics around a carrier, which would pass for sidebands.
    if strength[max(0, top - 3) : top + 4].sum() > CARRIER_SHARE * strength.sum() and not is_clipped(
        signal.excerpt(4096)
    ):
        carrier = float(frequencies[top])
        reach = min(carrier - signal.clear[0], signal.clear[1] - carrier)
        sidebands = sideband_width(spectrum, carrier, reach, signal.noise)
        if sidebands > width:
            return carrier, sidebands
    return centre, width


def _baseband(
    spectrum: Spectrum, centre: float, ratio: float, passband: float, clear: tuple[float, float], tolerance: float
) -> tuple[np.ndarray, float]:
    """The samples at `ratio` times the stream's rate, to within `tolerance`, and the exact ratio."""
    size = max(8, round(spectrum.size * ratio))
    fast = fft.next_fast_len(size)
    size = fast if fast < size * (1 + tolerance) else size
    ratio = size / spectrum.size
    reach = min(ratio / 2, 0.6 * passband)
    frequencies, bins = spectrum.band(max(centre - reach, clear[0]), min(centre + reach, clear[1]))
    offsets = frequencies - centre
    shifted = np.zeros(size, np.complex64)
    response = raised_cosine(0.2)((offsets / passband).astype(np.float32))
    shifted[np.rint(offsets * spectrum.size).astype(int) % size] = bins * response
    return fft.ifft(shifted, overwrite_x=True)[: max(8, round(spectrum.duration * ratio))], ratio


def _trim(samples: np.ndarray) -> np.ndarray:
    level = smooth(power(samples), 16)
    on = np.flatnonzero(level >= QUIET * quantile(level[::4], 0.98))
    return samples[on[0] : on[-1] + 1] if on[-1] - on[0] >= 32 else samples


def _cut(samples: np.ndarray, window: int, most: int) -> np.ndarray:
    """`[windows, window]`, or the one row `[1, samples]` of a burst shorter than a window."""
    if len(samples) <= window:
        return samples[None]
    count = round(len(samples) / window + 0.2)
    starts = np.minimum(np.arange(count) * window, (len(samples) - window) // SAMPLES_PER_SYMBOL * SAMPLES_PER_SYMBOL)
    windows = np.lib.stride_tricks.sliding_window_view(samples, window)[starts]
    levels = power(windows).mean(1)
    return windows[levels >= QUIET * quantile(levels, 0.9)][:most]
