"""Is a weak signal only what an overloaded receiver made of the strong ones?

A real signal can lie just where a product would, so place and timing prove nothing. A product, though, is a
function of the strong signals' samples, and is coherent with that function.
"""

import numpy as np

from sscsr.detect.track import Box
from sscsr.dsp import phasor, power, smooth
from sscsr.fourier import transform, transform_size

OVERLOAD = 100
"""A signal with this many times the power of the whole band's noise may overload a receiver."""
PRODUCT_DEPTH = 8
"""A product is at least this much weaker than its cause."""
CYCLES = 64
"""Of the weak signal, that are compared. Unrelated signals have a coherence of about the inverse of this."""
STRONG_DEPTH = 300
HARMONICS = np.array([-1, -3, 5, -7, 9, 2, -2, 3], np.float32)
"""The IQ image; those from clipping I and Q; and those from clipping them unevenly."""
COHERENT = 0.35
COHERENT_SIDEBANDS = 0.6
"""More, as a real signal may lie on the skirts of phase noise, which are such sidebands."""
SIDEBAND_IMBALANCE = 4


def may_be_product(box: Box) -> bool:
    return box.loudest > max(OVERLOAD * box.noise, PRODUCT_DEPTH * box.power)


def is_product(samples: np.ndarray, low: float, high: float) -> bool:
    """Of the band from `low` to `high` cycles a sample."""
    count = transform_size(len(samples))
    taper = np.pad(np.hanning(len(samples)).astype(np.float32), (0, count - len(samples)))
    samples = np.pad(samples / (np.abs(samples).max() + np.float32(1e-30)), (0, count - len(samples)))
    spectrum = transform(samples * np.sqrt(taper))
    band = np.arange(round(low * count), round(high * count) + 1) % count
    density = smooth(power(spectrum), 9)
    density[band] = 0
    strong = transform(spectrum * (density > density.max() / STRONG_DEPTH), kind="backward")
    strong *= 1 / (count * np.sqrt(taper + np.float32(1e-7)))
    amplitude, turns = np.abs(strong), np.angle(strong) / np.float32(2 * np.pi)
    # Ripple on an oscillator or a supply gives a pair of sidebands, each the other's reflection about the signal.
    reflection = (samples - strong).conj() * phasor(2 * turns)
    harmonics = amplitude * phasor(HARMONICS[:, None] * turns)
    products = transform(np.concatenate([harmonics, [strong * amplitude**2, reflection]]) * taper)[:, band]
    own = transform(samples * taper)[band].astype(complex)
    energies, own_energy = power(products).sum(1, dtype=float), power(own).sum()
    coherence = power(np.einsum("pf,f->p", products, own.conj())) / (energies * own_energy + 1e-60)
    balanced = energies[-1] > own_energy / SIDEBAND_IMBALANCE
    return bool(coherence[:-1].max() > COHERENT or (balanced and coherence[-1] > COHERENT_SIDEBANDS))
