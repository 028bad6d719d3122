"""When a band is on: a CFAR test on its envelope, integrated for as long as its SNR needs."""

import math
from typing import NamedTuple

import numpy as np

from sscsr.detect.slab import Envelope
from sscsr.dsp import quantile, smooth

TAIL, SKEW = 3.7, 4.5
"""The mean of k looks at noise exceeds 1 + TAIL / sqrt(k) + SKEW / k times its power with a probability of 1e-4."""
THRESHOLD_SHARE = 1 / 3
"""Of a weak signal's power. Looks are added until the threshold is this far above the noise."""
DEPTH = 200
"""What is this much weaker than the signal counts as off."""
CLEAR_OF_NOISE = 3
EDGE_DEPTH = 20
"""A span starts and ends within this factor of its own mean power, so noise beside it does not lengthen it."""
FOLLOWING_DEPTH = 10
"""The depth where the network sees no signal, and its power alone has to show that it goes on."""
DIP_WINDOWS = 3
"""A gap of fewer integration windows may be a chance dip."""
LEAST_DIP_LOOKS = 2
"""However strong a signal is, its own power varies like noise over so few looks."""
MEASURED_FRAMES = 64
"""With this many frames, the quiet ones correct the network's estimate of the noise.

They may be a steady signal themselves, so unless others dwarf them, they do so by a factor of 2 at most.
"""


class Span(NamedTuple):
    """Positions are in samples from the start of the slab."""

    start: int
    end: int
    power: float
    """While on, over the noise."""
    on: int
    """Samples, less the gaps."""
    strongest: int


def looks_needed(snr: float) -> float:
    """For the threshold to lie `THRESHOLD_SHARE` of the way from the noise to a signal of this SNR."""
    return (2 * SKEW / (math.sqrt(TAIL**2 + 4 * SKEW * THRESHOLD_SHARE * max(snr, 1e-3)) - TAIL)) ** 2


def _on_power(levels: np.ndarray, noise: float, looks: float) -> float:
    """The signal's power while it is on, from the envelope's first two moments, whatever its duty cycle."""
    mean, mean_square = float(levels.sum()) / len(levels), float(np.einsum("t,t", levels, levels)) / len(levels)
    excess_square = mean_square / (1 + 1 / looks) - 2 * noise * mean + noise**2
    return max(mean - noise, excess_square / max(mean - noise, 2 * noise / math.sqrt(looks * len(levels))), 0)


def find_spans(envelope: Envelope, density: float, hang: float, known_power: float | None = None) -> list[Span]:
    """The stretches in which a band is on, joined across gaps of up to `hang` samples.

    `density` is the noise's power over the whole band. Without `known_power`, the network has seen a signal here,
    so one that is too weak to be timed is taken to be on throughout.
    """
    levels, share, looks, frame = envelope
    frames, noise = len(levels), density * share
    if frames >= MEASURED_FRAMES:
        quiet = float(quantile(levels, 0.2)) / max(1 - 0.84 / math.sqrt(looks), 0.22)
        dwarfed = (known_power or _on_power(levels, quiet, looks)) > FOLLOWING_DEPTH * quiet
        noise = max(noise, quiet if dwarfed else min(quiet, 2 * noise))
    power = _on_power(levels, noise, looks) if known_power is None else known_power
    needed = looks_needed(power / noise)
    window = math.ceil(needed / looks)
    if 2 * window <= frames:
        least = noise * (TAIL / math.sqrt(looks * window) + SKEW / (looks * window))
        # Real noise is seldom Gaussian, so beside a strong signal a span must also be well clear of it.
        deep = max(power / DEPTH, CLEAR_OF_NOISE * noise) if known_power is None else math.inf
        threshold = noise + max(least, min(deep, power / FOLLOWING_DEPTH))
        on = np.flatnonzero((smooth(levels, window) if window > 1 else levels) > threshold)
        if len(on):
            dip = DIP_WINDOWS * max(needed, LEAST_DIP_LOOKS) / looks
            return _joined(on, levels[on] - density * share, max(hang / frame, dip), frame)
        if known_power is not None:
            return []
    excess = float(levels.sum()) / frames - density * share
    if known_power is not None and excess < known_power / 2:
        return []
    return [Span(0, frames * frame, max(excess, 1e-3 * noise), frames * frame, frames * frame // 2)]


def _joined(on: np.ndarray, excess: np.ndarray, hang: float, frame: int) -> list[Span]:
    cuts = [0, *(np.flatnonzero(on[1:] - on[:-1] > hang + 1) + 1).tolist(), len(on)]
    spans = []
    for first, stop in zip(cuts, cuts[1:], strict=False):
        frames, levels = on[first:stop], excess[first:stop]
        power = max(float(levels.sum()) / len(levels), 1e-38)
        if levels[0] < power / EDGE_DEPTH or levels[-1] < power / EDGE_DEPTH:
            clear = levels >= min(power / EDGE_DEPTH, levels.max())
            kept = slice(int(clear.argmax()), len(clear) - int(clear[::-1].argmax()))
            frames, levels = frames[kept], levels[kept]
            power = max(float(levels.sum()) / len(levels), 1e-38)
        start, end, strongest = int(frames[0]), int(frames[-1]) + 1, int(frames[levels.argmax()])
        spans.append(Span(start * frame, end * frame, power, len(frames) * frame, strongest * frame))
    return spans
