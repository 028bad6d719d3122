"""torch's answers about its GPU are stood in for, as they are on machines that it cannot use."""

import warnings

import pytest
import torch

from sscsr import SscsrError
from sscsr.training import devices


def old_driver():
    warnings.warn(
        "CUDA initialization: The NVIDIA driver on your system is too old (found version 12020).", stacklevel=1
    )
    return False


def no_kernel(device):
    raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nFor debugging, ...")


@pytest.fixture
def gpu(monkeypatch):
    answers = {
        "is_available": True,
        "device_count": 1,
        "get_device_name": "GeForce GTX 1080",
        "get_device_capability": (6, 1),
        "get_arch_list": ["sm_75", "sm_90"],
        "set_device": None,
    }
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.setattr(torch.backends.cudnn, "deterministic", False)
    monkeypatch.setattr(devices, "_try_kernels", lambda device: None)


@pytest.mark.parametrize(
    ("owner", "name", "stand_in", "cause"),
    [
        (torch.cuda, "is_available", old_driver, "driver on your system is too old"),
        (devices, "_try_kernels", no_kernel, "sm_75, sm_90 and fails on GeForce GTX 1080 (sm_61)"),
    ],
)
def test_an_unusable_gpu_is_explained_and_auto_takes_the_cpu(gpu, monkeypatch, caplog, owner, name, stand_in, cause):
    monkeypatch.setattr(owner, name, stand_in)
    assert devices.choose_device("auto").type == "cpu"
    assert cause in caplog.text
    with pytest.raises(SscsrError) as raised:
        devices.choose_device("cuda")
    assert cause in str(raised.value)


def test_a_usable_gpu_is_chosen_and_a_missing_one_is_named(gpu):
    assert str(devices.choose_device("auto")) == "cuda:0"
    with pytest.raises(SscsrError, match="there is no cuda:1"):
        devices.choose_device("cuda:1")


@pytest.mark.parametrize("has_driver", [False, True])
def test_a_cpu_build_is_mentioned_only_where_there_is_a_gpu(monkeypatch, caplog, has_driver):
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(devices.shutil, "which", lambda name: name if has_driver else None)
    assert devices.choose_device("auto").type == "cpu"
    assert ("built without CUDA" in caplog.text) == has_driver
