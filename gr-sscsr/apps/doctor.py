"""Each check imports in a process of its own, because a broken installation can crash on import."""

import argparse
import shutil
import subprocess
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from sscsr.cli.install_grc import companion_folders, companion_python
from sscsr.errors import SscsrError

GNURADIO_CHECK = """
from gnuradio import blocks, gr
import numpy as np
blocks.vector_source_c(np.ones(2, "c8"))
print(gr.version())
"""
CUDA_CHECK = "from sscsr import Model; Model(provider='cuda')"


class Check(NamedTuple):
    finding: str
    fix: str | None = None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def _try(code: str, python: Path | str = sys.executable) -> tuple[bool, str]:
    result = subprocess.run([python, "-c", code], capture_output=True, text=True, cwd=Path.home().anchor)
    return not result.returncode, (result.stderr if result.returncode else result.stdout).strip()


def _gnuradio() -> Iterator[Check]:
    works, output = _try(GNURADIO_CHECK)
    if works:
        yield Check(
            f"GNU Radio {output}, with NumPy {metadata.version('numpy')}",
            None if output.startswith("3.10") else "install GNU Radio 3.10",
        )
    elif "numpy" in output.lower():
        major = 1 if metadata.version("numpy") >= "2" else 2
        yield Check("GNU Radio was built for another NumPy", f"{sys.executable} -m pip install 'numpy=={major}.*'")
    else:
        others = [
            python for python in (shutil.which("python3"), "/usr/bin/python3") if python and Path(python).exists()
        ]
        right = next((python for python in others if _try("from gnuradio import gr", python)[0]), None)
        fix = (
            f"{right} -m venv --system-site-packages VENV, and install gr-sscsr there"
            if right
            else "install GNU Radio 3.10, or use ./run, which does"
        )
        yield Check(f"{sys.executable} cannot import GNU Radio", fix)


def _onnxruntime() -> Iterator[Check]:
    wheels = sorted(
        {wheel.name for wheel in metadata.distributions() if wheel.name in ("onnxruntime", "onnxruntime-gpu")}
    )
    if len(wheels) == 2:
        fix = "pip uninstall -y onnxruntime onnxruntime-gpu && pip install onnxruntime-gpu"
        yield Check("onnxruntime and onnxruntime-gpu are both installed, and overwrite each other", fix)
    works, output = _try("from sscsr import Model; Model(provider='cpu')")
    yield (
        Check("the bundled model loads")
        if works
        else Check(f"the bundled model does not load: {output.splitlines()[-1:]}", "reinstall gr-sscsr")
    )
    if works:
        works, output = _try(CUDA_CHECK)
        reason = output.rpartition("CUDA cannot be used: ")[2]
        if works or "NVIDIA driver" in reason or not shutil.which("nvidia-smi"):
            yield Check("CUDA works" if works else f"the CPU will be used: {reason}")
        else:
            yield Check(
                f"there is a GPU, but {reason}",
                "pip install 'onnxruntime-gpu[cuda,cudnn]'; for CUDA 12, a version below 1.27",
            )


def _companion() -> Iterator[Check]:
    try:
        searched = companion_folders()[1]
    except SscsrError:
        yield Check("there is no GNU Radio Companion for this Python")
        return
    fix = "sscsr install-grc, or start Companion with ./run grc"
    listed = any(any(Path(folder).rglob("sscsr_classifier.block.yml")) for folder in searched)
    yield (
        Check("Companion lists the blocks") if listed else Check("the blocks are not on Companion's block path", fix)
    )
    imports = _try("from gnuradio import sscsr", companion_python())[0]
    yield Check(
        f"Companion's interpreter, {companion_python()}, {'imports' if imports else 'cannot import'} the blocks",
        None if imports else fix,
    )


def run(options: argparse.Namespace) -> int:
    faults = 0
    for group in (_gnuradio, _onnxruntime, _companion):
        for check in group():
            print(
                f"FAULT  {check.finding}\n       fix: {check.fix}" if check.fix else f"ok     {check.finding}",
                flush=True,
            )
            faults += bool(check.fix)
    return int(faults > 0)
