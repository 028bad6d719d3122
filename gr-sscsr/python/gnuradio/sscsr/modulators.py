"""GNU Radio's own modulators: signals that the project's simulator had no hand in."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from gnuradio import analog, blocks, digital, fft, gr  # type: ignore[attr-defined]
from gnuradio import filter as filters  # type: ignore[attr-defined]

PHASES = 32
Chain = list[Any]
"""Blocks to connect in order. The last gives complex64 near unit power, without end."""


def _random(rng: np.random.Generator, limit: int) -> Any:
    return analog.random_uniform_source_b(0, limit, int(rng.integers(1, 2**31)))


def _resampled(chain: Chain, native: float, samples_per_symbol: float) -> Chain:
    ratio = samples_per_symbol / native
    edge = min(1, ratio)
    taps = filters.firdes.low_pass_2(PHASES, PHASES, 0.5 * edge, 0.14 * edge, 70, fft.window.WIN_BLACKMAN_HARRIS)
    return [*chain, filters.pfb_arb_resampler_ccf(ratio, taps, PHASES)]


def _linear(points: Callable[[], Any], rng: np.random.Generator, samples_per_symbol: float) -> Chain:
    modulator = digital.generic_mod(points(), differential=False, samples_per_symbol=4, excess_bw=0.35)
    return _resampled([_random(rng, 256), modulator], 4, samples_per_symbol)


def _qam(order: int) -> Any:
    return digital.qam_constellation(order, differential=False).base()


def _fsk(order: int, index: float, rng: np.random.Generator, samples_per_symbol: float) -> Chain:
    levels = digital.chunks_to_symbols_bf([level - (order - 1) / 2 for level in range(order)])
    chain = [
        _random(rng, order),
        levels,
        blocks.repeat(gr.sizeof_float, 16),
        analog.frequency_modulator_fc(2 * np.pi * index / 16),
    ]
    return _resampled(chain, 16, samples_per_symbol)


def _gmsk(rng: np.random.Generator, samples_per_symbol: float) -> Chain:
    return _resampled([_random(rng, 256), digital.gmsk_mod(4, 0.35)], 4, samples_per_symbol)


def _ook(rng: np.random.Generator, samples_per_symbol: float) -> Chain:
    chain = [_random(rng, 2), digital.chunks_to_symbols_bc([0, 2**0.5]), blocks.repeat(gr.sizeof_gr_complex, 8)]
    return _resampled(chain, 8, samples_per_symbol)


def _ofdm(rng: np.random.Generator, samples_per_symbol: float) -> Chain:
    packets = blocks.stream_to_tagged_stream(gr.sizeof_char, 1, 500, "length")
    transmitter = digital.ofdm_tx(64, 16, "length", bps_payload=2, scramble_bits=True)
    return _resampled(
        [_random(rng, 256), packets, transmitter, blocks.multiply_const_cc(52**-0.5)], 1, samples_per_symbol
    )


def _audio(rng: np.random.Generator) -> Chain:
    """Noise below 0.02 cycles a sample, of about 0.3 rms."""
    source = analog.noise_source_f(analog.GR_GAUSSIAN, 1.5, int(rng.integers(1, 2**31)))
    return [source, filters.fir_filter_fff(1, filters.firdes.low_pass(1, 1, 0.02, 0.005))]


def _am(rng: np.random.Generator, samples_per_symbol: float) -> Chain:
    return _resampled([*_audio(rng), blocks.add_const_ff(1), blocks.float_to_complex()], 25, samples_per_symbol)


def _fm(rng: np.random.Generator, samples_per_symbol: float) -> Chain:
    return _resampled([*_audio(rng), analog.frequency_modulator_fc(0.5)], 8, samples_per_symbol)


MODULATORS: dict[str, tuple[Callable[[np.random.Generator, float], Chain], float]] = {
    "BPSK": (partial(_linear, lambda: digital.constellation_bpsk().base()), 1.35),
    "2FSK": (partial(_fsk, 2, 1.0), 2.0),
    "QPSK": (partial(_linear, lambda: digital.constellation_qpsk().base()), 1.35),
    "OFDM": (_ofdm, 0.83),
    "GMSK": (_gmsk, 1.0),
    "16QAM": (partial(_linear, partial(_qam, 16)), 1.35),
    "OOK": (_ook, 2.0),
    "FM": (_fm, 1.0),
    "8PSK": (partial(_linear, lambda: digital.constellation_8psk().base()), 1.35),
    "4FSK": (partial(_fsk, 4, 0.5), 2.4),
    "AM": (_am, 1.0),
    "64QAM": (partial(_linear, partial(_qam, 64)), 1.35),
}
"""Each with its bandwidth, in multiples of the symbol rate."""


class demo_source(gr.hier_block2):
    """A simulated radio: each modulator in turn for one second, off centre, through a noisy channel."""

    SAMPLES_PER_SYMBOL = 10
    GAP_SECONDS = 0.1

    def __init__(self, sample_rate: float = 250e3, snr_db: float = 20, seed: int = 0) -> None:
        from gnuradio import channels  # type: ignore[attr-defined]

        super().__init__("SSCSR demo source", gr.io_signature(0, 0, 0), gr.io_signature(1, 1, gr.sizeof_gr_complex))
        rng = np.random.default_rng(seed)
        gap = round(self.GAP_SECONDS * sample_rate)
        turns = blocks.stream_mux(gr.sizeof_gr_complex, [gap, round(sample_rate) - gap] * len(MODULATORS))
        for turn, (modulator, width) in enumerate(MODULATORS.values()):
            self.connect(blocks.null_source(gr.sizeof_gr_complex), (turns, 2 * turn))
            level = blocks.multiply_const_cc((width / self.SAMPLES_PER_SYMBOL) ** 0.5)
            offset = blocks.rotator_cc(2 * np.pi * rng.uniform(-0.3, 0.3))
            self.connect(*modulator(rng, self.SAMPLES_PER_SYMBOL), level, offset, (turns, 2 * turn + 1))
        channel = channels.channel_model(10 ** (-snr_db / 20), 1e-4, 1.00002, [1, 0.05j], seed, True)
        self.connect(turns, channel, self)
