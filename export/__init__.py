"""A run's EMA weights as one self-describing ONNX file."""

import io
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from sscsr.errors import SscsrError
from sscsr.infer.metadata import KEY
from sscsr.infer.session import cpu_session
from sscsr.io.files import atomic_write
from sscsr.training.networks import SILENCE, Network, mean_square
from sscsr.training.run_folder import load_run

OPSET = 17
CHECKED_BATCHES = (1, 2, 7, 64)
TOLERANCE = 1e-3
INPUT, OUTPUTS = "iq", ["probabilities", "embedding"]


class Deployed(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        logits, embedding = self.network(windows)
        # 0 for silence, which must favour no class. NaN for NaN or infinity, which onnxruntime's ReLU would hide.
        level = mean_square(windows).flatten(1)
        present = level / (level + SILENCE)
        return (logits * present).softmax(1), embedding * present


def traced(module: nn.Module, inputs: dict[str, Tensor], outputs: list[str], free: dict[int, str]) -> onnx.ModelProto:
    """`free` names the axes of the inputs that may have any size."""
    contents = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but ten times as quick, and its graph needs no clean-up.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            contents,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes={name: {0: "batch"} for name in outputs}
            | {name: {0: "batch"} | {axis: f"{name} {what}" for axis, what in free.items()} for name in inputs},
            opset_version=OPSET,
            dynamo=False,
        )
    return onnx.load_from_string(contents.getvalue())


def to_onnx(module: nn.Module, window: int, outputs: list[str]) -> onnx.ModelProto:
    return traced(module, {INPUT: torch.ones(2, window, 2)}, outputs, {})  # a batch of 1 would be frozen in


@torch.no_grad()
def check_parity(module: nn.Module, model: bytes, window: int) -> None:
    session = cpu_session(model)
    generator = torch.Generator().manual_seed(0)
    for batch in CHECKED_BATCHES:
        windows = torch.randn(batch, window, 2, generator=generator) * torch.logspace(-4, 4, batch)[:, None, None]
        for expected, actual in zip(module(windows), session.run(None, {INPUT: windows.numpy()}), strict=True):
            limit = TOLERANCE * max(1, float(expected.abs().max()))
            if actual.shape != expected.shape or not np.abs(actual - expected.numpy()).max() <= limit:
                raise SscsrError(f"the ONNX model disagrees with torch at batch {batch}, so it was not written")


def export(folder: Path, path: Path) -> None:
    run = load_run(folder)
    if run.metadata is None:
        raise SscsrError(f"{folder}: its training did not finish; continue it with `sscsr train --resume`")
    if path.suffix.lower() != ".onnx":
        raise SscsrError(f"{path}: a model's name must end in .onnx")
    module = Deployed(run.ema_network())
    model = to_onnx(module, run.spec.window, OUTPUTS)
    onnx.helper.set_model_props(model, {KEY: run.metadata.to_json()})
    contents = model.SerializeToString()
    check_parity(module, contents, run.spec.window)
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as file:
        file.write(contents)
