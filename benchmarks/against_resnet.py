"""The compact network and the RadioML ResNet, trained for the same steps on the same simulated modulations."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import torch
from baseline import resnet
from common import print_header, print_row, spread
from few_labels import evaluate

from sscsr import Model
from sscsr.datasets import Request
from sscsr.export import export
from sscsr.simulate.sets import write_set
from sscsr.training.job import train
from sscsr.training.networks import NETWORKS

LEARNING_RATES = {"compact": 0.005, "resnet": 0.002, "resnet-batch-norm": 0.002}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=2500)
    parser.add_argument("--networks", nargs="+", choices=LEARNING_RATES, default=list(LEARNING_RATES))
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    torch.set_num_threads(1)
    NETWORKS.update({"resnet": resnet, "resnet-batch-norm": partial(resnet, batch_norm=True)})
    # 64 whole windows a step; the ResNet's dense layer cannot take half ones.
    settings = {"steps": options.steps, "unlabelled_batch": 16, "disjoint_views": False}
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        write_set("modulations", work / "train", 2400, seed=0)
        write_set("modulations", work / "test", 300, seed=1)
        print_header("network", "median", "worst", "each seed")
        for network in options.networks:
            shares = []
            for seed in range(options.seeds):
                run = work / f"{network}-{seed}"
                own = {"network": network, "seed": seed, "learning_rate": LEARNING_RATES[network]}
                train(work / "train", run, settings | own, Request("modulation"), "cpu")
                export(run, work / "model.onnx")
                shares.append(evaluate(Model(work / "model.onnx", "cpu"), work / "test")["accuracy"])
            print_row(network, *spread(shares))
