"""The stream tags of receivers, and what they mean once filters may lie between the receiver and a block."""

import logging
import math
import time
from typing import Any, NamedTuple

import pmt

from sscsr.io.recordings.recording import check_hz

log = logging.getLogger("sscsr.blocks")

HOST_CLOCK = pmt.intern("sscsr_host_clock")
"""The source ID of an rx_time tag that is known to be Unix time."""
COERCED_RATE = 0.01
"""A tag this close to the stated rate, as a fraction of it, is the exact rate that the radio chose."""
ECHO_SECONDS = 2.0


class Tag(NamedTuple):
    key: str
    value: Any
    source: Any = pmt.PMT_F


GAP = Tag("discontinuity", pmt.PMT_T)
"""On a sample that does not follow on from the one before."""


def hertz_tag(key: str, hertz: float) -> Tag:
    return Tag(key, pmt.from_double(hertz))


def time_tag(seconds: float, source: Any = HOST_CLOCK) -> Tag:
    return Tag("rx_time", pmt.make_tuple(pmt.from_uint64(int(max(0, seconds))), pmt.from_double(seconds % 1)), source)


class TaggedSetting:
    """A rate or centre in Hz that the user may state, and that the radio's tags report too.

    GNU Radio's filters pass the tags on unchanged, so after a resampler or a frequency shift they describe
    another stream. The stated value therefore holds, and a later change in the tags moves it in step.
    """

    KEY: str
    NAME: str
    LEAST: float

    def __init__(self, stated: float | None) -> None:
        """With None or 0, the tags are taken as they are."""
        self._stated = stated
        self._tagged: float | None = None
        """The tag's value that goes with the stated one."""
        self._echo_until = -math.inf

    def restate(self, stated: float | None) -> None:
        # A flowgraph that retunes tells both the radio and this block, so the radio's tag is still on its way.
        self._stated, self._echo_until = stated, time.monotonic() + ECHO_SECONDS * (self._tagged is not None)

    def follow(self, value: Any) -> float:
        """The setting, from a tag with this value onwards."""
        tagged = check_hz(self.NAME, value, self.LEAST)
        if self._stated:
            if self._tagged is None and self._agree(self._stated, tagged):
                self._stated = tagged
            elif self._tagged is None:
                log.info("using the %s given, %.10g Hz; %s says %.10g", self.NAME, self._stated, self.KEY, tagged)
            elif time.monotonic() >= self._echo_until:
                self._stated = self._moved(self._stated, self._tagged, tagged)
        self._tagged = tagged
        return self._stated or tagged

    def _agree(self, stated: float, tagged: float) -> bool:
        raise NotImplementedError

    def _moved(self, stated: float, before: float, after: float) -> float:
        raise NotImplementedError


class TaggedRate(TaggedSetting):
    KEY, NAME, LEAST = "rx_rate", "sample rate", 1

    def _agree(self, stated: float, tagged: float) -> bool:
        return math.isclose(stated, tagged, rel_tol=COERCED_RATE)

    def _moved(self, stated: float, before: float, after: float) -> float:
        return stated if after == before else after * (stated / before)


class TaggedCentre(TaggedSetting):
    KEY, NAME, LEAST = "rx_freq", "centre frequency", -1e12

    def _agree(self, stated: float, tagged: float) -> bool:
        return abs(stated - tagged) < 1

    def _moved(self, stated: float, before: float, after: float) -> float:
        return stated if after == before else after + (stated - before)
