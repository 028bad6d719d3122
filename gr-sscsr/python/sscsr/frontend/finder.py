"""Finds the transmissions in a stream, in time and in frequency."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sscsr.dsp import power, quantile
from sscsr.frontend.floor import Floor, survey
from sscsr.frontend.grid import ROW_FRAMES, Grid
from sscsr.frontend.history import History
from sscsr.frontend.kinship import Kinship, Scene, has_mirror_image, kinship, may_be_kin
from sscsr.frontend.regions import find_cores, measure
from sscsr.frontend.structure import has_structure
from sscsr.frontend.track import Track

HISTORY = 1 << 21
"""Samples kept. A longer record is judged by its latest part."""
SURVEY_ROWS = 32
SHORT_ROWS = 8
SURVEY_SECONDS = 0.25
SCENE_SAMPLES = 1 << 14
HANG_SECONDS = 0.02
HANG_CYCLES = 1000
"""A gap ends a transmission once it lasts 20 ms, or 1,000 / bandwidth if that is less, but at least a block."""
BROAD_GAIN = 2.5
ASSUMED_SNR = 100
"""Of a signal that fills the band, under which no noise can be seen."""
NEIGHBOURS_KEPT = 64
"""Signals that have ended still bound the band of those that they overlapped."""
MIN_SNR = 1.0
MIN_CELLS = 64
"""Of the spectrogram, for a signal under 15 dB. Less is a flickering spur, and too little to name."""
MIN_BURST = 48
"""Samples. Anything shorter is a click."""


@dataclass(frozen=True)
class Signal:
    """Frequencies are in cycles a sample."""

    start: int
    end: int
    low: float
    high: float
    clear: tuple[float, float]
    """The band around it that no other signal uses."""
    noise: float
    """The power that noise of this density has over the whole band."""
    snr: float | None
    """In its own band, as a ratio. None where no noise could be seen."""
    strongest: int
    history: History

    def excerpt(self, most: int) -> np.ndarray:
        return _excerpt(self.history, self.start, self.end, self.strongest, most)


def _excerpt(history: History, start: int, end: int, around: int, most: int) -> np.ndarray:
    start, end = max(start, history.oldest), min(end, history.end)
    start = max(start, min(around - most // 2, end - most))
    samples = history.read(start, min(end, start + most))
    return samples if np.isfinite(samples.view(np.float32)).all() else np.where(np.isfinite(samples), samples, 0)


class Finder:
    """A signal's samples must be taken before the next signal is asked for."""

    def __init__(self, sample_rate: float, interval: float) -> None:
        """`interval`: seconds between the records of a signal that goes on."""
        self.grid = Grid.for_rate(sample_rate)
        self._history = History(HISTORY)
        self._interval = interval * sample_rate
        self._longest_hang = HANG_SECONDS * sample_rate
        self._warm_up = SURVEY_ROWS * self.grid.row
        self._survey_stride = math.ceil(max(self._warm_up, SURVEY_SECONDS * sample_rate) / SURVEY_ROWS)
        self._rows: deque[np.ndarray] = deque(maxlen=SURVEY_ROWS)
        self._floor: Floor | None = None
        self._tracks: list[Track] = []
        self._reported: deque[Track] = deque(maxlen=NEIGHBOURS_KEPT)
        self._position = self._overdue = 0
        self._length = math.inf

    @property
    def undecided(self) -> int:
        """No later signal starts before this position."""
        return min([self._position, *(track.start for track in self._tracks)])

    @property
    def wanted(self) -> int:
        """How many more samples the next step needs."""
        return self._position + (self.grid.block if self._floor else self._warm_up) - self._history.end

    @property
    def _filled(self) -> bool:
        return self._floor is not None and self._floor.filled

    def push(self, samples: np.ndarray) -> Iterator[Signal]:
        while len(samples):
            wanted = self.wanted
            self._history.append(samples[:wanted])
            if len(samples) >= wanted:
                yield from self._catch_up()
            samples = samples[wanted:]

    def finish(self) -> Iterator[Signal]:
        """The stream has ended."""
        self._length = self._history.end
        if self._floor is None:
            if self._length < SHORT_ROWS * self.grid.row:  # too few frames to measure a floor in so many bins
                self.grid = Grid.for_rate(0)
            self._first_survey()
        self._history.append(np.zeros(-self._history.end % self.grid.block, np.complex64))
        yield from self._catch_up()
        yield from self._close_all()

    def _catch_up(self) -> Iterator[Signal]:
        if self._floor is None:
            self._first_survey()
        while self._position < self._history.end:
            if self._floor:
                yield from self._step(self._floor)
            self._position += self.grid.block

    def _first_survey(self) -> None:
        end = int(min(self._history.end, self._length))
        samples = self._history.read(self._position, max(self._position, end - end % self.grid.bins))
        with np.errstate(all="ignore"):
            frames = self.grid.frames(samples)
            if len(frames):
                whole = max(1, len(frames) // ROW_FRAMES) * ROW_FRAMES
                self._rows.extend(self.grid.rows(np.resize(frames, (whole, self.grid.bins))))
        self._survey(end)

    def _survey(self, end: int) -> None:
        rows = [row for row in self._rows if np.isfinite(row).all()]
        if rows:
            excerpt = _excerpt(self._history, 0, end, end, self._warm_up)
            self._floor = survey(self.grid, np.array(rows), excerpt, self._floor)
        self._rows.clear()

    def _step(self, floor: Floor) -> Iterator[Signal]:
        grid, position = self.grid, self._position
        end = position + grid.block
        with np.errstate(all="ignore"):
            frames = grid.frames(self._history.read(position, end))
            if end > self._length:  # the frame that the stream's end cuts would be a click
                frames[int(self._length - position) // grid.bins :] = 0
            rows = grid.rows(frames)
        if not np.isfinite(rows.sum()):
            yield from self._close_all()
            return
        excess = measure(rows, floor)
        if excess.hits.any():
            for low, high in find_cores(excess):
                for track, part in self._claims(low, high):
                    track.extend(position, frames, excess, *part)
        if floor.filled or excess.gain > BROAD_GAIN:
            noise = np.full(grid.bins, floor.level.mean() / ASSUMED_SNR) if floor.filled else floor.level
            whole = excess._replace(spectrum=np.maximum(rows.mean(0) - noise, 0), noise=noise)
            broad = next((t for t in self._tracks if t.broad), None) or self._open(0, grid.bins, broad=True)
            broad.extend(position, frames, whole, 0, grid.bins)
        self._tracks = [track for track in self._tracks if track.start >= 0]
        tracked = len(self._tracks)
        if tracked:
            yield from self._close(end)
        if position >= self._warm_up and end <= self._length:
            due = end // self._survey_stride - position // self._survey_stride
            self._rows.extend(rows[:due])
            self._overdue = self._overdue + 1 if len(self._rows) == SURVEY_ROWS else 0
            # A survey takes milliseconds, so it gives way to a record that is about to go out.
            if self._overdue > (0 if len(self._tracks) == tracked else 3):
                self._survey(end)

    def _open(self, low: int, high: int, broad: bool = False) -> Track:
        self._tracks.append(Track(self.grid.bins, low, high, broad))
        return self._tracks[-1]

    def _claims(self, low: int, high: int) -> list[tuple[Track, tuple[int, int]]]:
        """A click can span several tracks without making them one: each takes its own part."""
        touched = [t for t in self._tracks if not t.broad and t.low <= high and low <= t.high]
        if len(touched) < 2:
            return [(touched[0] if touched else self._open(low, high), (low, high))]
        touched.sort(key=lambda track: track.middle)
        cuts = [low, *((a.high + b.low) // 2 for a, b in zip(touched, touched[1:], strict=False)), high]
        return [(t, (a, b)) for t, a, b in zip(touched, cuts, cuts[1:], strict=False) if low <= a < b <= high]

    def _hang(self, track: Track) -> float:
        return max(self.grid.block, min(self._longest_hang, HANG_CYCLES * self.grid.bins / track.width))

    def _close_all(self) -> Iterator[Signal]:
        return self._close(math.inf)

    def _close(self, now: float) -> Iterator[Signal]:
        def ended(track: Track) -> bool:
            return now - track.end >= self._hang(track)

        def due(track: Track) -> bool:
            return ended(track) or track.end - track.start >= self._interval

        closing = sorted(filter(due, self._tracks), key=lambda track: (not track.broad, -track.power))
        present = list(self._tracks)
        scenes: dict[int, Scene] = {}
        for track in closing:
            if track not in self._tracks:
                continue
            if track.active and self._stands_alone(track, present, ended(track), scenes):
                if not due(track):  # it took in a tone that is still going
                    continue
                if signal := self._describe(track, present):
                    yield signal
                track.restart()
                if not ended(track):
                    continue
                self._reported.append(track)
            self._tracks.remove(track)

    def _stands_alone(self, track: Track, present: list[Track], ended: bool, scenes: dict[int, Scene]) -> bool:
        """Settle the track's kinships: take in or drop weaker kin, or give way to stronger."""
        if track.broad:
            energy = np.sort(track.energy)
            spread_out = energy[-len(energy) // 10 :].sum() < 0.4 * energy.sum()
            if not (
                spread_out
                and (self._filled or has_structure(self._scene(track, scenes).spectrum.bins, ignore_clicks=True))
            ):
                return False
        everyone = list(present)
        waiting = deque(sorted(self._tracks, key=lambda other: -other.power))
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
                kin = kinship(strong, weak, self._scene(weak, scenes), ended)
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
            self._tracks.remove(weak)
        return True

    def _scene(self, track: Track, scenes: dict[int, Scene]) -> Scene:
        # Long tracks that end together share a scene, which saves a transform for each.
        long = (
            track.end - track.start > 16 * SCENE_SAMPLES
            and track.active * self.grid.bins * 1.1 > track.end - track.start
        )
        around = (track.end // SCENE_SAMPLES - 2) * SCENE_SAMPLES if long else track.strongest
        key = around if long else -id(track)
        if key not in scenes:
            samples = _excerpt(self._history, track.start, track.end, around, SCENE_SAMPLES)
            scenes[key] = Scene(self.grid, samples)
        return scenes[key]

    def _describe(self, track: Track, present: list[Track]) -> Signal | None:
        grid, band = self.grid, slice(track.low, track.high)
        noise = float(quantile(track.noise[band], 0.5))
        snr = track.power / (noise * track.width)
        end = int(self._length) if track.end + grid.bins > self._length else track.end
        faint_and_brief = snr < 30 and track.active * track.width < MIN_CELLS and track.start == track.began
        if snr < MIN_SNR or faint_and_brief or end <= track.start:
            return None
        if track.active <= 2:
            levels = power(_excerpt(self._history, track.start, end, track.strongest, grid.row)).astype(float)
            if levels.sum() ** 2 < MIN_BURST * np.sum(levels**2):
                return None
        others = [
            other
            for other in (*present, *self._reported)
            if not other.broad and other.began < end and track.start < other.end and other is not track
        ]
        below = [(other.high + track.low) / 2 for other in others if other.high <= track.low]
        above = [(other.low + track.high) / 2 for other in others if other.low >= track.high]
        clear = max([track.middle - grid.bins / 2, *below]), min([track.middle + grid.bins / 2, *above])
        return Signal(
            start=track.start,
            end=end,
            low=grid.frequency(track.low),
            high=grid.frequency(track.high),
            clear=(grid.frequency(clear[0]), grid.frequency(clear[1])),
            noise=noise,
            snr=None if self._filled else snr,
            strongest=track.strongest,
            history=self._history,
        )
