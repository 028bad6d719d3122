"""A carrier hides its sidebands from any measure of power. Their symmetry gives them away."""

import numpy as np

from sscsr.dsp import Spectrum, power, smooth

LEAST_SHARE = 0.004
"""Of the carrier's power. AM at a depth of 10% has this much in its sidebands."""


def sideband_width(spectrum: Spectrum, carrier: float, reach: float, noise: float) -> float:
    """Of the band that holds 90% of what is mirrored around `carrier` within `reach`. 0 if nothing is."""
    count, centre = int(reach * spectrum.size), round(carrier * spectrum.size)
    span = max(12, spectrum.size // 1024)
    if count < 4 * span:
        return 0
    density = power(spectrum.bins.take(np.arange(centre - count, centre + count + 1), mode="wrap"))
    density = density / np.float64(spectrum.duration)
    line = density[count - span : count + span + 1].sum()
    # The carrier's own leakage falls as 1 / distance^2.
    leakage = line / (np.pi * np.arange(span, count + 1)) ** 2
    upper, lower = (smooth(side[span:] - leakage, span) for side in (density[count:], density[count::-1]))
    mirrored = np.minimum(upper, lower)
    running = np.cumsum((mirrored - noise) * (mirrored > noise * (1 + 3.5 / np.sqrt(span)) + leakage))
    if 2 * running[-1] <= LEAST_SHARE * line:
        return 0
    return 2 * (span + int(np.searchsorted(running, 0.9 * running[-1]))) / spectrum.size
