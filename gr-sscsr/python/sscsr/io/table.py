"""Label records as lines of text."""

import json
from datetime import datetime, timezone
from typing import Any

HEADER = f"{'start':>12} {'length':>10} {'frequency':>14} {'bandwidth':>10} {'SNR':>6} {'conf.':>5}  label"
UNIX_TIMES = range(10**9, 10**10)


def hertz_text(hertz: float | None, digits: int = 7) -> str:
    if hertz is None:
        return ""
    scale, unit = (1e6, "MHz") if abs(hertz) >= 1e6 else (1e3, "kHz")
    return f"{float(f'{hertz / scale:.{digits if scale == 1e6 else min(digits, 4)}g}'):.10g} {unit}"


def printable(text: object) -> str:
    """With control characters escaped, so that a file's name cannot act on a terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))


def _span(samples: float | None, sample_rate: float | None) -> str:
    return "" if samples is None else f"{samples / sample_rate:.4f} s" if sample_rate else str(samples)


class Printer:
    """Prints JSON Lines, or a table with positions in seconds where the rate is known."""

    def __init__(self, as_json: bool, sample_rate: float | None = None, clock_time: bool = False) -> None:
        """`clock_time`: show a record's start as the time of day, in UTC, if it has one."""
        self._as_json, self._sample_rate, self._clock_time = as_json, sample_rate, clock_time
        self.count = 0

    def __call__(self, record: dict[str, Any]) -> None:
        self.count += 1
        if self._as_json:
            print(json.dumps(record), flush=True)
            return
        if self.count == 1:
            print(HEADER)
        start = _span(record.get("start"), self._sample_rate)
        if self._clock_time and int(record.get("time", 0)) in UNIX_TIMES:
            start = f"{datetime.fromtimestamp(record['time'], timezone.utc):%H:%M:%S.%f}"[:-4] + "Z"
        snr = f"{record['snr_db']:.0f} dB" if "snr_db" in record else ""
        confidence = f"{record['confidence']:.0%}" if "confidence" in record else ""
        print(
            f"{start:>12} {_span(record.get('length'), self._sample_rate):>10}",
            f"{hertz_text(record.get('frequency')):>14} {hertz_text(record.get('bandwidth'), 3):>10}",
            f"{snr:>6} {confidence:>5}  {record['label']}" + (f"  ({record['source']})" if "source" in record else ""),
            flush=True,
        )
