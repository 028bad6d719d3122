"""Whole bands with the truth about them: many signals at once, through a real receiver."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import fft

from sscsr.detect.spectrogram import Grid
from sscsr.dsp import occupied_band, phasor, power, smooth
from sscsr.fourier import transform_size
from sscsr.simulate import layouts
from sscsr.simulate.layouts import LAYOUTS, NARROWEST_BINS, Emission, Planner
from sscsr.simulate.pulses import log_uniform, noise
from sscsr.simulate.receiver import Passband, passband, receive
from sscsr.simulate.services import SPLATTERING, WAVEFORMS

LONGEST_WAVEFORM = 1 << 16
"""Samples. A longer transmission repeats itself, which no spectrogram of ours resolves."""
NOMINAL = frozenset(["AM", "SSB", "CW", "residual_carrier", "cell", "ringing_remote"])
"""Kinds whose band is the one asked for. That of the others is measured, as far as the noise lets it be seen."""
CLIPPING: dict[Callable[[Planner], None], float] = {layouts.sensors: 0.6, layouts.tuned: 0.15, layouts.overloading: 0.2}
"""The chance that the converter clips. In a busy band, too little would be left to be found."""


class Truth(NamedTuple):
    emission: Emission
    low: float
    high: float
    """Its occupied band, in cycles a sample."""
    energy: np.ndarray
    """`[slabs]`, over the noise's density."""
    spectrum: np.ndarray
    """`[bins]`: each fine bin's share of that energy."""


class Scene(NamedTuple):
    samples: np.ndarray
    truths: list[Truth]
    noise: np.ndarray
    """`[slabs, bins]`: the noise's power in each fine bin."""


def _waveform(rng: Generator, emission: Emission, length: int, width: float) -> np.ndarray:
    """Of unit power while on, after a path with echoes."""
    samples = WAVEFORMS[emission.kind](rng, length, width).astype(np.complex64)
    if emission.width > 0.02 and rng.random() < 0.4:
        for _ in range(rng.integers(1, 4)):
            delay = 1 + int(log_uniform(rng, 0.3, 12) / width)
            samples = samples + np.float32(rng.uniform(0.05, 0.45)) * phasor(rng.random(1)) * np.roll(samples, delay)
    if rng.random() < 0.3:  # phase noise, which gives a strong signal skirts
        walk = np.cumsum(rng.standard_normal(length, np.float32)) * log_uniform(rng, 0.0003, 0.008) * width**0.5
        samples = samples * phasor(walk - np.linspace(0, walk[-1], length))
    strength = power(samples)
    return samples / np.float32(np.sqrt(strength[strength >= 0.1 * strength.mean()].mean()) + 1e-20)


def _keyed(rng: Generator, emission: Emission, waveform: np.ndarray, count: int, scale: float) -> np.ndarray:
    """The emission's bursts in `count` samples. `scale` is their rate over the scene's."""
    samples, used = np.zeros(count, np.complex64), 0
    ramp = rng.choice([0, 2, 2, 6]) * scale / emission.width
    for start, end in emission.spans:
        first, stop = round(start * scale), min(count, round(end * scale))
        time = np.arange(stop - first)
        burst = waveform.take(used + time, mode="wrap") * np.float32(10 ** (rng.normal(0, emission.spread_db) / 20))
        if stop - first < count:
            burst *= np.minimum(np.minimum(time + 1, time[::-1] + 1) / (ramp + 1), 1).astype(np.float32)
        samples[first:stop], used = burst, used + len(time)
    return samples


def _band(emission: Emission, waveform: np.ndarray, width: float, grid: Grid) -> tuple[float, float]:
    low, high = -emission.width / 2, emission.width / 2
    if emission.kind not in NOMINAL:
        density = smooth(fft.fftshift(power(fft.fft(waveform))), max(3, int(width * len(waveform) / 8)))
        floor = density.sum() / (width * len(waveform)) / 10 ** (emission.snr_db / 10)
        visible = density > min(max(floor / 2, density.max() / 200), density.max() / 3)
        low, high = ((edge / len(waveform) - 0.5) * emission.width / width for edge in occupied_band(density * visible))
    middle = min(max(emission.centre + (low + high) / 2, -0.5), 0.5)
    half = max(high - low, NARROWEST_BINS / grid.bins) / 2
    return max(middle - half, -0.5), min(middle + half, 0.5)


