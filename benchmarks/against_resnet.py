"""The compact network and the RadioML ResNet, trained for the same steps on the same simulated modulations."""

import argparse
import tempfile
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

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=3000)
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    torch.set_num_threads(1)
    NETWORKS["resnet"] = resnet
    # 64 whole windows a step; the ResNet's dense layer cannot take half ones.
    settings = {"steps": options.steps, "unlabelled_batch": 16, "disjoint_views": False, "learning_rate": 0.002}
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        write_set("modulations", work / "train", 2400, seed=0)
        write_set("modulations", work / "test", 300, seed=1)
        print_header("network", "median", "worst", "each seed")
        for network in ("compact", "resnet"):
            shares = []
            for seed in range(options.seeds):
                run = work / f"{network}-{seed}"
                train(work / "train", run, settings | {"network": network, "seed": seed}, Request("modulation"), "cpu")
                export(run, work / "model.onnx")
                shares.append(evaluate(Model(work / "model.onnx", "cpu"), work / "test")["accuracy"])
            print_row(network, *spread(shares))
