"""The detector's own picture of a recording: why a signal was boxed, or was not."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from sscsr.detect.slab import Slab
from sscsr.detect.track import Box
from sscsr.detect.vetting import least_odds
from sscsr.extract.signals import SignalFinder
from sscsr.io.recordings import Recording

COLUMNS, ROWS = 1400, 256
LOWEST_ODDS, HIGHEST_ODDS = -6, 12
MAX_DROPPED = 60


class _Notebook:
    """The highest log-odds in each cell of the picture, and the longest boxes that were dropped."""

    def __init__(self, length: int) -> None:
        self.odds = np.full((COLUMNS, ROWS), -np.inf, np.float32)
        self.dropped: list[tuple[Box, str]] = []
        self.origin, self._length = 0, length

    def saw(self, slab: Slab) -> None:
        first, last = ((self.origin + position) * COLUMNS // self._length for position in (slab.fresh, slab.end - 1))
        if slab.usable:
            cells = self.odds[first : last + 1]
            np.maximum(cells, slab.cores.reshape(ROWS, -1).max(1), out=cells)

    def drop(self, box: Box, reason: str) -> None:
        self.dropped.append((box._replace(start=self.origin + box.start, end=self.origin + box.end), reason))
        self.dropped.sort(key=lambda each: each[0].start - each[0].end)
        del self.dropped[MAX_DROPPED:]


def plot_detector(
    axes: Axes, recording: Recording, sensitivity: float, extent: tuple[float, float, float, float]
) -> None:
    """`extent` is that of the recording's spectrogram."""
    notebook = _Notebook(recording.length)
    for segment in recording.segments:
        finder = SignalFinder(segment.sample_rate, np.inf, lambda box: None, sensitivity, witness=notebook)
        for chunk in segment.chunks():
            list(finder.push(chunk))
        list(finder.finish())
        notebook.origin += segment.length
    odds = np.maximum(notebook.odds.T, LOWEST_ODDS)
    image = axes.imshow(
        odds, "magma", origin="lower", aspect="auto", extent=extent, vmin=LOWEST_ODDS, vmax=HIGHEST_ODDS
    )
    bar = axes.figure.colorbar(image, ax=axes, pad=0.01, label="log-odds of a signal (line: the least for a box)")
    bar.ax.axhline(least_odds(sensitivity), color="cyan")
    left, right, bottom, top = extent
    seconds = (right - left) / recording.length
    for box, reason in notebook.dropped:
        corner = left + box.start * seconds, bottom + (box.low + 0.5) * (top - bottom)
        size = (box.end - box.start) * seconds, (box.high - box.low) * (top - bottom)
        axes.add_patch(Rectangle(corner, *size, fill=False, color="cyan", lw=0.8, linestyle="--"))
        axes.annotate(
            reason, (corner[0], corner[1] + size[1]), (1, 2), textcoords="offset points", color="cyan", fontsize=8
        )
    axes.set(xlim=(left, right), ylim=(bottom, top))
    axes.set_title("what the detector saw; dashed boxes were dropped", fontsize=10)
