"""The tuner chips of RTL-SDR dongles. Neither SoapySDR nor rtl_tcp says which gain a chip really took."""

from typing import NamedTuple

from gnuradio.sscsr.tuner import Ranges, check_within

SAMPLE_RATES = ((225_001, 300_000), (900_001, 3_200_000))


class Chip(NamedTuple):
    frequencies: Ranges
    gain_steps: tuple[int, ...]
    """In tenths of a dB, as librtlsdr counts."""
    rounds_up: bool = False
    """librtlsdr takes any gain for it, and sets the next step up. The other chips need one of their steps."""

    def choose_gain(self, gain: float, resolution: int = 1) -> tuple[int, int]:
        """The gain to ask for and the gain that results, in tenths of a dB, for a wanted `gain` in dB.

        `resolution`: the driver cuts what it is asked for to a multiple of this many tenths.
        """
        check_within(gain, [(self.gain_steps[0] / 10, self.gain_steps[-1] / 10)], "gain", "dB")
        if self.rounds_up:
            asked = int(round(gain * 10) / resolution) * resolution
            return asked, next(step for step in self.gain_steps if step >= asked)
        reachable = [step for step in self.gain_steps[:-1] if step % resolution == 0] + [self.gain_steps[-1]]
        nearest = min(reachable, key=lambda step: abs(step - gain * 10))
        return nearest, nearest


def _steps(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.split()))


E4000 = Chip([(52e6, 2200e6)], _steps("-10 15 40 65 90 115 140 165 190 215 240 290 340 420"))
FC0012 = Chip([(22e6, 1100e6)], _steps("-99 -40 71 179 192"))
FC0013 = Chip(
    [(22e6, 1100e6)],
    _steps("-99 -73 -65 -63 -60 -58 -54 58 61 63 65 67 68 70 71 179 181 182 184 186 188 191 197"),
    rounds_up=True,
)
FC2580 = Chip([(146e6, 308e6), (438e6, 924e6)], (0,))
R82XX = Chip(
    [(24e6, 1766e6)],
    _steps(
        "0 9 14 27 37 77 87 125 144 157 166 197 207 229 254 280 297 328 338 364 372 386 402 421 434 439 445 480 496"
    ),
    rounds_up=True,
)
CHIPS = {1: E4000, 2: FC0012, 3: FC0013, 4: FC2580, 5: R82XX, 6: R82XX}
"""By librtlsdr's tuner type."""
