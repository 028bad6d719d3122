"""The reasons for which a box is dropped. Some ask its samples what a spectrogram cannot tell."""

import numpy as np

from sscsr.detect.distortion import CYCLES, is_product, may_be_product
from sscsr.detect.floor import HUMP_SNR, HUMP_WIDTH, is_signal, may_be_floor
from sscsr.detect.network import CONTOUR
from sscsr.detect.spectrogram import Grid
from sscsr.detect.track import Box
from sscsr.dsp import Spectrum, finite, power, strongest_part
from sscsr.fourier import transform_size
from sscsr.history import KEPT, History

TESTED = 1 << 16
"""Samples, at most, that a test is made on."""
SURE = 7
"""Log-odds. Above these, the network has seen more than the shape of a filter."""
LEAST_DEFLECTION = 6
"""Standard deviations of the noise's energy in a box, by which the signal must exceed it."""
SHORTEST = 48
"""Samples. A burst that is over sooner is a click."""
SPUR_BINS, SPUR_LEVEL = 5, 3000
"""The widest box of a tone, and the strongest spur's power over the noise in one fine bin. It shows as 33 dB."""
PURE = 0.97


def least_odds(sensitivity: float) -> float:
    """The log-odds that the network must give a signal at some time: 11.5 at 0, 2.5 at 0.5, and `CONTOUR` at 1."""
    return CONTOUR + 12 * (1 - sensitivity) ** 2


def least_snr(sensitivity: float) -> float:
    """As a ratio: 14 dB at 0, -3 dB at 0.5, and -20 dB at 1."""
    return 10 ** (1.4 - 3.4 * sensitivity)


def objection(box: Box, history: History, grid: Grid, sensitivity: float) -> str | None:
    width, duration = box.high - box.low, box.end - box.start

    def samples(around: int, most: int = TESTED) -> np.ndarray:
        return finite(history.read(*strongest_part(max(box.start, box.now - KEPT), box.end, around, most)))

    if box.odds < least_odds(sensitivity):
        return "unsure"
    if box.snr < max(least_snr(sensitivity), LEAST_DEFLECTION / (duration * width) ** 0.5):
        return "faint"
    if box.from_the_start and box.snr < HUMP_SNR and width > HUMP_WIDTH:
        return "hump"
    if duration <= grid.bins // 8 and _is_click(samples(box.end)):
        return "click"
    if width * grid.bins <= SPUR_BINS and box.snr * width * grid.bins < SPUR_LEVEL:
        # The network may notice a spur late, so the tone is looked for before the box.
        first = max(0, box.now - KEPT, box.start - TESTED)
        stop = box.start if box.start - first >= grid.slab / 2 else min(first + TESTED, box.end)
        if _is_tone(finite(history.read(first, stop)), box):
            return "spur"
    lasting = duration >= min(grid.slab, box.now)
    if lasting and box.odds <= SURE and may_be_floor(box) and not is_signal(samples(box.end), box.low, box.high):
        return "filtered noise"
    compared = min(TESTED, max(4096, transform_size(int(CYCLES / width))))
    if may_be_product(box) and is_product(samples(box.strongest, compared), box.low, box.high):
        return "distortion"
    return None


def _is_click(samples: np.ndarray) -> bool:
    levels = power(samples).astype(float)
    return bool(levels.sum() ** 2 < SHORTEST * np.sum(levels**2) / 2)


def _is_tone(samples: np.ndarray, box: Box) -> bool:
    strength = power(Spectrum(samples * np.hanning(len(samples))).band(box.low, box.high)[1])
    top = int(strength.argmax())
    return bool(strength[max(0, top - 2) : top + 3].sum() > PURE * strength.sum())
