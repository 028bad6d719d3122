import logging
from collections.abc import Sequence

from gnuradio.sscsr.feeds import live_source
from gnuradio.sscsr.rtl_tcp import SCHEME, RtlTcp
from gnuradio.sscsr.tuner import RadioSettings, Tuner, as_centres

from sscsr.errors import SscsrError

log = logging.getLogger("sscsr.blocks")

DEFAULT_SAMPLE_RATE = 2e6
"""Both RTL-SDR and HackRF take it."""


class radio(live_source):
    """A receiver whose rx_freq, rx_rate and rx_time tags are true for every sample, with rx_time in Unix time.

    device: a SoapySDR device string, or rtl_tcp://HOST:PORT.
    sample_rate: Hz.
    center_freq: Hz, or a list of centres to scan.
    gain: dB. None is automatic, or the middle of the range on a radio with no automatic gain.
    ppm: how fast the radio's crystal runs, in parts per million.
    dwell: seconds at each centre of a scan.
    """

    def __init__(
        self,
        device: str = "driver=rtlsdr",
        sample_rate: float = DEFAULT_SAMPLE_RATE,
        center_freq: float | Sequence[float] = 433.92e6,
        gain: float | None = None,
        ppm: float | None = None,
        dwell: float = 1.0,
    ) -> None:
        settings = RadioSettings(sample_rate, as_centres(center_freq), gain, ppm, dwell)
        self._tuner: Tuner
        if device.startswith(SCHEME):
            self._tuner = RtlTcp(device, settings)
        else:
            from gnuradio.sscsr.soapy_radio import SoapyRadio  # only those who use it need gr-soapy

            self._tuner = SoapyRadio(device, settings)
        super().__init__(self._tuner)

    @property
    def sample_rate(self) -> float:
        """What the radio took."""
        return self._tuner.sample_rate

    @property
    def center_freq(self) -> float:
        """Where the radio is tuned now."""
        return self._tuner.center_freq

    def set_center_freq(self, center_freq: float | Sequence[float]) -> bool:
        """A centre that the radio cannot take is reported, and the old tuning stays."""
        try:
            self._tuner.retune(as_centres(center_freq))
        except SscsrError as error:
            log.error("keeping the old tuning: %s", error)
            return False
        return True
