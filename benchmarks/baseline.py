"""What people run today: the RadioML ResNet (O'Shea, Roy and Clancy 2018), exported plainly or tuned."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
from torch import nn

from sscsr.export import INPUT, to_onnx
from sscsr.training.networks import Channels, Network, Residual


class Planes(nn.Module):
    def forward(self, windows):
        return windows.transpose(1, 2)


class Planes2d(nn.Module):
    def forward(self, windows):
        return windows.transpose(1, 2).unsqueeze(2)


def resnet(spec=None, classes=24, extra_channels=False, batch_norm=False, tuned=False):
    """`tuned`: its layers are 2-D of height 1, which is quicker. A `spec`, for training, also normalises gain."""
    tuned = tuned or spec

    def convolution(inputs, size):
        if not tuned:
            return nn.Conv1d(inputs, 32, size, padding=size // 2)
        return nn.Sequential(
            nn.Conv2d(inputs, 32, (1, size), padding=(0, size // 2)), *[nn.BatchNorm2d(32)] * batch_norm
        )

    def unit():
        return Residual(nn.Sequential(convolution(32, 3), nn.ReLU(), convolution(32, 3)))

    pool = nn.MaxPool2d((1, 2)) if tuned else nn.MaxPool1d(2)
    stacks = [nn.Sequential(convolution(inputs, 1), unit(), unit(), pool) for inputs in [2] + [32] * 5]
    head = [nn.Flatten(), nn.Linear(512, 128), nn.SELU(), nn.Linear(128, 128), nn.SELU()]
    return Network(Channels(extra=False) if spec else Planes2d() if tuned else Planes(), stacks + head, 128, classes)


def onnxruntime_rate(model, batch, threads, seconds=0.5):
    """Samples a second through a bare session."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    # Fresh input each time, as a stream gives, not one batch that stays in the cache.
    inputs = np.random.default_rng(0).standard_normal((max(1, 1024 // batch), batch, 1024, 2), np.float32)
    session.run(None, {INPUT: inputs[0]})
    began, runs = time.perf_counter(), 0
    while time.perf_counter() - began < seconds:
        session.run(None, {INPUT: inputs[runs % len(inputs)]})
        runs += 1
    return runs * batch * 1024 / (time.perf_counter() - began)


def best_rate(model, threads):
    """A function that measures the rate at the model's best batch."""
    batch = max((4, 8, 16, 32, 64, 128, 256), key=lambda batch: onnxruntime_rate(model, batch, threads, 0.3))
    return lambda: onnxruntime_rate(model, batch, threads, 1)


def on_two_threads(rate):
    """A function that adds up `rate`, measured in two sessions at once."""

    def both():
        with ThreadPoolExecutor(2) as pool:
            return sum(pool.map(lambda _: rate(), range(2)))

    return both


def resnet_onnx(tuned=False):
    return to_onnx(resnet(tuned=tuned), 1024, ["logits", "embedding"]).SerializeToString()
