"""The detector's boxes against the truth. Only `noise_alone` and `real_bands` involve the classifier."""

import argparse
import csv
from collections import Counter

import numpy as np
from common import print_header, print_row, real_captures, samples_of
from scipy import fft

from sscsr import Hints, Model, StreamClassifier, classify_recording, open_recording
from sscsr.detect import DEFAULT_SENSITIVITY
from sscsr.detect.spectrogram import Grid
from sscsr.dsp import phasor
from sscsr.simulate.layouts import LAYOUTS
from sscsr.simulate.pulses import log_uniform, noise
from sscsr.simulate.scenes import make_scene
from sscsr.simulate.scoring import WIDTH_FACTOR, Place, boxes_in, score, score_scene
from sscsr.simulate.trials import TRIALS, Sent, Trial

OUTCOMES = ("found", "split", "merged", "missed")
SET_ASIDE = slice(1, None, 4)
"""Of the files of `real-bands` in the order of their names. They, and `ism-kinds`, play no part in development."""


def print_scores(rows):
    print_header("", "signals", *(f"{outcome} %" for outcome in OUTCOMES), "extra for 100")
    for name, counts in rows:
        total = sum(counts[outcome] for outcome in OUTCOMES)
        print_row(name, total, *(f"{100 * counts[key] / max(total, 1):.1f}" for key in (*OUTCOMES, "extra")))


