"""What a file's name says. A recorder's own pattern is believed; any other name only where it has one meaning."""

import re
from collections.abc import Iterator
from datetime import datetime, timezone
from typing import NamedTuple

from sscsr.errors import SscsrError
from sscsr.io.recordings.datatypes import DATATYPES
from sscsr.io.recordings.recording import si_text

COMPONENT_EXTENSIONS = {"f32", "f64", "s8", "s16", "s32", "u8", "u16", "u32"}
"""IQ to SatDump and gamutRF, but real values to rtl_433 and inspectrum."""
UNTYPED_EXTENSIONS = {"raw", "bin", "iq", "dat"}
RTL_433_EXTENSIONS = {"cu8", "cs8", "cs16", "cf32", "data"}
METRE_BANDS = {2, 4, 6, 10, 11, 12, 15, 17, 20, 30, 40, 60, 80, 160}
BANDWIDTH_RATIO = 20
"""A frequency this many times below another in the same name is a bandwidth or the like, not the centre."""

SCALES = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9}
NUMBER = r"\d{1,13}(?:\.\d{1,9})?(?:e[+-]?\d\d?)?"
FLAGS = re.ASCII | re.IGNORECASE
# The group `khz` is in that unit, and `utc` is left out where a recorder writes local time.
RECORDERS = {
    recorder: re.compile(pattern, FLAGS)
    for recorder, pattern in {
        "gqrx": r"gqrx_(?P<utc>\d{8}_\d{6})_(?P<hz>\d+)_(?P<sps>\d+)_fc",
        "SatDump": r"(?:(?P<utc>\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d(?:-\d{3})?)_)?"
        r"(?<![^-_ ])(?P<sps>\d{4,})SPS_(?P<hz>\d+)Hz",
        "gamutRF": r"(?:_(?P<unix>1\d{9}))?(?:_|^)(?P<hz>\d{4,})Hz_(?P<sps>\d{4,})sps",
        "osmocom_fft": r"(?<![^-_ ])f(?P<hz>\d\.\d+e\+\d\d|\d{4,})[-_]s(?P<sps>\d\.\d+e\+\d\d|\d{4,})(?![^-_ ])",
        "SDR#, HDSDR": r"(?:SDRSharp|HDSDR)_(?P<utc>\d{8}_\d{6})Z(?:_(?P<hz>\d+)Hz|_(?P<khz>\d+)kHz)?",
        "SDR++": r"baseband_(?P<hz>\d+)Hz",
        "hackrf_transfer": r"HackRF_\d{8}_\d{6}Z_(?P<khz>\d+)kHz",
        "kiwirecorder": r"(?P<utc>\d{8}T\d{6})Z_(?P<hz>\d+)(?:_.*)?_iq(?![a-z])",
    }.items()
}
RTL_433_COUNTER = re.compile(r"(?<![a-z0-9])g\d{3,}_$", FLAGS)
QUANTITY = re.compile(
    rf"(?<![\d.])(?<!\d,)(?:(?P<whole>[1-9]\d{{0,2}}|0)(?P<mark>[_,-]))?(?<![a-z])(?P<number>{NUMBER})"
    r"(?: ?(?P<prefix>[kmg]?)(?P<unit>hz|sps)|(?P<bare>[km]))(?![a-z0-9])",
    FLAGS,
)


class Quantity(NamedTuple):
    text: str
    unit: str
    """`hz` or `sps`; or rtl_433's bare `m` for a centre and `k` for a rate."""
    meanings: tuple[float, ...]
    """Hz. There are two where it is not clear whether a mark is a decimal point."""
    start: int
    end: int


def _may_be_decimal(whole: str, digits: str, unit: str, prefix: str) -> bool:
    """Whether `whole_digits` reads as well as one number as it does as a serial number before another."""
    if digits.startswith("0") or prefix == "g":
        return True
    if prefix != "m":
        return prefix == "k" and unit != "k" and len(digits) == 1
    if unit == "sps":
        return digits not in ("1", "2") and not digits.endswith("0")
    if unit == "m":
        return len(digits) < len(whole) == 3
    return len(whole) > 1 or len(digits) < 3


