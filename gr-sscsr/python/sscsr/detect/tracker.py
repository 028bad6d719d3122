"""Joins the bands of consecutive slabs into transmissions. The network says where they are, and their power when."""

from collections import deque
from itertools import count

import numpy as np

from sscsr.detect.keying import FOLLOWING_DEPTH, Span, find_spans
from sscsr.detect.matching import GOOD_OVERLAP, match, overlap, shared
from sscsr.detect.network import Band
from sscsr.detect.slab import Slab
from sscsr.detect.spectrogram import Grid
from sscsr.detect.track import KEYED, PULSE_CYCLES, Box, Track, hang_time

MAX_TRACKS = 1000
LOOK_BACK = 3
"""Slabs. The network may notice a faint signal late, so its start is looked for in these."""
MOST_UNSEEN = 4
"""Slabs for which power alone keeps a track going."""
SUCCESSOR = 100
"""A span that is this much stronger or weaker than the last one on its channel is another transmitter's."""
NARROW_BINS = 64
"""A fine frame is shorter than the hang time of a narrower signal, so the fine spectrogram shows all its gaps."""


class Tracker:
    def __init__(self, grid: Grid, sample_rate: float, interval: float) -> None:
        """`interval`: samples between the boxes of a signal that goes on."""
        self.tracks: list[Track] = []
        self.left_out = 0
        """Bands that got no track, because `MAX_TRACKS` were open."""
        self._grid, self._sample_rate, self._interval = grid, sample_rate, interval
        self._recent: deque[Slab] = deque(maxlen=LOOK_BACK)
        self._ended: list[Track] = []
        """Those that ended within the recent slabs. What follows them cannot have started earlier."""
        self._numbers = count()
        self._boxes: list[Box] = []

    def undecided(self, position: int) -> int:
        """No later box starts before this. `position` is that of the next slab."""
        return min([self._recent[0].start if self._recent else position, *(track.start for track in self.tracks)])

    def follow(self, slab: Slab) -> list[Box]:
        """The boxes that this slab completes, in the order of their ends."""
        if not slab.usable:
            return self.finish()
        if self.tracks or slab.bands:
            self._step(slab)
        self._recent.append(slab)
        return self._take_boxes()

    def finish(self) -> list[Box]:
        for track in self.tracks:
            self._report(track, goes_on=False)
        self.tracks, self._ended = [], []
        self._recent.clear()
        return self._take_boxes()

    def _take_boxes(self) -> list[Box]:
        boxes, self._boxes = self._boxes, []
        return sorted(boxes, key=lambda box: box.end)

    def _step(self, slab: Slab) -> None:
        self._ended = [track for track in self._ended if track.end > slab.start - LOOK_BACK * self._grid.slab]
        seen, new, overruled = match(self.tracks, slab)
        for track in dict.fromkeys(overruled):  # one that is young is found again by looking back
            self._end(track, forget=bool(self._recent) and track.began >= self._recent[0].start)
        steady = self._steady(slab, seen)
        for track in list(self.tracks):
            track.unseen += 1
            if track in steady:
                track.extend(slab, Span(0, self._grid.slab, steady[track], self._grid.slab, self._grid.slab // 2))
                track.sight(seen[track], self._grid.slab)
            elif track in seen:
                self._add(slab, seen[track], track)
            if 0 < track.unseen <= MOST_UNSEEN and track in self.tracks:
                self._coast(slab, track, slab.end)
        room = max(0, MAX_TRACKS - len(self.tracks))
        if len(new) > room:
            self.left_out += len(new) - room
            new = sorted(new, key=lambda band: -slab.band_power(band.low, band.high))[:room]
        for band in new:
            self._add(slab, band, None)
        loudest = max((track.power for track in self.tracks if track.end > slab.start), default=0)
        for track in list(self.tracks):
            track.loudest = max(track.loudest, loudest)
            if track.end < slab.end and slab.end - track.end > self._longest_gap(track):
                self._end(track)
            elif track.end - track.start >= self._interval:
                self._report(track, goes_on=True)

    def _longest_gap(self, track: Track) -> float:
        """Samples. A frame's window hides its edges, so a gap is known no better than to a frame."""
        frame = self._grid.bins if track.width < NARROW_BINS else self._grid.bins / 16
        return track.hang(self._sample_rate, self._grid) + frame

    def _steady(self, slab: Slab, seen: dict[Track, Band]) -> dict[Track, float]:
        """The power of each narrow track that simply goes on through the slab. They are all tested at once."""
        running = [
            track for track, band in seen.items() if track.end >= slab.start and band.high - band.low < NARROW_BINS
        ]
        if not running or slab.fresh > slab.start:
            return {}
        low, high, noise, power = np.array([(*seen[track][:2], seen[track].noise, track.power) for track in running]).T
        excess = slab.fine_levels(np.stack([low, high], 1)) - noise * (high - low) / self._grid.bins
        mean = excess.mean(0)
        steady = (excess.min(0) > power / FOLLOWING_DEPTH) & (mean < FOLLOWING_DEPTH * power)
        return {
            track: level for track, level, good in zip(running, mean.tolist(), steady.tolist(), strict=True) if good
        }

    def _add(self, slab: Slab, band: Band, track: Track | None) -> None:
        """Give the band's spans to `track` while they continue it, and the others to new tracks."""
        keyed = band.keyed > KEYED or (track is not None and track.keyed > KEYED)
        hang = hang_time(band.high - band.low, keyed, self._sample_rate, self._grid)
        spans = find_spans(slab.envelope(band.low, band.high, band.noise), band.noise, hang)
        step = SUCCESSOR if track is None or overlap(band, track) > GOOD_OVERLAP else FOLLOWING_DEPTH
        for span in spans:
            if slab.start + span.end <= slab.fresh:
                continue
            start = max(slab.start + span.start, slab.fresh)
            if track is not None and self._is_blip(track, span):
                continue
            if track is not None and not self._continues(track, start, span, step):
                if track.unseen:
                    self._coast(slab, track, start)
                if step == SUCCESSOR:
                    self._end(track)
                track, step = None, SUCCESSOR
            if track is None:
                track = Track(next(self._numbers), band, start)
                track.extend(slab, span)
                self._look_back(track, slab)
                self.tracks.append(track)
            else:
                track.extend(slab, span)
            track.sight(band, slab.start + span.end - start)

    def _continues(self, track: Track, start: int, span: Span, step: float) -> bool:
        if start - track.end > self._longest_gap(track):
            return False
        return track.power / step < span.power and (self._is_rising(track) or span.power < track.power * step)

    def _is_rising(self, track: Track) -> bool:
        return (track.end - track.began) * track.width < PULSE_CYCLES * self._grid.bins

    def _is_blip(self, track: Track, span: Span) -> bool:
        """A brief span of a very different power says nothing. It may be a click, or a transmitter turning off."""
        stronger = span.power > track.power * SUCCESSOR and not track.is_keyed(self._grid)
        brief = span.on * track.width < PULSE_CYCLES * self._grid.bins
        return brief and (stronger or span.power < track.power / SUCCESSOR)

    def _own_spans(self, slab: Slab, track: Track, start: int, end: int) -> list[Span]:
        """Those between two positions in which the track's band has about the track's power."""
        envelope = slab.envelope(track.low, track.high, track.noise)
        first, stop = (round(max(0, position - slab.start) / envelope.frame) for position in (start, end))
        if not len(levels := envelope.levels[first:stop]):
            return []
        levels = np.minimum(
            levels, track.noise * envelope.share + SUCCESSOR * track.power
        )  # so that a click is outweighed
        hang, shift = track.hang(self._sample_rate, self._grid), first * envelope.frame
        return [
            Span(span.start + shift, span.end + shift, min(span.power, track.power), span.on, span.strongest + shift)
            for span in find_spans(envelope._replace(levels=levels), track.noise, hang, track.power)
            if span.power < FOLLOWING_DEPTH * track.power
        ]

    def _coast(self, slab: Slab, track: Track, until: int) -> None:
        """Follow a track by its power alone, as the network misses a signal's last moment, and a faint one at times."""
        for span in self._own_spans(slab, track, slab.fresh, until):
            if slab.start + span.start - track.end <= self._longest_gap(track):
                track.extend(slab, span)

    def _look_back(self, track: Track, slab: Slab) -> None:
        gap = self._longest_gap(track)
        if track.start - slab.fresh > gap:
            return
        others = (other for other in (*self._ended, *self.tracks) if other.low < track.high and track.low < other.high)
        on_channel = (other for other in others if 2 * shared(other, track) > min(other.width, track.width))
        earliest = max((other.end for other in on_channel), default=0)
        for earlier in reversed(self._recent):
            spans = self._own_spans(earlier, track, earliest, earlier.end) if track.start - earlier.end <= gap else []
            if not spans or track.start - earlier.start - spans[-1].end > gap:
                return
            track.extend_back(min(track.start, max(earlier.start + spans[-1].start, earliest)))

    def _end(self, track: Track, forget: bool = False) -> None:
        self.tracks.remove(track)
        if not forget:
            self._report(track, goes_on=False)
            self._ended.append(track)

    def _report(self, track: Track, goes_on: bool) -> None:
        remnant = track.start > track.began and not goes_on
        box = track.take_box(self._grid, goes_on)
        if box.end > box.start and (
            not remnant or box.unchanged or (box.end - box.start) * (box.high - box.low) > PULSE_CYCLES
        ):
            self._boxes.append(box)
