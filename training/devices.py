"""The device to train on, and the process group that `torchrun` sets up."""

import logging
import os
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import distributed

from sscsr.errors import SscsrError

log = logging.getLogger(__name__)


def _several_ranks() -> bool:
    return int(os.environ.get("WORLD_SIZE", 1)) > 1


def is_first_rank() -> bool:
    """Whether this process is the one that writes."""
    return not _several_ranks() or int(os.environ["RANK"]) == 0


def _first_line(message: object) -> str:
    return str(message).strip().partition("\n")[0]


def _try_kernels(device: torch.device) -> None:
    """torch lists a GPU that it has no code for, and fails only at the first kernel."""
    values = torch.ones(1, 1, 8, device=device)
    torch.nn.functional.conv1d(values, values).sum().item()


def _build() -> str:
    return f"torch {torch.__version__} (CUDA {torch.version.cuda})"


def _why_no_cuda(warned: list[warnings.WarningMessage]) -> str:
    if not torch.backends.cuda.is_built():
        return f"torch {torch.__version__} was built without CUDA"
    if warned:
        return f"{_build()} cannot use the NVIDIA driver: {_first_line(warned[0].message)}"
    return f"{_build()} finds no GPU"


def _gpu_obstacle(device: torch.device) -> str | None:
    """Why this torch cannot train on the device; None if it can."""
    if device.index >= torch.cuda.device_count():
        return f"there is no {device}: {_build()} finds {torch.cuda.device_count()} GPUs"
    gpu = str(device)
    try:
        major, minor = torch.cuda.get_device_capability(device)
        gpu = f"{torch.cuda.get_device_name(device)} (sm_{major}{minor})"
        _try_kernels(device)
    except RuntimeError as error:
        architectures = ", ".join(torch.cuda.get_arch_list())
        return f"{_build()} has code for {architectures} and fails on {gpu}: {_first_line(error)}"
    return None


def choose_device(name: str) -> torch.device:
    kind, _, number = name.partition(":")
    if name != "auto" and (kind not in ("cpu", "cuda") or (number and not number.isdecimal())):
        raise SscsrError(f"the device must be auto, cpu, cuda or cuda:N, not {name!r}")
    if kind == "cpu":
        return torch.device("cpu")
    device = torch.device("cuda", int(number or os.environ.get("LOCAL_RANK", "0")))
    with warnings.catch_warnings(record=True) as warned:  # torch tells of an old driver only in a warning
        warnings.simplefilter("always")
        available = torch.cuda.is_available()
        obstacle = _gpu_obstacle(device) if available else _why_no_cuda(warned)
    if obstacle:
        # A rank that went to the CPU alone would leave the others waiting for it.
        if name != "auto" or (available and _several_ranks()):
            raise SscsrError(f"CUDA cannot be used: {obstacle}; pass --device cpu, or install a torch that suits it")
        if available or warned or shutil.which("nvidia-smi"):
            log.warning("training on the CPU, as %s", obstacle)
        return torch.device("cpu")
    torch.cuda.set_device(device)
    torch.backends.cudnn.deterministic = True
    return device


@contextmanager
def process_group(device: torch.device) -> Iterator[None]:
    if not _several_ranks():
        yield
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield
    finally:
        distributed.destroy_process_group()
