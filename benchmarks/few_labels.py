"""Accuracy from few labels: the default recipe, the paper's comparisons, and an ablation.

Each run trains, exports and evaluates as the commands do, on one core. Results are kept in --work, so tables
share runs, and two of these can run side by side.
"""

import argparse
import contextlib
import hashlib
import json
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from common import print_header, print_row, real_captures, split_captures, spread

from sscsr import Hints, Model, open_recording
from sscsr.datasets import Request, open_dataset
from sscsr.datasets.captures import main_signal
from sscsr.evaluation import outcomes, summarise
from sscsr.export import export
from sscsr.io.recordings import find_recordings
from sscsr.simulate.fingerprints import SCENARIOS, transmit
from sscsr.training.job import train

POOL, TESTED = 2000, 300
"""Simulated windows a class."""
SHORT = {"steps": 1000, "unlabelled_batch": 64}
PAPER = SHORT | {"method": "paper"}
OVERLAPPING = ("overlapping", 10)

POOLS = ("balanced", "unbalanced 20:1", "lacks a class", "has strangers")
POOL_CASES = [("separable", 5), ("separable", 30), OVERLAPPING, ("overlapping", 30)]
"""With over 32 labels a class, runs of this length leave the pool out."""

# A row is a title, the data, the labels a class, and settings.
TABLES = {
    "captures": [
        ("ism-models, default", "ism-models", 1, {}),
        ("ism-models, supervised", "ism-models", 1, {"method": "supervised"}),
        ("ism-models, default, awkward pool", "ism-models/awkward", 1, {}),
        ("ism-units, default", "ism-units", 1, {}),
    ],
    "separable": [
        ("default, 5 labels", "separable", 5, {}),
        ("paper, 50 labels", "separable", 50, {"method": "paper", "steps": 1500}),
    ],
    "every-label": [("supervised, every label", "separable", POOL, {"method": "supervised"})],
    "rivals": [
        (method, *OVERLAPPING, SHORT | {"method": method})
        for method in "sscsr supervised paper supervised-paper supervised-plain ssrcnn mat simclr dcr cda".split()
    ],
    "ablation": [
        (title, *OVERLAPPING, SHORT | change)
        for title, change in {
            "default": {},
            "without disjoint views": {"disjoint_views": False},
            "without the channel": {"channel": False},
            "without extra channels": {"extra_channels": False},
            "without the collapse term": {"balance": 0},
            "without the warm-up": {"warm_up": 0},
        }.items()
    ]
    + [
        ("200 labels, default", "overlapping", 200, SHORT),
        ("200 labels, without their larger share", "overlapping", 200, SHORT | {"label_draws": 0}),
    ],
    "small-pool": [
        (f"{data}, 30 labels, {method}", f"{data}/unbalanced 20:1", 30, SHORT | {"method": method})
        for data in ("separable", "overlapping")
        for method in ("sscsr", "supervised")
    ],
    "consistency": [
        (title, "separable", 50, PAPER | change)
        for title, change in {
            "swapped, alpha 2": {},
            "swapped, alpha 0": {"alpha": 0},
            "swapped, alpha 2, weighted by q": {"consistency": "swapped-q"},
            "cross-entropy": {"consistency": "ce"},
            "KL": {"consistency": "kl"},
            "MSE": {"consistency": "mse"},
            "pseudo-labels": {"consistency": "pseudo"},
        }.items()
    ],
    "ema": [
        (title, "separable", 50, PAPER | change)
        for title, change in {
            "fed back, 0.9": {},
            "fed back, 0.99": {"ema_decay": 0.99},
            "conventional, 0.9": {"ema": "conventional"},
            "off": {"ema": "off"},
        }.items()
    ],
}


def simulate(data, labels, seed, folder):
    name, _, pool = data.partition("/")
    scenario, rng = SCENARIOS[name], np.random.default_rng([seed, 1])
    sizes = dict.fromkeys(range(10), POOL - labels)
    if pool == "unbalanced 20:1":
        sizes = dict(enumerate(rng.permutation(np.geomspace(POOL, POOL / 20, 10)).astype(int)))
    if pool == "lacks a class":
        sizes[int(rng.integers(10))] = 0
    parts = {}
    for number, unit in enumerate(scenario.transmitters):
        parts[f"train/unit-{number}/a"] = transmit(unit, scenario, labels, 1024, rng)
        parts[f"test/unit-{number}/a"] = transmit(unit, scenario, TESTED, 1024, np.random.default_rng([number, 2]))
        if sizes[number]:
            parts[f"train/unlabeled/{number}"] = transmit(unit, scenario, sizes[number], 1024, rng)
    if pool == "has strangers":
        for number, unit in enumerate(SCENARIOS["hardware"].transmitters[:3]):
            parts[f"train/unlabeled/stranger-{number}"] = transmit(unit, scenario, POOL, 1024, rng)
    for path, windows in parts.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        np.save(folder / path, windows)
    return folder / "train", folder / "test"


