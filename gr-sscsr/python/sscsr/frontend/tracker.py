"""The tracks that are open: which takes each core, when each ends, and which are parts of another."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from sscsr.frontend.grid import Grid
from sscsr.frontend.history import History
from sscsr.frontend.kinship import Kinship, has_mirror_image, kinship, may_be_kin
from sscsr.frontend.regions import Excess, find_cores
from sscsr.frontend.scene import Scenes
from sscsr.frontend.structure import has_structure
from sscsr.frontend.track import Track

HANG_SECONDS = 0.02
HANG_CYCLES = 1000
"""A gap ends a transmission once it lasts 20 ms, or 1,000 / bandwidth if that is less, but at least a block."""
NEIGHBOURS_KEPT = 64
"""Signals that have ended still bound the band of those that they overlapped."""
PEAKED_SHARE = 0.4
"""A rise of the whole band with this much of its energy in a tenth of the bins is a narrow signal's doing."""


class Tracker:
    def __init__(self, grid: Grid, sample_rate: float, interval: float, history: History) -> None:
        self.tracks: list[Track] = []
        self._grid, self._history = grid, history
        self._interval = interval * sample_rate
        self._longest_hang = HANG_SECONDS * sample_rate
        self._reported: deque[Track] = deque(maxlen=NEIGHBOURS_KEPT)

    def follow(self, position: int, frames: np.ndarray, excess: Excess, whole: Excess | None) -> None:
        """Add the block at `position`. `whole` is given where the whole band has risen."""
        if excess.hits.any():
            for low, high in find_cores(excess):
                for track, part in self._claims(low, high):
                    track.extend(position, frames, excess, *part)
        if whole:
            broad = next((t for t in self.tracks if t.broad), None) or self._open(0, self._grid.bins, broad=True)
            broad.extend(position, frames, whole, 0, self._grid.bins)
        self.tracks = [track for track in self.tracks if track.start >= 0]

    def close(self, now: float, filled: bool) -> Iterator[tuple[Track, list[Track]]]:
        """Each track that is due a record, with its neighbours. `filled`: a signal hides the noise."""

        def ended(track: Track) -> bool:
            return now - track.end >= self._hang(track)

        def due(track: Track) -> bool:
            return ended(track) or track.end - track.start >= self._interval

        present, scenes = list(self.tracks), Scenes(self._grid, self._history)
        for track in sorted(filter(due, self.tracks), key=lambda track: (not track.broad, -track.power)):
            if track not in self.tracks:
                continue
            real = track.active and (not track.broad or _fills_the_band(track, filled, scenes))
            if real and self._stands_alone(track, present, ended(track), scenes):
                if not due(track):  # it took in a tone that is still going
                    continue
                yield track, [*present, *self._reported]
                track.restart()
                if not ended(track):
                    continue
                self._reported.append(track)
            self.tracks.remove(track)

    def _open(self, low: int, high: int, broad: bool = False) -> Track:
        self.tracks.append(Track(self._grid.bins, low, high, broad))
        return self.tracks[-1]

    def _claims(self, low: int, high: int) -> list[tuple[Track, tuple[int, int]]]:
        """A click can span several tracks without making them one: each takes its own part."""
        touched = [t for t in self.tracks if not t.broad and t.low <= high and low <= t.high]
        if len(touched) < 2:
            return [(touched[0] if touched else self._open(low, high), (low, high))]
        touched.sort(key=lambda track: track.middle)
        cuts = [low, *((a.high + b.low) // 2 for a, b in zip(touched, touched[1:], strict=False)), high]
        return [(t, (a, b)) for t, a, b in zip(touched, cuts, cuts[1:], strict=False) if low <= a < b <= high]

    def _hang(self, track: Track) -> float:
        return max(self._grid.block, min(self._longest_hang, HANG_CYCLES * self._grid.bins / track.width))

    def _stands_alone(self, track: Track, present: list[Track], ended: bool, scenes: Scenes) -> bool:
        """Settle the track's kinships: take in or drop weaker kin, or give way to stronger."""
        everyone = list(present)
        waiting = deque(sorted(self.tracks, key=lambda other: -other.power))
        separate: list[Track] = []
        while waiting:
            other = waiting.popleft()
            if other is track or other.broad or not other.active:
                continue
            strong, weak = (other, track) if other.power > track.power and not track.broad else (track, other)
            if not may_be_kin(strong, weak, int(self._hang(strong))):
                continue
            if strong.broad or has_mirror_image(weak, strong, everyone):
                kin = Kinship.BY_PRODUCT
            else:
                kin = kinship(strong, weak, scenes.of(weak), ended)
            if kin is Kinship.SEPARATE:
                separate.append(other)
                continue
            if kin is Kinship.SAME:
                strong.absorb(weak)
                waiting.extend(separate)  # the wider band may now take them in
                separate.clear()
            present.remove(weak)
            if weak is track:
                return False
            self.tracks.remove(weak)
        return True


def _fills_the_band(broad: Track, filled: bool, scenes: Scenes) -> bool:
    """Whether a rise of the whole band is a signal, and not a change of gain."""
    energy = np.sort(broad.energy)
    spread_out = energy[-len(energy) // 10 :].sum() < PEAKED_SHARE * energy.sum()
    return bool(spread_out) and (filled or has_structure(scenes.of(broad).spectrum.bins, ignore_clicks=True))
