"""A signal's centre and width, measured more finely than its box gives them. Both are in cycles a sample."""

import numpy as np

from sscsr.detect.track import Box
from sscsr.dsp import Spectrum, block_sums, central_band, occupied_band, power, quantile, runs, smooth
from sscsr.extract.carrier import sideband_width

CARRIER_SHARE, KEYED_CARRIER_SHARE = 0.25, 0.1
NEIGHBOUR_SHARE = 0.03
MEASURED_DEPTH = 1000
"""30 dB. The bandwidth reaches down to this, as the edges of speech hold little of its power."""
MEASURED_MARGIN = 1
"""Widths of a box, on each side of it, in which its signal's band is looked for."""
MEASURED_SNR = 2
"""Below this, the detector's box is a better estimate of the band than one excerpt gives."""
MAIN_LOBE_DEPTH, LOBES_BESIDE = 20, 2
"""The sidelobes of sharp keying go on for ever. Models are trained on this many lobes' widths beside the main one."""


def measure_band(spectrum: Spectrum, box: Box) -> tuple[float, float, float]:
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
    if box.keyed:
        above &= _near_main_lobe(smooth(density, 8))  # or the carrier's line alone would be the lobe
    low, high = occupied_band(excess * above if above.any() else excess)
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


def _near_main_lobe(density: np.ndarray) -> np.ndarray:
    top = int(density.argmax())
    start, stop = next(run for run in runs(density >= density[top] / MAIN_LOBE_DEPTH) if run[1] > top)
    return np.abs(np.arange(len(density)) + 0.5 - (start + stop) / 2) <= (LOBES_BESIDE + 0.5) * (stop - start)
