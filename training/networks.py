"""The networks. Each takes float32 `[batch, samples, 2]` and gives logits and an embedding.

Convolutions are 2-D of height 1, which onnxruntime runs twice as fast as 1-D.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from sscsr.spec import InputSpec
from sscsr.training.settings import Settings, choose

NATIVE_WINDOW = 1024
"""The compact network averages a longer window's channels down to this, to see further at the same cost."""
SILENCE = 1e-37


def mean_square(windows: Tensor) -> Tensor:
    """`[batch, 1, 1]`: half the mean power. onnxruntime pools several times faster than it reduces."""
    return nn.functional.adaptive_avg_pool1d((windows * windows).flatten(1).unsqueeze(1), 1)


def unit_gain(windows: Tensor) -> Tensor:
    """`[batch, samples, 2]` scaled to a mean power of 1."""
    return windows * (0.5**0.5 / (mean_square(windows) + SILENCE).sqrt())


class Channels(nn.Module):
    """I and Q; with `extra`, also |x[n]|^2 and both parts of x[n] conj(x[n-1]). Gives `[batch, c, 1, n]`."""

    def __init__(self, extra: bool, pooling: int = 1) -> None:
        super().__init__()
        self.extra = extra
        self.pooling = pooling
        self.count = 5 if extra else 2

    def forward(self, windows: Tensor) -> Tensor:
        planes = unit_gain(windows).transpose(1, 2).contiguous().unsqueeze(2)
        if self.extra:
            i, q = planes[:, :1, :, 1:], planes[:, 1:, :, 1:]
            last_i, last_q = planes[:, :1, :, :-1], planes[:, 1:, :, :-1]
            planes = torch.cat([i, q, i * i + q * q, i * last_i + q * last_q, q * last_i - i * last_q], dim=1)
        if self.pooling > 1:
            planes = nn.functional.avg_pool2d(planes, (1, self.pooling))
        return planes.contiguous(memory_format=torch.channels_last)


def convolution(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Module:
    padding = (size - 1) // 2
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, (1, size), (1, stride), (0, padding), bias=False), nn.BatchNorm2d(outputs)
    )


class Residual(nn.Module):
    def __init__(self, path: nn.Module, shortcut: nn.Module | None = None) -> None:
        super().__init__()
        self.path = path
        self.shortcut = shortcut or nn.Identity()

    def forward(self, planes: Tensor) -> Tensor:
        return torch.relu(self.path(planes) + self.shortcut(planes))


class Network(nn.Module):
    def __init__(self, channels: Channels, body: list[nn.Module], width: int, classes: int) -> None:
        super().__init__()
        self.channels = channels
        self.body = nn.Sequential(*body)
        self.width = width
        self.classify = nn.Linear(width, classes)

    def forward(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """Logits `[batch, classes]` and the embedding `[batch, width]`."""
        embedding = self.body(self.channels(windows))
        return self.classify(embedding).float(), embedding.float()


class Stem(nn.Conv2d):
    """A first layer that weights its input channels. The weights fold into the kernel on export."""

    gains: Tensor

    def __init__(self, gains: list[float], outputs: int) -> None:
        super().__init__(len(gains), outputs, (1, 8), (1, 4), (0, 3), bias=False)
        self.register_buffer("gains", torch.tensor(gains).view(1, -1, 1, 1))

    def forward(self, planes: Tensor) -> Tensor:
        return self._conv_forward(planes, self.weight * self.gains, None)


def compact(spec: InputSpec, classes: int, extra_channels: bool) -> Network:
    """1.2 million multiplications a window. Widths are multiples of 16, the widest vector block."""
    channels = Channels(extra_channels, max(1, spec.window // NATIVE_WINDOW))
    # At full weight, I and Q let a few labelled windows be told apart by their symbols alone.
    # Modulations that nothing has synchronised must be read from them.
    iq_gain = 0.2 if spec.task != "modulation" else 1.0 if spec.conditioned else 2.0
    stem = Stem([iq_gain, iq_gain, 1, 1, 3][: channels.count], 16)
    body: list[nn.Module] = [stem, nn.BatchNorm2d(16), nn.ReLU()]
    for inputs, outputs, size in [(16, 32, 4), (32, 32, 3), (32, 48, 3)]:
        body += [convolution(inputs, outputs, size, 2), nn.ReLU()]
    body.append(Residual(convolution(48, 48, 3)))
    for inputs in (48, 64):
        body += [convolution(inputs, 64, 3, 2), nn.ReLU()]
    body += [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, 64), nn.ReLU()]
    return Network(channels, body, 64, classes)


def paper(spec: InputSpec, classes: int, extra_channels: bool) -> Network:
    """The paper's stem and block order. Its text gives no depth or widths, so these are our choice."""

    def pair(inputs: int, outputs: int, stride: int) -> nn.Module:
        return nn.Sequential(convolution(inputs, outputs, 3, stride), nn.ReLU(), convolution(outputs, outputs, 3))

    channels = Channels(extra_channels)
    body: list[nn.Module] = [convolution(channels.count, 64, 7, 2), nn.ReLU()]
    for inputs, outputs in [(64, 64), (64, 128), (128, 128)]:
        body.append(Residual(pair(inputs, inputs, 1)))
        body.append(Residual(pair(inputs, outputs, 2), convolution(inputs, outputs, 1, 2)))
    return Network(channels, [*body, nn.AdaptiveAvgPool2d(1), nn.Flatten()], 128, classes)


NETWORKS: dict[str, Callable[[InputSpec, int, bool], Network]] = {"compact": compact, "paper": paper}


def build_network(settings: Settings, spec: InputSpec, classes: int) -> Network:
    network = choose("network", settings.network, NETWORKS)(spec, classes, settings.extra_channels)
    return network.to(memory_format=torch.channels_last)
