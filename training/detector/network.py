"""A U-Net along the frequency axis of one slab. It works for any number of bins from 256."""

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate

from sscsr.detect.features import COARSE_CHANNELS
from sscsr.training.networks import Residual

STRIDE = 4


def _layer(inputs: int, outputs: int, size: int, stride: int = 1, dilation: int = 1, relu: bool = True) -> nn.Module:
    padding = (size - stride) // 2 * dilation
    convolution = nn.Conv2d(inputs, outputs, (1, size), (1, stride), (0, padding), (1, dilation), bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs, momentum=0.02), *[nn.ReLU()] * relu)


def _block(width: int, size: int = 3, dilation: int = 1) -> nn.Module:
    return Residual(_layer(width, width, size, dilation=dilation, relu=False))


def _stretched(planes: Tensor, factor: int = STRIDE) -> Tensor:
    return interpolate(planes, scale_factor=(1, factor))


def mirrored(planes: Tensor) -> Tensor:
    """Along the last axis, about the bin of 0 Hz."""
    return planes.flip(-1).roll(1, -1)


class DetectorNetwork(nn.Module):
    """The names give the fine bins to a position. Widths are multiples of 16, the widest vector block."""

    def __init__(self) -> None:
        super().__init__()
        self.down4 = _layer(5, 16, 8, STRIDE)
        self.down16 = _layer(16, 32, 4, STRIDE, relu=False)
        self.timing = nn.Sequential(_layer(COARSE_CHANNELS + 1, 32, 3), _layer(32, 32, 1, relu=False))
        self.mix16 = _block(32)
        self.down64 = nn.Sequential(_layer(32, 48, 4, STRIDE), _block(48), _block(48, dilation=2))
        self.down256 = nn.Sequential(_layer(48, 64, 4, STRIDE), _block(64, 3), _block(64, 3, 3))
        self.whole = nn.Sequential(nn.Conv2d(128, 64, 1), nn.ReLU(), nn.Conv2d(64, 64, 1))
        self.up256 = nn.Sequential(_block(64, 3, 6), _block(64), _layer(64, 48, 1, relu=False))
        self.up64 = nn.Sequential(_block(48), _block(48, dilation=2), _layer(48, 32, 1, relu=False))
        self.up16 = _block(32)
        self.maps = nn.Conv2d(32, 3, 1)
        self.narrow = _layer(32, 16, 1, relu=False)
        self.up4 = nn.Sequential(_layer(16, 16, 3), nn.Conv2d(16, STRIDE, (1, 3), padding=(0, 1)))

    def forward(self, fine: Tensor, coarse: Tensor) -> tuple[Tensor, Tensor]:
        """Log-odds `[slabs, bins]` of a signal's core, and the maps `[slabs, 3, bins / 16]`."""
        level, steadiness, recent, background = fine.unsqueeze(2).split(1, 1)
        nearby = _stretched(avg_pool2d(level, (1, 8)), 8)
        planes = [level / 4, (level - nearby) / 2, recent - level, (background - level) / 2, (steadiness - 0.8) * 4]
        at4 = self.down4(torch.cat(planes, 1).contiguous(memory_format=torch.channels_last))
        coarse = coarse.unsqueeze(2)
        image = mirrored(coarse[:, :1]) - coarse[:, :1]
        timing = self.timing(torch.cat([coarse, image], 1).contiguous(memory_format=torch.channels_last))
        at16 = self.mix16(torch.relu(self.down16(at4) + _stretched(timing, 2)))
        at64 = self.down64(at16)
        at256 = self.down256(at64)
        at256 = at256 + self.whole(torch.cat([at256.mean(3, True), at256.amax(3, True)], 1))
        at64 = self.up64(at64 + _stretched(self.up256(at256)))
        at16 = self.up16(at16 + _stretched(at64))
        cores = self.up4(at4 + _stretched(self.narrow(at16)))
        return cores.permute(0, 2, 3, 1).flatten(1).float(), self.maps(at16).squeeze(2).float()
