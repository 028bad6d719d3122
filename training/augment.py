"""Augmentations of float32 `[batch, samples, 2]`. Each window gets its own draw, on the batch's device."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from sscsr.training.networks import unit_gain


def uniform(windows: Tensor, low: float, high: float) -> Tensor:
    """`[batch, 1]`."""
    return torch.empty(len(windows), 1, device=windows.device).uniform_(low, high)


def rotate_or_flip(windows: Tensor, flips: bool, identity: bool = True) -> Tensor:
    """One of: a rotation by 0 (if `identity`), 90, 180 or 270 degrees; with `flips`, conj(s) or -conj(s)."""
    choice = torch.randint(0 if identity else 1, 6 if flips else 4, (len(windows), 1), device=windows.device)
    i, q = windows.unbind(-1)
    swap = (choice == 1) | (choice == 3)
    negate_i = (choice == 1) | (choice == 2) | (choice == 5)
    negate_q = (choice == 2) | (choice == 3) | (choice == 4)
    i, q = torch.where(swap, q, i), torch.where(swap, i, q)
    return torch.stack([i * (1 - 2 * negate_i), q * (1 - 2 * negate_q)], dim=-1)


def permute_segments(windows: Tensor, segments: int) -> Tensor:
    """Cut at random places into this many segments, and shuffle them."""
    if segments == 1:
        return windows
    batch, samples, _ = windows.shape
    cuts = torch.randint(1, samples, (batch, segments - 1), device=windows.device).sort(dim=1).values
    edges = torch.nn.functional.pad(torch.nn.functional.pad(cuts, (1, 0)), (0, 1), value=samples)
    order = torch.rand(batch, segments, device=windows.device).argsort(dim=1)
    starts, lengths = edges.gather(1, order), edges.diff(dim=1).gather(1, order)
    ends = lengths.cumsum(1)
    position = torch.arange(samples, device=windows.device).repeat(batch, 1)
    source = position + (starts - ends + lengths).gather(1, torch.searchsorted(ends, position, right=True))
    return windows.gather(1, source.unsqueeze(-1).expand(-1, -1, 2))


def add_noise(windows: Tensor, snr_db: Tensor | float) -> Tensor:
    """Scale to unit power and add white noise. `snr_db` is a number or `[batch, 1, 1]`."""
    return unit_gain(windows) + torch.randn_like(windows) * (10 ** (-snr_db / 20) / math.sqrt(2))


def cut_out(windows: Tensor, share: float) -> Tensor:
    """Zero one stretch that is `share` of the window."""
    position = torch.arange(windows.shape[1], device=windows.device) / windows.shape[1]
    start = uniform(windows, 0, 1 - share)
    return windows * ((position < start) | (position >= start + share)).unsqueeze(-1)


@dataclass(frozen=True)
class Channel:
    """What may differ between two receptions of one class, and so must not decide the label."""

    carrier: float
    """The greatest shift, cycles a sample. 0 also keeps the phase."""
    echo_rms: float
    snr_db: tuple[float, float]

    def __call__(self, windows: Tensor) -> Tensor:
        samples = torch.view_as_complex(windows.contiguous())
        if self.echo_rms:
            gain = self.echo_rms * torch.randn(len(samples), 1, dtype=samples.dtype, device=samples.device)
            samples = samples + gain * samples.roll(ECHO_DELAY, dims=1)
        if self.carrier:
            time = torch.arange(samples.shape[1], device=samples.device)
            angle = 2 * math.pi * (uniform(windows, 0, 1) + uniform(windows, -self.carrier, self.carrier) * time)
            samples = samples * torch.complex(angle.cos(), angle.sin())
        return add_noise(torch.view_as_real(samples), uniform(windows, *self.snr_db).unsqueeze(-1))


ECHO_DELAY = 2
CHANNELS = {
    "modulation": Channel(carrier=0, echo_rms=0.05, snr_db=(20, 50)),
    "device": Channel(carrier=0.01, echo_rms=0.1, snr_db=(5, 40)),
    "fingerprint": Channel(carrier=0.002, echo_rms=0.15, snr_db=(10, 40)),
}
