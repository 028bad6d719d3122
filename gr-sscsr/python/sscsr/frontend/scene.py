"""The samples during which two tracks are compared, and what can be measured on them."""

import numpy as np
from scipy import fft

from sscsr.dsp import Spectrum, is_clipped, power
from sscsr.frontend.grid import Grid
from sscsr.frontend.history import History
from sscsr.frontend.track import Track

SCENE_SAMPLES = 1 << 14


class Scene:
    def __init__(self, grid: Grid, samples: np.ndarray) -> None:
        self.grid = grid
        self.spectrum = Spectrum(samples)
        self.clipped = is_clipped(samples)

    def correlation(self, first: Track, second: Track) -> float:
        """Of the two envelopes, less what chance could give."""
        width = min(abs(first.middle - second.middle), 2 * max(first.width, second.width) + 4) / self.grid.bins
        a, b = (self.spectrum.envelope(self.grid.frequency(t.middle), width) for t in (first, second))
        a, b = (a - a.mean()).astype(np.float64), (b - b.mean()).astype(np.float64)
        value = np.sum(a * b) / (np.sqrt(np.sum(a * a) * np.sum(b * b)) + 1e-60)
        return float(np.sign(value) * max(0, abs(value) - 2 / np.sqrt(len(a))))

    def density(self, low: float, high: float) -> float:
        """The mean power of bins [low, high)."""
        bins = self.spectrum.band(self.grid.frequency(low), self.grid.frequency(high))[1]
        return float(power(bins).mean()) / self.spectrum.duration

    def steadier_together(self, strong: Track, weak: Track) -> bool:
        """The parts of a frequency modulation add up to a constant envelope. Separate signals beat."""
        margin = 1 + min(strong.width, weak.width) / 2
        low, high = min(strong.low, weak.low) - margin, max(strong.high, weak.high) + margin
        frequencies, bins = self.spectrum.band(self.grid.frequency(low), self.grid.frequency(high))
        place = (frequencies + 0.5) * self.grid.bins + 0.5
        to_strong, to_weak = (np.abs(place - track.middle) - track.width / 2 for track in (strong, weak))
        both = np.minimum(to_strong, to_weak) < margin
        return _unsteadiness(bins * both) < min(0.4, 0.9 * _unsteadiness(bins * (both & (to_strong < to_weak))))

    def span_is_steady(self, strong: Track, weak: Track, ratio: float) -> bool:
        """Steadier, with all that lies between them, than two signals of this power ratio could be."""
        low, high = min(strong.low, weak.low), max(strong.high, weak.high)
        edges = (self.grid.frequency(edge) for edge in (low - (high - low) / 3, high + (high - low) / 3))
        return _unsteadiness(self.spectrum.band(*edges)[1]) < ratio / (1 + ratio) ** 2


def _unsteadiness(bins: np.ndarray) -> float:
    """The variance of the power over its mean squared: 0 for a constant envelope, 1 for noise."""
    levels = power(fft.ifft(bins, fft.next_fast_len(len(bins)))).astype(np.float64)
    return float(levels.var() / (levels.mean() ** 2 + 1e-90))


class Scenes:
    """Made on demand. Long tracks that end together share one, which saves a transform for each."""

    def __init__(self, grid: Grid, history: History) -> None:
        self._grid, self._history = grid, history
        self._made: dict[int | Track, Scene] = {}

    def of(self, track: Track) -> Scene:
        length = track.end - track.start
        long_and_unbroken = 16 * SCENE_SAMPLES < length < 1.1 * track.active * self._grid.bins
        around = (track.end // SCENE_SAMPLES - 2) * SCENE_SAMPLES if long_and_unbroken else track.strongest
        key = around if long_and_unbroken else track
        if key not in self._made:
            self._made[key] = Scene(self._grid, self._history.excerpt(track.start, track.end, around, SCENE_SAMPLES))
        return self._made[key]
