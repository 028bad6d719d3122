"""A radio reached through SoapySDR."""

import logging
import math
import queue
import time
import weakref
from typing import Any

import numpy as np
import pmt
from gnuradio import gr, soapy  # type: ignore[attr-defined]
from gnuradio.sscsr import drivers
from gnuradio.sscsr.base import Block
from gnuradio.sscsr.feeds import WAIT_SECONDS
from gnuradio.sscsr.rtl_chips import CHIPS
from gnuradio.sscsr.tuner import TRANSFER_SAMPLES, RadioSettings, Ranges, Transfer, Tuner, check_within

from sscsr.errors import SscsrError

log = logging.getLogger("sscsr.blocks")

QUEUE_SAMPLES = 1 << 23
LOSS_REPORT_SECONDS = 5
DIRECT_SAMPLING_RANGE = (1, 28.8e6)
HACKRF_AMP_DB, HACKRF_LNA_DB, HACKRF_VGA_DB = 14, 40, 62
HACKRF_LNA_STEP, HACKRF_VGA_STEP = 8, 2


def hackrf_stages(gain: float) -> dict[str, int]:
    """An overall gain in dB, in steps that the stages have. The driver's own split asks for some that they lack."""
    amp = HACKRF_AMP_DB if gain > HACKRF_LNA_DB + HACKRF_VGA_DB else 0  # last, as strong signals can destroy it
    lna = min(HACKRF_LNA_DB, round((gain - amp) / 2 / HACKRF_LNA_STEP) * HACKRF_LNA_STEP)
    return {"AMP": amp, "LNA": lna, "VGA": round((gain - amp - lna) / HACKRF_VGA_STEP) * HACKRF_VGA_STEP}


def _spans(ranges: Any) -> Ranges:
    return [(span.minimum(), span.maximum()) for span in ranges]


class _Collector(Block):
    """Notes when samples arrive, and queues them. It never makes the driver wait."""

    def __init__(self) -> None:
        super().__init__("SSCSR radio", [np.complex64], None)
        self.reset()

    def reset(self) -> None:
        self.set_output_multiple(2 * TRANSFER_SAMPLES)  # sizes the input buffer; `start` lifts it again
        self.transfers: queue.SimpleQueue[Transfer] = queue.SimpleQueue()
        self.queued_samples = self.taken_samples = 0
        self.tag_is_due = True
        """gr-soapy tags the stream at its start and after some retunes. Any other tag marks an overflow."""
        self._lost = False

    def start(self) -> bool:
        self.set_output_multiple(1)
        return True

    def _process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        arrival, count = time.monotonic(), len(inputs[0])
        if tags := self.get_tags_in_window(0, 0, count, pmt.intern("rx_rate")):
            if ahead := min(tag.offset for tag in tags) - self.nitems_read(0):
                count = ahead
            else:
                self._lost, self.tag_is_due = self._lost or not self.tag_is_due, False
        if self.queued_samples - self.taken_samples > QUEUE_SAMPLES:
            self._lost = True
        else:
            self.transfers.put(Transfer(inputs[0][:count].copy(), arrival, self._lost))
            self.queued_samples, self._lost = self.queued_samples + count, False
        self.consume_each(count)
        return 0


def _halt(flowgraph: gr.top_block) -> None:
    flowgraph.stop()
    flowgraph.wait()