def make_awkward(training, seed):
    """Two classes each keep 0, 1, 2, 3 and 5 unlabelled captures, and devices without a label join them."""
    classes = sorted(path.name for path in training.iterdir() if path.name != "unlabeled")
    for name, kept in zip(classes, np.random.default_rng(seed).permutation([0, 1, 2, 3, 5] * 2), strict=True):
        for path in sorted(training.glob(f"unlabeled/{name}-g*"))[kept:]:
            path.unlink()
    shutil.copytree(real_captures() / "ism-strangers", training / "unlabeled" / "strangers")


def prepare(data, labels, seed, folder):
    if not data.startswith("ism"):
        return simulate(data, labels, seed, folder)
    name, _, pool = data.partition("/")
    training, test = split_captures(real_captures() / name, folder, labels, seed, in_order=name == "ism-units")
    if pool:
        make_awkward(training, seed)
    return training, test


def evaluate(model, folder):
    examples = open_dataset(folder, Request(model=model.spec, testing=True)).examples()
    return summarise(list(outcomes(model, examples)), model.classes)


def result(work, data, labels, settings, seed):
    settings = {name: value for name, value in settings.items() if value != "sscsr"} | {"seed": seed}
    data = data.removesuffix("/balanced")
    path = work / (
        hashlib.sha256(json.dumps([data, labels, settings], sort_keys=True).encode()).hexdigest()[:16] + ".json"
    )
    if not path.exists():
        with tempfile.TemporaryDirectory(dir=work) as scratch, Path(scratch, "log").open("w") as log:
            training, test = prepare(data, labels, seed, Path(scratch))
            began = time.monotonic()
            with contextlib.redirect_stderr(log):
                train(
                    training,
                    Path(scratch) / "run",
                    settings,
                    Request("device" if data.startswith("ism-models") else "fingerprint"),
                    "cpu",
                )
            seconds = time.monotonic() - began
            export(Path(scratch) / "run", path.with_suffix(".onnx"))
            summary = evaluate(Model(path.with_suffix(".onnx"), "cpu"), test)
            path.write_text(json.dumps(summary | {"seconds": seconds, "run": [data, labels, settings]}))
    return json.loads(path.read_text())


def carrier_baseline(work, data, seed):
    """The class of the labelled capture with the nearest carrier."""
    folder = Path(tempfile.mkdtemp(dir=work))
    carriers = []
    for part in prepare(data, 1, seed, folder):
        signals = {path: main_signal(open_recording(path)).signal.box for path in find_recordings(part, Hints())}
        carriers.append(
            [(s.low + s.high, path.parent.name) for path, s in signals.items() if path.parent.name != "unlabeled"]
        )
    shutil.rmtree(folder)
    return np.mean(
        [min(carriers[0], key=lambda known: abs(known[0] - carrier))[1] == name for carrier, name in carriers[1]]
    )


def print_pools(work, seeds):
    """Supervised accuracy, and each pool's gain over it on the same seed: median and worst."""
    print_header("", "supervised", *POOLS)
    for data, labels in POOL_CASES:
        cases = [(data, SHORT | {"method": "supervised"}), *((f"{data}/{pool}", SHORT) for pool in POOLS)]
        alone, *pooled = 100 * np.array(
            [[result(work, name, labels, settings, seed)["accuracy"] for seed in seeds] for name, settings in cases]
        )
        gains = (f"{np.median(shares - alone):+.1f}, {min(shares - alone):+.1f}" for shares in pooled)
        print_row(f"{data}, {labels} labels", f"{np.median(alone):.1f}, {min(alone):.1f}", *gains)


def print_table(work, seeds, table):
    print_header("", "median", "worst", "each seed", "named, median")
    for title, *row in TABLES[table]:
        results = [result(work, *row, seed) for seed in seeds]
        print_row(title, *spread([r["accuracy"] for r in results]), spread([r["named_right"] for r in results])[0])
    if table == "captures":
        for data in ("ism-models", "ism-units"):
            print_row(f"{data}, nearest carrier", *spread([carrier_baseline(work, data, seed) for seed in seeds]), "")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", choices=[*TABLES, "pools"])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--work", type=Path, default=Path("runs/few-labels"))
    options = parser.parse_args()
    torch.set_num_threads(1)
    options.work.mkdir(parents=True, exist_ok=True)
    for table in options.tables:
        print(f"\n{table}\n")
        if table == "pools":
            print_pools(options.work, range(options.seeds))
        else:
            print_table(options.work, range(options.seeds), table)
