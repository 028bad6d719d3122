"""A whole training step as one CUDA graph: at these batch sizes, launches cost more than arithmetic."""

from collections.abc import Callable

import torch
from torch import Tensor

from sscsr.training.batches import Batch

EAGER_STEPS = 3
"""Real steps before capture, in which cuDNN picks its kernels and the optimiser makes its state."""


class GraphedStep:
    def __init__(self, step: Callable[[Batch], Tensor]) -> None:
        self._step = step
        self._eager_left = EAGER_STEPS
        self._stream = torch.cuda.Stream()
        self._graph: torch.cuda.CUDAGraph | None = None

    def __call__(self, batch: Batch) -> Tensor:
        if self._eager_left:
            self._eager_left -= 1
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                loss = self._step(batch)
            torch.cuda.current_stream().wait_stream(self._stream)
            return loss
        if self._graph is None:
            self._batch = Batch(*(part.clone() for part in batch))
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph, stream=self._stream):
                self._loss = self._step(self._batch)
        for fixed, fresh in zip(self._batch, batch, strict=True):
            fixed.copy_(fresh)
        self._graph.replay()
        return self._loss