class SoapyRadio(Tuner):
    """The driver runs in a flowgraph of its own, as it tells the blocks after it nothing when it is unplugged."""

    settling_seconds = 0.05

    def __init__(self, device: str, settings: RadioSettings) -> None:
        try:
            self._radio = radio = soapy.source(device, "fc32", 1, "", "", [""], [""])
        except (RuntimeError, ValueError) as error:
            missing = drivers.missing_drivers([device])
            advice = f"there is no driver for {' or '.join(missing)}: {drivers.how_to_install(missing)}"
            reason = advice if missing else f"{error}; `sscsr doctor` lists the radios here, and their faults"
            raise SscsrError(f"the radio {device!r} cannot be used: {reason}") from error
        try:
            check_within(settings.sample_rate, _spans(radio.get_sample_rate_range(0)), "sample rate", "MS/s", 1e6)
            radio.set_sample_rate(0, settings.sample_rate)
            super().__init__(device, settings, radio.get_sample_rate(0))
            self._collector = _Collector()
            self._set_up()
        except (RuntimeError, ValueError) as error:
            raise SscsrError(f"the radio {device!r} refused a setting: {error}") from error
        self._flowgraph = gr.top_block()
        self._flowgraph.connect(radio, self._collector)
        weakref.finalize(self, _halt, self._flowgraph)

    def open(self) -> None:
        _halt(self._flowgraph)
        self._collector.reset()
        self._clock.restart()
        self._fresh_from, self._next_loss_report = -math.inf, 0.0  # it was tuned before it took any sample
        self._flowgraph.start()

    def close(self) -> None:
        self._flowgraph.stop()

    def _set_up(self) -> None:
        radio = self._radio
        direct = drivers.device_arguments(self.name).get("direct_samp", "0") != "0"
        self._frequency_ranges = [DIRECT_SAMPLING_RANGE] if direct else _spans(radio.get_frequency_range(0))
        self._check_centres(self._centres)
        # Tuning such a radio as a whole would reset its correction, and add the ppm to the frequency in Hz.
        self._component = ("RF",) if "CORR" in radio.list_frequencies(0) else ()
        if self.settings.ppm is not None and radio.has_frequency_correction(0):
            radio.set_frequency_correction(0, round(self.settings.ppm))
            self._uncorrected_ppm -= radio.get_frequency_correction(0)
        self._tune()
        self._report_settings(self._set_gain(self.settings.gain))

    def _set_gain(self, gain: float | None) -> str:
        """Returns what it became."""
        radio, stages = self._radio, set(self._radio.list_gains(0))
        if radio.has_gain_mode(0):
            radio.set_gain_mode(0, gain is None)
            if gain is None:
                return "automatic"
        if "TUNER" in stages and gain is not None:
            # gr-soapy does not name an RTL-SDR's chip, but each has its own highest gain.
            highest = round(radio.get_gain_range(0, "TUNER").maximum() * 10)
            if chip := next((chip for chip in CHIPS.values() if chip.gain_steps[-1] == highest), None):
                asked, taken = chip.choose_gain(gain, resolution=10)
                radio.set_gain(0, "TUNER", asked / 10)
                return f"{taken / 10:g} dB"
        [(low, high)] = _spans([radio.get_gain_range(0)])
        gain = (low + high) / 2 if gain is None else gain
        check_within(gain, [(low, high)], "gain", "dB")
        if stages == {"AMP", "LNA", "VGA"} and high == HACKRF_AMP_DB + HACKRF_LNA_DB + HACKRF_VGA_DB:
            for stage, decibels in hackrf_stages(gain).items():
                radio.set_gain(0, stage, decibels)
        else:
            radio.set_gain(0, gain)
        return f"{radio.get_gain(0):g} dB"

    def _set_frequency(self, hertz: float) -> float:
        if self._component:
            self._collector.tag_is_due = True
        try:
            self._radio.set_frequency(0, *self._component, hertz)
            return self._radio.get_frequency(0, *self._component)
        except RuntimeError as error:
            raise SscsrError(f"{self.name} did not tune to {hertz / 1e6:.10g} MHz: {error}") from error

    def _receive(self) -> Transfer | None:
        try:
            transfer = self._collector.transfers.get(timeout=WAIT_SECONDS)
        except queue.Empty:
            return None
        self._collector.taken_samples += len(transfer.samples)
        if transfer.follows_loss and transfer.arrival >= self._next_loss_report:
            self._next_loss_report = transfer.arrival + LOSS_REPORT_SECONDS
            log.warning("%s: samples were lost, because they were not read in time", self.name)
        return transfer
