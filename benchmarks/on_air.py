"""The bundled model and the front end on signals that they were not trained on."""

import argparse
from collections import Counter, defaultdict

import numpy as np
from common import print_header, print_row, real_captures
from gnuradio.sscsr.modulators import MODULATORS
from signals import busy_band, classify, modulated, with_noise

from sscsr import Hints, Model, classify_recording, open_recording
from sscsr.io.recordings import find_recordings
from sscsr.simulate.pulses import log_uniform

FSK_DEVICES = ("oil-sonic-smart", "efergy")


def main_label(records: list[dict]) -> str:
    """The label that covers the most samples."""
    lengths: Counter[str] = Counter()
    for record in records:
        lengths[record["label"]] += record["length"]
    return max(lengths, key=lengths.get, default="unknown")


def print_shares(said: dict[str, list[str]]) -> None:
    print_header("class", "count", "right %", "unknown %", "wrong %", "wrong names")
    rows = []
    for truth, labels in said.items():
        wrong = Counter(label for label in labels if label not in (truth, "unknown"))
        rows.append(np.array([labels.count(truth), labels.count("unknown"), wrong.total()]) * 100 / len(labels))
        print_row(truth, len(labels), *(f"{share:.0f}" for share in rows[-1]), ", ".join(wrong))
    print_row("mean of classes", "", *(f"{share:.1f}" for share in np.mean(rows, axis=0)), "")


def real(model: Model, rng: np.random.Generator, trials: int) -> None:
    said = defaultdict(list)
    for folder in ("on-air", "ism-models", "ism-units", "ism-strangers"):
        for path in find_recordings(real_captures() / folder, Hints()):
            truth = path.parent.name if folder == "on-air" else "2FSK" if path.parent.name in FSK_DEVICES else "OOK"
            said[truth].append(main_label(list(classify_recording(open_recording(path), model))))
    print_shares(said)


def modulators(model: Model, rng: np.random.Generator, trials: int) -> None:
    """10 to 30 dB, 2.5 to 100 samples a symbol, 2,000 symbols; half are bursts and half never stop."""
    said = defaultdict(list)
    for name in MODULATORS:
        for trial in range(trials):
            per_symbol = log_uniform(rng, 2.5, 100)
            samples, width = modulated(name, per_symbol, round(2000 * per_symbol), rng)
            centre = rng.uniform(-1, 1) * max(0, 0.5 - width / 2)
            band = with_noise(samples, width, centre, rng.uniform(10, 30), rng, margin=trial % 2 * 40000)
            said[name].append(main_label(classify(model, band, 1e6)))
    print_shares(said)


def eight(model: Model, rng: np.random.Generator, trials: int) -> None:
    """8 signals of 10 to 30 dB at once; in every other band they never stop."""
    found = named = extra = 0
    for trial in range(trials):
        band, truth = busy_band(rng, 1 << 19, bursts=trial % 2 == 1)
        records = classify(model, band, 2.4e6)
        for name, centre, width in truth:
            matches = [record for record in records if abs(record["frequency"] / 2.4e6 - centre) < width / 2]
            found += bool(matches)
            named += main_label(matches) == name
            extra -= bool(matches)
        extra += len(records)
    print_header("signals", "found %", "named right %", "extra records %")
    print_row(8 * trials, *(f"{count / (8 * trials):.1%}"[:-1] for count in (found, named, extra)))


PARTS = {part.__name__: part for part in (real, modulators, eight)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--model", default="")
    parser.add_argument("--trials", type=int, default=40)
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    for part in options.parts:
        print(f"\n{part}\n")
        PARTS[part](Model(options.model, "cpu"), np.random.default_rng(options.seed), options.trials)
