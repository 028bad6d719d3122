"""A model file, loaded and ready to run."""

import logging
import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from sscsr.errors import SscsrError
from sscsr.infer.decide import Verdict, decide, log_probabilities
from sscsr.infer.gpu import Gpu, break_even, seconds_for
from sscsr.infer.metadata import KEY, Metadata
from sscsr.infer.session import PROVIDERS, cpu_session
from sscsr.io.recordings import blaming
from sscsr.spec import UNKNOWN, InputSpec, class_name

log = logging.getLogger(__name__)

BUNDLED = Path(__file__).parents[1] / "models" / "modulation.onnx"
MAX_BYTES = 1 << 30
MAX_THREADS = 256
CPU_BATCH_SAMPLES = 1 << 15
"""A batch of this size keeps its activations in the cache."""


def _as_pairs(windows: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(windows, np.complex64).view(np.float32).reshape(len(windows), -1, 2)


class Model:
    metadata: Metadata
    spec: InputSpec
    classes: tuple[str, ...]
    _gpu: Gpu | None

    def __init__(self, path: str | os.PathLike = "", provider: str = "auto", threads: int = 1) -> None:
        """An empty path is the bundled modulation model."""
        if provider not in PROVIDERS:
            raise SscsrError(f"the provider must be one of {', '.join(PROVIDERS)}, not {provider!r}")
        if not (isinstance(threads, int) and 1 <= threads <= MAX_THREADS):
            raise SscsrError(f"threads must be from 1 to {MAX_THREADS}, not {threads!r}")
        self.path = Path(path).expanduser() if path else BUNDLED
        with blaming(self.path):
            self._load(self._read(), threads)
        if provider != "cpu":
            self._add_gpu(provider)

    @classmethod
    def from_contents(cls, contents: bytes) -> "Model":
        """On one thread of the CPU. Its file may have changed since `contents` were read."""
        model = cls.__new__(cls)
        model._load(contents, 1)
        return model

    def _add_gpu(self, provider: str) -> None:
        try:
            gpu = Gpu(self.contents, self.spec.window)
        except SscsrError as error:
            if provider == "cuda":
                raise
            log.info("running on the CPU (%s)", error)
            return
        if provider == "auto":
            trial = np.ones((gpu.batch, self.spec.window), np.complex64)
            gpu.least = break_even(
                gpu.batch, seconds_for(lambda: gpu.run(_as_pairs(trial))), seconds_for(lambda: self.run(trial))
            )
            if gpu.least > gpu.batch:
                log.info("running on the CPU, which is faster than the GPU for this model")
                return
            log.info("running on the GPU for %d windows or more at once, and on the CPU for fewer", gpu.least)
        self._gpu, self.provider = gpu, provider

    def _read(self) -> bytes:
        if self.path.is_dir():
            raise SscsrError("it is a folder; make a model from a run with `sscsr export`")
        if self.path.stat().st_size > MAX_BYTES:
            raise SscsrError(f"it is over the limit of {MAX_BYTES >> 30} GB for a model")
        # Loaded from bytes, a model cannot make onnxruntime open files beside it.
        return self.path.read_bytes()

    def _load(self, contents: bytes, threads: int) -> None:
        self.contents, self.threads = contents, threads
        self._pool: ThreadPoolExecutor | None = None
        try:
            self._session = cpu_session(contents)
        except Exception as error:  # onnxruntime's errors share no other base
            raise SscsrError("it is damaged, or not an ONNX model") from error
        properties = self._session.get_modelmeta().custom_metadata_map
        if KEY not in properties:
            raise SscsrError("it is not a gr-sscsr model; make one with `sscsr export`")
        self.metadata = Metadata.from_json(properties[KEY])
        self.spec, self.classes = self.metadata.spec, self.metadata.classes
        shapes = [port.shape[1:] for port in (*self._session.get_inputs(), *self._session.get_outputs())]
        if shapes != [[self.spec.window, 2], [len(self.classes)], [self.metadata.calibration.bank.shape[-1]]]:
            raise SscsrError("its network does not match its metadata")
        self._input = self._session.get_inputs()[0].name
        self._batch = max(1, CPU_BATCH_SAMPLES // self.spec.window)
        self._gpu = None
        self.provider = "cpu"
        """It stays `auto` only if both the CPU and a GPU are in use."""

    def run(self, windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Probabilities `[n, classes]` and embeddings `[n, width]` of complex64 `[n, window]`.

        A window whose power is not a finite number gets an embedding of NaN.
        """
        values = _as_pairs(windows)
        if self._gpu and len(values) >= self._gpu.least:
            return self._gpu.run(values)
        batches = [values[start : start + self._batch] for start in range(0, len(values), self._batch)]
        if len(batches) == 1:
            return self._run(batches[0])
        results: list = [None] * len(batches)
        queue = enumerate(batches)  # shared: each thread takes the next batch when it is free

        def work() -> None:
            for index, batch in queue:
                results[index] = self._run(batch)

        helpers = []
        if self.threads > 1:
            self._pool = self._pool or ThreadPoolExecutor(self.threads - 1, "sscsr")
            helpers = [self._pool.submit(work) for _ in range(min(self.threads, len(batches)) - 1)]
        work()
        for helper in helpers:
            helper.result()
        probabilities, embeddings = zip(*results, strict=True)
        return np.concatenate(probabilities), np.concatenate(embeddings)

    def _run(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._session.run(None, {self._input: values})

    def evidence(self, windows: np.ndarray) -> np.ndarray:
        """`[n, classes + width]`: each window's log-probabilities and then its embedding. Evidence adds up."""
        probabilities, embeddings = self.run(windows)
        return np.concatenate([log_probabilities(probabilities), embeddings], axis=1)

    def decide(self, sums: np.ndarray, counts: np.ndarray) -> list[Verdict]:
        """From the evidence of some transmissions, each summed over its `counts` windows."""
        return decide(self.classes, self.metadata.calibration, sums, counts)

    def judge(self, windows: np.ndarray, counts: np.ndarray) -> tuple[list[Verdict], np.ndarray]:
        """The verdict and the mean embedding of each transmission, to which `counts` consecutive windows belong."""
        sums = np.add.reduceat(self.evidence(windows), np.cumsum(counts) - counts)
        return self.decide(sums, counts), sums[:, len(self.classes) :] / counts[:, None].astype(np.float32)

    def known(self, names: Iterable[str] | str) -> set[str]:
        """The names, or those of a comma-separated list, once they are seen to be this model's."""
        chosen = {name.strip() for name in names.split(",")} - {""} if isinstance(names, str) else set(names)
        chosen = set(map(class_name, chosen))
        if strangers := chosen - {*map(class_name, self.classes), UNKNOWN}:
            raise SscsrError(f"the model has no class {min(strangers)!r}; it has {', '.join(self.classes)}")
        return {name for name in (*self.classes, UNKNOWN) if class_name(name) in chosen}

    def release_threads(self) -> None:
        if self._pool:
            self._pool.shutdown()
            self._pool = None