def _transmit(rng: Generator, emission: Emission, grid: Grid, spectrum: np.ndarray) -> Truth:
    """Add the emission to the scene's `spectrum`. It is made at a low rate, so a narrow one costs little."""
    length = len(spectrum)
    splatters = emission.kind in SPLATTERING and emission.snr_db > 15 and rng.random() < 0.7
    oversampling = 4 if not splatters else 300 if emission.width > 0.003 and rng.random() < 0.4 else 16
    oversampling = 300 if emission.kind == "ringing_remote" else oversampling
    slabs = length // grid.slab
    count = min(length, transform_size(int(oversampling * emission.width * grid.slab) + 1) * slabs)
    scale = count / length
    width = min(emission.width / scale, 1)
    needed = sum(end - start for start, end in emission.spans) * scale
    waveform = _waveform(rng, emission, transform_size(int(np.clip(needed, 200 / width, LONGEST_WAVEFORM))), width)
    samples = _keyed(rng, emission, waveform, count, scale) * np.float32(
        10 ** (emission.snr_db / 20) * emission.width**0.5
    )

    bins = fft.fftshift(fft.fft(samples)) * np.float32(length**0.5 / count)
    offsets = np.arange(count) - count // 2
    if count < length:
        bins *= np.cos(np.pi / 2 * (offsets / (count / 2)).astype(np.float32) ** 4) ** 2
    places = offsets + round(emission.centre * length) + length // 2
    if count < length or rng.random() < 0.7:  # otherwise what passes the band's edge comes back at the other
        inside = (places >= 0) & (places < length)
        places, bins = places[inside], bins[inside]
    places %= length
    spectrum[places] += bins
    shares = np.bincount(places * grid.bins // length, power(bins), grid.bins)
    energy = power(samples).reshape(slabs, -1).sum(1) / scale
    return Truth(emission, *_band(emission, waveform, width, grid), energy, shares / (shares.sum() + 1e-30))


def render(rng: Generator, grid: Grid, slabs: int, emissions: list[Emission], shape: Passband | None = None) -> Scene:
    """The emissions in noise, through a receiver whose only fault is its `shape`."""
    length = slabs * grid.slab
    response, level, _ = shape or Passband(np.ones(grid.bins), np.ones(grid.bins), 0.5)
    spectrum = noise(rng, length) * level.astype(np.float32).repeat(length // grid.bins)
    truths = [_transmit(rng, emission, grid, spectrum) for emission in emissions]
    spectrum *= response.astype(np.float32).repeat(length // grid.bins)
    return Scene(fft.ifft(fft.ifftshift(spectrum), norm="ortho"), truths, np.tile((response * level) ** 2, (slabs, 1)))


def make_scene(
    rng: Generator, grid: Grid, slabs: int, layout: Callable[[Planner], None] | None = None, compression: float = 0
) -> Scene:
    """Through a receiver with faults drawn at random. With no `layout`, that is drawn too.

    `compression` is the chance that strong signals overload the amplifier.
    """
    layout = layout or list(LAYOUTS)[rng.choice(len(LAYOUTS), p=list(LAYOUTS.values()))]
    shape = passband(rng, grid, 0.5 if layout is layouts.tuned else 0.25)
    plan = Planner(rng, grid, slabs * grid.slab, shape.edge)
    layout(plan)
    samples, truths, floor = render(rng, grid, slabs, plan.emissions, shape)
    clipping = CLIPPING.get(layout, 0) if 1 <= len(truths) <= 3 else 0
    samples, gains, added = receive(rng, samples, grid, clipping, compression)
    return Scene(samples, truths, gains[:, None] * floor + added)
