"""A model on a GPU, and when that is worth it."""

import math
import timeit
from collections.abc import Callable

import numpy as np

from sscsr.infer.session import cuda_session

BATCH_SAMPLES = 1 << 18


class Gpu:
    """Every batch is padded to one shape, as onnxruntime plans its convolutions anew whenever the shape changes."""

    def __init__(self, model: bytes, window: int) -> None:
        self.batch = max(1, BATCH_SAMPLES // window)
        self.least = 1
        """Fewer windows than this are quicker on the CPU."""
        self._session = cuda_session(model, (self.batch, window, 2))
        self._input = self._session.get_inputs()[0].name

    def run(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Probabilities and embeddings of float32 `[n, window, 2]`."""
        batches = (values[start : start + self.batch] for start in range(0, len(values), self.batch))
        padded = (
            np.resize(some, (self.batch, *some.shape[1:])) if len(some) < self.batch else some for some in batches
        )
        probabilities, embeddings = zip(*(self._session.run(None, {self._input: some}) for some in padded), strict=True)
        return np.concatenate(probabilities)[: len(values)], np.concatenate(embeddings)[: len(values)]


def seconds_for(job: Callable[[], object]) -> float:
    return min(timeit.repeat(job, number=1, repeat=3))


def break_even(batch: int, gpu_seconds: float, cpu_seconds: float) -> int:
    """The number of windows that take the CPU as long as a whole batch takes the GPU. Both times are for a batch."""
    return math.ceil(batch * gpu_seconds / cpu_seconds)
