"""The device to train on, and the process group that `torchrun` sets up."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import distributed

from sscsr.errors import SscsrError


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, number = name.partition(":")
    if kind not in ("cpu", "cuda") or (number and not number.isdecimal()):
        raise SscsrError(f"the device must be auto, cpu, cuda or cuda:N, not {name!r}")
    if kind == "cpu":
        return torch.device("cpu")
    device = torch.device("cuda", int(number or os.environ.get("LOCAL_RANK", "0")))
    if device.index >= torch.cuda.device_count():
        raise SscsrError(f"there is no {device}: torch {torch.__version__} finds {torch.cuda.device_count()} GPUs")
    torch.cuda.set_device(device)
    torch.backends.cudnn.deterministic = True
    return device


@contextmanager
def process_group(device: torch.device) -> Iterator[bool]:
    """Gives whether this process is the one that writes."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield True
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield distributed.get_rank() == 0
    finally:
        distributed.destroy_process_group()
