"""An onnxruntime session on the device that was asked for, or a clear reason why not."""

import contextlib
import ctypes
import io
import sys

import numpy as np
import onnxruntime

from sscsr.errors import SscsrError

PROVIDERS = ("auto", "cpu", "cuda")
CUDA = "CUDAExecutionProvider"
FATAL_ONLY = 4


def cuda_obstacle() -> str | None:
    """Asked first, because onnxruntime answers a missing GPU with a page of errors."""
    if CUDA not in onnxruntime.get_available_providers():
        return "this onnxruntime has no CUDA support; install onnxruntime-gpu, and not onnxruntime beside it"
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return "no NVIDIA driver is installed"
    return "the NVIDIA driver finds no GPU" if driver.cuInit(0) else None


def cpu_session(model: bytes) -> onnxruntime.InferenceSession:
    return _session(model, ["CPUExecutionProvider"])


def _session(model: bytes, providers: list) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # Threads each take their own batches instead: that scales better, and none spins while idle.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = FATAL_ONLY
    return onnxruntime.InferenceSession(model, options, providers, enable_fallback=False)


def cuda_session(model: bytes, shape: tuple[int, ...]) -> onnxruntime.InferenceSession:
    obstacle = cuda_obstacle()
    if not obstacle:
        onnxruntime.set_default_logger_severity(FATAL_ONLY)
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                onnxruntime.preload_dlls()
            session = _session(model, [(CUDA, {"cudnn_conv_algo_search": "HEURISTIC"})])
            # Only a run proves that cuDNN loads.
            session.run(None, {session.get_inputs()[0].name: np.ones(shape, np.float32)})
            if CUDA in session.get_providers():
                return session
            obstacle = "its libraries did not load; pip install 'onnxruntime-gpu[cuda,cudnn]'"
        except Exception as error:  # onnxruntime's errors share no other base
            obstacle = str(error).strip().splitlines()[-1]
    raise SscsrError(f"CUDA cannot be used: {obstacle}")