def trials(rng, options):
    def scored(trial):
        return score_scene(trial.scene(rng), trial.sample_rate, options.sensitivity)

    repeats = {trial: options.trials // (5 if trial.__name__ in ("crowd", "fm_band") else 1) or 1 for trial in TRIALS}
    print_scores(
        (trial.__name__, sum((scored(trial(rng)) for _ in range(repeats[trial])), Counter())) for trial in TRIALS
    )


def scenes(rng, options):
    """Drawn as the training scenes are: from -1.5 dB up, through every fault, and with bursts of 60 symbols up."""

    def scored(layout):
        rate = rng.choice([250e3, 1e6, 2.4e6, 10e6])
        return score_scene(make_scene(rng, Grid.for_rate(rate), 8, layout, 0.5), rate, options.sensitivity)

    layouts = [layout for layout in LAYOUTS if layout.__name__ != "empty"]
    print_scores((each.__name__, sum((scored(each) for _ in range(2 * options.trials)), Counter())) for each in layouts)


def weak(rng, options):
    """Bursts of 1,000 to 4,000 symbols, 1/1,000 to 1/3 of the band wide, anywhere in it."""

    def scored(snr_db):
        rate = rng.choice([250e3, 1e6, 2.4e6, 20e6])
        width = log_uniform(rng, max(0.001 * rate, 1500), rate / 3)
        kind = rng.choice(["BPSK", "QPSK", "16QAM", "GMSK", "4FSK", "2FSK", "broadcast_ofdm", "pulse_position"])
        start, duration = rng.uniform(20_000, 200_000) / rate, log_uniform(rng, 1000, 4000) * 1.3 / width
        sent = Sent(kind, rng.uniform(-1, 1) * (rate - width) * 0.48, width, snr_db, start, duration)
        return score_scene(Trial(rate, 2 * start + duration, [sent]).scene(rng), rate, options.sensitivity)

    snrs = (-3, 0, 3, 5, 10)
    print_scores((f"{snr} dB", sum((scored(snr) for _ in range(5 * options.trials)), Counter())) for snr in snrs)


def noise_alone(rng, options):
    """100 million samples of each kind, with a DC offset."""
    frequency, time = fft.fftfreq(1 << 20), np.arange(1 << 20)

    def shaped(response):
        return lambda: fft.ifft(noise(rng, len(frequency)) * response.astype(np.float32), norm="ortho")

    def clicks():
        return noise(rng, len(time)) * np.where(rng.random(len(time)) < 2e-5, np.float32(60), np.float32(1))

    spurs = sum(
        level * phasor(round(at * len(time)) / len(time) * time)
        for at, level in ((0.21, 0.4), (-0.37, 0.2), (0.02, 0.1))
    )
    kinds = {
        "white": (2.4e6, lambda: noise(rng, len(time))),
        "sloping 12 dB": (250e3, shaped(10 ** (0.6 * frequency))),
        "passband with 25 dB skirts": (1e6, shaped(0.056 + 1 / (1 + (frequency / 0.35) ** 16))),
        "channel filter of 60 dB": (48e3, shaped(0.001 + (np.abs(frequency) < 0.2))),
        "hump at the centre": (20e6, shaped(1 + 3 / (1 + (frequency / 0.02) ** 2))),
        "spurs": (2.4e6, lambda: noise(rng, len(time)) + spurs),
        "clicks": (1e6, clicks),
        "gain steps": (10e6, lambda: noise(rng, len(time)) * np.float32(log_uniform(rng, 0.4, 2.5))),
        "few converter steps": (250e3, lambda: np.rint(noise(rng, len(time)).view(np.float32)).view(np.complex64)),
    }
    print_header("noise", "MS/s", "records", "named")
    for name, (rate, source) in kinds.items():
        classifier = StreamClassifier(Model(provider="cpu"), rate, sensitivity=options.sensitivity)
        records = [record for _ in range(options.millions) for record in classifier.push(source() + 0.7)]
        records += classifier.finish()
        print_row(name, rate / 1e6, len(records), sum(record["label"] != "unknown" for record in records))


def through_a_flowgraph(recording):
    from gnuradio import blocks, gr, sscsr
    from gnuradio.sscsr.base import from_pmt

    top, store = gr.top_block(), blocks.message_debug()
    block = sscsr.classifier(sample_rate=recording.sample_rate)
    top.connect(blocks.vector_source_c(samples_of(recording)), block)
    top.msg_connect(block, "labels", store, "store")
    top.run()
    return [from_pmt(store.get_message(index)) for index in range(store.num_messages())]


def real_bands(rng, options):
    """A signal is boxed if a record lies in its band and is within a factor of 3 of its width."""
    folder, model = real_captures() / "real-bands", Model(provider="cpu")
    with (folder / "index.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    aside = sorted({row["file"] for row in rows})[SET_ASIDE]

    def boxed(row, records, centre):
        rate = float(row["sample_rate"])
        low, high = float(row["low_hz"] or -rate / 2), float(row["high_hz"] or rate / 2)
        inside = (record["bandwidth"] / (high - low) for record in records if low < record["frequency"] - centre < high)
        return any(not row["low_hz"] or 1 / WIDTH_FACTOR < ratio < WIDTH_FACTOR for ratio in inside)

    print_header("recordings", "signals", "boxed by classify", "by a flowgraph", "missed")
    for name in ("in view", "set aside")[: 1 + options.set_aside]:
        results = []
        for row in (row for row in rows if (row["file"] in aside) == (name == "set aside")):
            recording = open_recording(folder / row["file"], Hints(sample_rate=float(row["sample_rate"])))
            records, centre = list(classify_recording(recording, model)), recording.segments[0].center_freq or 0
            results.append((row["file"], boxed(row, records, centre), boxed(row, through_a_flowgraph(recording), 0)))
        names, *columns = zip(*results, strict=True)
        print_row(name, len(names), *map(sum, columns), ", ".join(file for file, found, _ in results if not found))


def pasted(rng, options):
    """Sensor captures, eight at a time, in their own channels of a 2.4 MS/s band.

    The truth is the main box that the detector gives each capture alone, so this shows what a busy band costs.
    """
    folders = ["ism-models", "ism-units", *["ism-kinds"] * options.set_aside]
    rows = []
    for folder in folders:
        paths, counts = rng.permutation(sorted(real_captures().glob(f"{folder}/*/*.cu8"))), Counter()
        for group in paths[: len(paths) // 8 * 8].reshape(-1, 8):
            length = 250 * 1200
            spectrum, truth = noise(rng, length * 48 // 5), []
            for channel, path in enumerate(group):
                samples = samples_of(open_recording(path))[:length]
                main = max(boxes_in(samples, 250e3), key=lambda box: box.power * (box.end - box.start))
                offset, centre = rng.integers(length - len(samples) + 1), (channel - 3.5) * 290e3
                scaled = np.pad(
                    (samples - samples.mean()) / (4 * main.noise) ** 0.5, (offset, length - len(samples) - offset)
                )
                bins = np.arange(length) - length // 2 + round(centre / 250e3 * length)
                spectrum[bins] += fft.fftshift(fft.fft(scaled, norm="ortho"))
                edges = ((centre + edge * 250e3) / 2.4e6 for edge in (main.low, main.high))
                truth.append(Place((offset + main.start) * 9.6, (offset + main.end) * 9.6, *edges))
            counts += score(boxes_in(fft.ifft(spectrum, norm="ortho"), 2.4e6, options.sensitivity), truth)
        rows.append((folder, counts))
    print_header("", "captures", *OUTCOMES)
    for folder, counts in rows:
        print_row(folder, sum(counts[outcome] for outcome in OUTCOMES), *(counts[outcome] for outcome in OUTCOMES))


PARTS = {part.__name__: part for part in (trials, scenes, weak, noise_alone, real_bands, pasted)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--millions", type=int, default=96, help="of noise, in units of 2^20 samples")
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--sensitivity", type=float, default=DEFAULT_SENSITIVITY)
    parser.add_argument("--set-aside", action="store_true", help="also score the recordings that are kept for the end")
    options = parser.parse_args()
    for part in options.parts:
        print(f"\n{part}\n")
        PARTS[part](np.random.default_rng(options.seed), options)