def _meanings(found: re.Match[str], unit: str, prefix: str, from_urh: bool) -> tuple[str, ...]:
    """The numbers that a match of QUANTITY may stand for."""
    whole, mark, digits = found["whole"], found["mark"], found["number"]
    if not whole or not digits.isdecimal() or len(digits) > 3:
        return (digits,)
    decimal, before = f"{whole}.{digits}", found.string[: found.start()].lower()
    if mark == ",":
        return (decimal, whole + digits) if len(digits) == 3 else (decimal,)
    like_433_92 = len(digits) < len(whole) == 3 and prefix == "m"
    if (mark == "-" or before[-1:].isalpha()) and not like_433_92:
        return (digits,)
    plausible = _may_be_decimal(whole, digits, unit, prefix)
    if found["unit"] and prefix and mark == "_":
        # URH's rate follows its centre, and its centre follows a hyphen. Elsewhere `whole` may be a serial number.
        in_place = before[:-1].endswith("hz") if unit == "sps" else not before.endswith("_")
        evident = plausible if unit == "sps" else len(whole) >= len(digits) or prefix == "g"
        if digits.startswith("0") or (from_urh and (in_place or evident)):
            return (decimal,)
    return (decimal, digits) if from_urh or plausible else (digits,)


def _is_length(found: re.Match[str]) -> bool:
    """`20m` is a band and `500m` a distance, but `433.92m` and `868m` are MHz in a name that was lower-cased."""
    value = float(found["number"])
    return found["bare"] == "m" and not (value % 10 and value > (24 if value % 1 else max(METRE_BANDS)))


def _ambiguous(quantities: list[Quantity], role: str, option: str) -> SscsrError:
    values = dict.fromkeys(value for quantity in quantities for value in quantity.meanings)
    choices = " or ".join(si_text(value, "Hz" if role == "centre" else "S/s") for value in values)
    texts = ", ".join(quantity.text for quantity in quantities)
    return SscsrError(f"its name ({texts}) could mean a {role} of {choices}: pass {option}")


