"""The detector's network as ONNX."""

from pathlib import Path

import torch

from sscsr.detect.features import COARSE_CHANNELS, FINE_CHANNELS
from sscsr.detect.spectrogram import COARSENING
from sscsr.export import traced
from sscsr.io.files import atomic_write
from sscsr.training.detector.network import DetectorNetwork


def export_detector(network: DetectorNetwork, path: Path) -> None:
    inputs = {"fine": torch.ones(2, FINE_CHANNELS, 1024), "coarse": torch.ones(2, COARSE_CHANNELS, 1024 // COARSENING)}
    model = traced(network, inputs, ["cores", "maps"], {2: "bins"})
    with atomic_write(path) as file:
        file.write(model.SerializeToString())
