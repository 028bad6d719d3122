"""Which of a slab's bands belongs to which open track."""

from bisect import bisect_left
from collections import defaultdict
from typing import NamedTuple

from sscsr.detect.network import Band
from sscsr.detect.slab import Slab
from sscsr.detect.track import Track

GOOD_OVERLAP = 0.5
"""Intersection over union."""
MOST_VOTES = 4
"""The network overrules a track once it has disagreed for more slabs in a row than it agreed, or than this."""


class Matches(NamedTuple):
    seen: dict[Track, Band]
    new: list[Band]
    overruled: list[Track]
    """Tracks that turned out to be several signals, or parts of one."""


def shared(first: Band | Track, second: Band | Track) -> float:
    """Fine bins; negative if they are apart."""
    return min(first.high, second.high) - max(first.low, second.low)


def overlap(first: Band | Track, second: Band | Track) -> float:
    return shared(first, second) / (max(first.high, second.high) - min(first.low, second.low))


def match(tracks: list[Track], slab: Slab) -> Matches:
    matches = Matches({}, [], [])
    bands, taken = slab.bands, set()
    middles = [(band.low + band.high) / 2 for band in bands]
    for track in reversed(tracks):  # the latest on a channel has the first claim
        above = bisect_left(middles, (track.low + track.high) / 2)
        for index in (above - 1, above):
            if 0 <= index < len(bands) and index not in taken and overlap(bands[index], track) > GOOD_OVERLAP:
                matches.seen[track], track.disputes = bands[index], 0
                taken.add(index)
                break
    parts = defaultdict(list)
    for band in (band for index, band in enumerate(bands) if index not in taken):
        if (owner := _owner(band, tracks, slab, matches)) is not None:
            parts[owner].append(band)
    for track, some in parts.items():
        if len(some) > 1 and _outvoted([track]):
            matches.overruled.append(track)
            matches.new.extend(some)
        else:
            matches.seen[track] = some[0]._replace(high=some[-1].high, clear_high=some[-1].clear_high)
    return matches


def _owner(band: Band, tracks: list[Track], slab: Slab, matches: Matches) -> Track | None:
    """For a band that fits no track well. One that has no owner is added to the new ones, or is ignored."""
    near = [
        track
        for track in tracks
        if track.low < band.high
        and band.low < track.high
        and 2 * shared(band, track) >= min(track.width, band.high - band.low)
    ]
    covered = [track for track in near if 2 * shared(band, track) >= track.width]
    if covered:
        noise = band.noise / slab.grid.bins
        power = slab.band_power(band.low, band.high) - noise * (band.high - band.low)
        within = sum(slab.band_power(track.low, track.high) - noise * track.width for track in covered)
        # FM keeps its power when it widens after a pause.
        if power > 2 * max(within, covered[0].power if len(covered) == 1 else 0):
            near = []  # a wider signal has come on top of them
        elif len(covered) > 1:
            if _outvoted(covered):
                matches.overruled.extend(covered)
                matches.new.append(band)
            return None
    if not near:
        matches.new.append(band)
        return None
    best = max(near, key=lambda track: overlap(band, track))
    return None if best in matches.seen else best


def _outvoted(tracks: list[Track]) -> bool:
    for track in tracks:
        track.disputes += 1
    return all(track.disputes > min(track.sightings - track.disputes + 1, MOST_VOTES) for track in tracks)