class Name:
    """The methods raise an error where the name is ambiguous, so call them only for what nothing else says."""

    def __init__(self, name: str) -> None:
        stem, dot, extension = name.rpartition(".")
        self._stem, self.extension = (stem, extension.lower()) if dot else (name, "")
        self._recorder, self._fields = "", dict[str, str]()
        for recorder, pattern in RECORDERS.items():
            if matches := list(pattern.finditer(self._stem)):
                self._recorder = recorder
                self._fields = {key: text for key, text in matches[-1].groupdict().items() if text}
                break

    def datatype(self) -> str:
        if self.extension in DATATYPES:
            return self.extension
        if self._recorder == "gamutRF" and self._stem.startswith("fft_"):
            raise SscsrError("it holds gamutRF's spectra, not IQ")
        if self._recorder == "gqrx" or (self.extension == "raw" and self._stem.startswith("gamutrf_")):
            return "cf32"
        if self.extension not in COMPONENT_EXTENSIONS:
            raise SscsrError("the sample type is not known: pass --datatype cu8, cs8, cs16 or cf32")
        demodulated = re.search(r"\.(am|fm|i|q|logic)$", self._stem, FLAGS)  # as rtl_433 marks it
        if demodulated or self._recorder not in ("SatDump", "gamutRF"):
            raise SscsrError(
                f"a .{self.extension} file may hold real-valued samples: if it is IQ, pass --datatype c{self.extension}"
            )
        return f"c{self.extension}"

    def time(self) -> float | None:
        """Unix seconds."""
        if "unix" in self._fields:
            return float(self._fields["unix"])
        digits = re.sub(r"\D", "", self._fields.get("utc", ""))
        try:
            moment = datetime.strptime(digits[:14], "%Y%m%d%H%M%S").replace(tzinfo=timezone.utc)
        except ValueError:
            return None
        return moment.timestamp() + int(digits[14:] or 0) / 1000

    def sample_rate(self) -> float | None:
        if (stated := self._stated("sps")) is not None:
            return stated
        pair, bare = self._rtl_433_pair(), self._quantities("k")
        rates = self._quantities("sps")
        if pair:
            rates += [each for each in bare if each == pair[1] or each.end == len(self._stem)]
        if not rates and bare:
            # rtl_433 takes the last. Two side by side are more likely a bandwidth and something else.
            apart = len(bare) == 1 or bare[-1].start > bare[-2].end + 1
            last_counts = self.extension in RTL_433_EXTENSIONS and bare[-1].end == len(self._stem) and apart
            rates = bare[-1:] if last_counts else bare
        if len({value for rate in rates for value in rate.meanings}) > 1:
            raise _ambiguous(rates, "sample rate", "--sample-rate")
        return rates[0].meanings[0] if rates else None

    def center_freq(self, sample_rate: float) -> float | None:
        if (stated := self._stated("hz")) is not None:
            return stated
        pair, rates = self._rtl_433_pair(), self._quantities("sps")
        centres = self._quantities("hz") + [
            each for each in self._quantities("m") if not pair or each.end >= pair[0].end
        ]
        # URH writes the centre, then the rate, then the bandwidth.
        before_rate = [each for each in centres if any(rate.start == each.end + 1 for rate in rates)]
        urh_layout = bool(before_rate) and self._from_urh()
        centres = before_rate if urh_layout else centres
        rtl_433_layout = pair and RTL_433_COUNTER.search(self._stem[: pair[0].start])
        if not centres:
            return None
        highest = max(max(each.meanings) for each in centres)
        centres = [each for each in centres if max(each.meanings) * BANDWIDTH_RATIO >= highest]
        option = "--center-freq, or --center-freq 0 for offsets"
        if len({value for each in centres for value in each.meanings}) > 1:
            raise _ambiguous(centres, "centre", option)
        if urh_layout or rtl_433_layout:
            return highest
        if centres[0].unit == "m" and highest / 1e6 in METRE_BANDS:
            raise SscsrError(f"{centres[0].text} in its name could be a band in metres or a centre: pass {option}")
        if 0 < highest <= sample_rate:
            raise SscsrError(f"{centres[0].text} in its name could be a bandwidth or a centre: pass {option}")
        return highest

    def _stated(self, unit: str) -> float | None:
        """What the recorder's own pattern gives."""
        for prefix, scale in SCALES.items():
            if text := self._fields.get(prefix + unit):
                return round(float(text) * scale, 3)
        return None

    def _from_urh(self) -> bool:
        """URH writes a decimal point as an underscore, and is alone in spelling the unit `Sps`."""
        return self.extension.startswith("complex") or "Sps" in self._stem

    def _quantities(self, unit: str) -> list[Quantity]:
        return [quantity for quantity in self._all_quantities() if quantity.unit == unit]

    def _all_quantities(self) -> Iterator[Quantity]:
        for found in QUANTITY.finditer(self._stem):
            unit, prefix = (found["unit"] or found["bare"]).lower(), (found["prefix"] or found["bare"] or "").lower()
            if not _is_length(found):
                numbers = _meanings(found, unit, prefix, self._from_urh() and bool(found["unit"]))
                start = found.start("number") if numbers == (found["number"],) else found.start()
                meanings = tuple(round(float(number) * SCALES[prefix], 3) for number in numbers)
                yield Quantity(self._stem[start : found.end()], unit, meanings, start, found.end())

    def _rtl_433_pair(self) -> tuple[Quantity, Quantity] | None:
        """The last centre and rate that stand side by side, as in `433.92M_250k`."""
        pairs = [(m, k) for m in self._quantities("m") for k in self._quantities("k") if k.start == m.end + 1]
        return pairs[-1] if pairs else None
