"""Test signals from GNU Radio's modulators."""

import time

import numpy as np
from gnuradio import blocks, gr
from gnuradio.sscsr.modulators import MODULATORS

from sscsr import StreamClassifier
from sscsr.dsp import phasor, unit_power
from sscsr.simulate.pulses import noise

SETTLING_SYMBOLS = 60


def modulated(name, samples_per_symbol, length, rng):
    """Samples of unit power, and their bandwidth in cycles a sample."""
    modulator, width = MODULATORS[name]
    settling = round(SETTLING_SYMBOLS * samples_per_symbol)
    top, sink = gr.top_block(), blocks.vector_sink_c()
    top.connect(*modulator(rng, samples_per_symbol), blocks.head(gr.sizeof_gr_complex, settling + length), sink)
    top.start()  # not run(), which now and then waits for ever on the OFDM transmitter's blocks
    while sink.nitems_read(0) < settling + length:
        time.sleep(0.002)
    top.stop()
    top.wait()
    return unit_power(np.array(sink.data()[settling:], np.complex64)), width / samples_per_symbol


def placed(samples, width, centre, snr_db):
    """At `centre`, and at the level that gives this SNR in its own band over noise of power 1."""
    return samples * phasor(centre * np.arange(len(samples))) * np.float32((10 ** (snr_db / 10) * width) ** 0.5)


def with_noise(samples, width, centre, snr_db, rng, margin):
    return np.pad(placed(samples, width, centre, snr_db), margin) + noise(rng, len(samples) + 2 * margin)


def busy_band(rng, length, bursts, count=8):
    """Signals that fill a fifth of the band, and each one's name, centre and width."""
    widths = rng.uniform(0.5, 1.5, count)
    widths *= 0.2 / widths.sum()
    guard = 0.1 / count
    gaps = guard + rng.dirichlet(np.ones(count + 1)) * (0.75 - (count + 1) * guard)
    centres = np.cumsum(gaps[:count] + widths) - widths / 2 - 0.475
    band, truth = noise(rng, length), []
    for name, centre, width in zip(rng.choice(list(MODULATORS), count), centres, widths, strict=True):
        start, stop = (
            (rng.integers(length // 10, length // 2), rng.integers(length * 0.7, length)) if bursts else (0, length)
        )
        samples, _ = modulated(name, MODULATORS[name][1] / width, stop - start, rng)
        band[start:stop] += placed(samples, width, centre, rng.uniform(10, 30))
        truth.append((name, centre, width))
    return band, truth


def classify(model, samples, sample_rate, **options):
    classifier = StreamClassifier(model, sample_rate, **options)
    return classifier.push(samples) + classifier.finish()
