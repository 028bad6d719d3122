"""Each check imports in a process of its own, because a broken installation can crash on import."""

import argparse
import json
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from sscsr.cli.install_grc import companion_folders, companion_python
from sscsr.cli.radio_checks import Check, check_radios, usb_radios
from sscsr.errors import SscsrError
from sscsr.io.table import printable

GNURADIO_CHECK = """
from gnuradio import blocks, gr
import numpy as np
blocks.vector_source_c(np.ones(2, "c8"))
print(gr.version())
"""
CUDA_CHECK = "from sscsr import Model; Model(provider='cuda')"
RADIO_CHECK = "from sscsr.cli.radio_checks import print_survey; print_survey()"
RADIO_CHECK_SECONDS = 60
PIP = f"{shlex.quote(sys.executable)} -m pip"
"""A bare `pip` may belong to another Python."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def _run(code: str, python: Path | str, seconds: float | None = None) -> subprocess.CompletedProcess[str]:
    command = [python, "-c", code]
    return subprocess.run(command, capture_output=True, errors="replace", cwd=Path.home().anchor, timeout=seconds)


def _try(code: str, python: Path | str = sys.executable) -> tuple[bool, str]:
    result = _run(code, python)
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
        yield Check("GNU Radio was built for another NumPy", f"{PIP} install 'numpy=={major}.*'")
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
        fix = f"{PIP} uninstall -y onnxruntime onnxruntime-gpu && {PIP} install onnxruntime-gpu"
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
                f"{PIP} install 'onnxruntime-gpu[cuda,cudnn]'; for CUDA 12, a version below 1.27",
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


def _radios() -> Iterator[Check]:
    try:
        result = _run(RADIO_CHECK, sys.executable, RADIO_CHECK_SECONDS)
    except subprocess.TimeoutExpired:
        yield Check("a SoapySDR driver hangs while it looks for radios", "plug the radios in again")
        return
    if result.returncode:
        reason = (result.stderr.strip() or "it crashed").splitlines()[-1]
        fix = "install GNU Radio 3.10 with gr-soapy, and its drivers"
        yield Check(f"radios cannot be listed: {reason}", fix, optional=reason.startswith(("Import", "ModuleNotFound")))
    else:
        yield from check_radios(json.loads(result.stdout), result.stderr, usb_radios())


def run(options: argparse.Namespace) -> int:
    faults = 0
    for group in (_gnuradio, _onnxruntime, _companion, _radios):
        for check in group():
            verdict = "ok" if not check.fix else "note" if check.optional else "FAULT"
            print(
                f"{verdict:<7}{printable(check.finding)}" + f"\n       fix: {check.fix}" * bool(check.fix), flush=True
            )
            faults += verdict == "FAULT"
    return int(faults > 0)
