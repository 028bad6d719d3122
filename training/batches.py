"""Random batches, drawn on the device that holds the data without waiting for it."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sscsr.training.corpus import Corpus

REPEATS = 8
"""Up to this many transmissions in a capture are taken to be one message, repeated."""
RESIDENT_SHARE = 0.6
"""Data that needs more of a GPU's free memory than this stays on disk."""


class Batch(NamedTuple):
    """Windows are float32 `[batch, samples, 2]`."""

    labelled: Tensor
    labels: Tensor
    unlabelled: Tensor
    other_view: Tensor
    """Of the same transmissions as `unlabelled`."""


def draw_weights(transmissions: np.ndarray) -> np.ndarray:
    """Classes are drawn equally, and so are the captures within one, unless they hold many transmissions.

    A transmission counts by its windows within its capture, so a stray click counts for little.
    """
    counts = transmissions["count"].astype(float)
    _, group, members = np.unique(transmissions["group"], return_inverse=True, return_counts=True)
    weights = counts / np.bincount(group, counts)[group] * np.maximum(members / REPEATS, 1)[group]
    _, label = np.unique(transmissions["label"], return_inverse=True)
    return weights / np.bincount(label, weights)[label]


class Pool:
    def __init__(self, transmissions: np.ndarray, window: int, device: torch.device) -> None:
        weights = draw_weights(transmissions)
        self.edges = torch.tensor(np.cumsum(weights)[:-1] / weights.sum(), device=device)
        self.starts = torch.tensor(transmissions["first"] * window, device=device)
        self.lengths = torch.tensor(transmissions["count"] * window, device=device)
        self.labels = torch.tensor(transmissions["label"].copy(), device=device)

    def choose(self, count: int) -> Tensor:
        return torch.searchsorted(self.edges, torch.rand(count, dtype=torch.float64, device=self.edges.device))


class Sampler:
    def __init__(self, corpus: Corpus, device: torch.device) -> None:
        self.window = corpus.spec.window
        # The front end synchronises each window of a modulation separately, so a cut must not straddle two.
        self.aligned = corpus.spec.task == "modulation"
        samples = torch.view_as_real(torch.from_numpy(corpus.windows.reshape(-1)))
        too_large = device.type == "cuda" and samples.nbytes > RESIDENT_SHARE * torch.cuda.mem_get_info(device)[0]
        self.samples = samples if too_large else samples.to(device)
        self.device = device
        unlabelled = corpus.unlabelled if len(corpus.unlabelled) else corpus.labelled
        self.labelled = Pool(corpus.labelled, self.window, self.samples.device)
        self.unlabelled = Pool(unlabelled, self.window, self.samples.device)
        self.single_windows = bool(np.mean(unlabelled["count"] == 1) > 0.9)

    def draw(self, labelled: int, unlabelled: int, disjoint: bool) -> Batch:
        """With `disjoint`, the views are different stretches: halves, where one window is all there is."""
        size = self.window // 2 if disjoint and self.single_windows else self.window
        pool, chosen = self.labelled, self.labelled.choose(labelled)
        windows = self._cut(pool.starts[chosen], pool.lengths[chosen], size)
        labels = pool.labels[chosen]
        pool, chosen = self.unlabelled, self.unlabelled.choose(unlabelled)
        starts, lengths = pool.starts[chosen], pool.lengths[chosen]
        if disjoint:
            half = (lengths // (2 * size)).clamp(min=1) * size
            early, late = starts, starts + lengths - half
            swap = torch.rand(unlabelled, device=starts.device) < 0.5
            first = self._cut(torch.where(swap, late, early), half, size)
            second = self._cut(torch.where(swap, early, late), half, size)
        else:
            first = second = self._cut(starts, lengths, size)
        return Batch(*(part.to(self.device, non_blocking=True) for part in (windows, labels, first, second)))

    def _cut(self, starts: Tensor, lengths: Tensor, size: int) -> Tensor:
        grid = size if self.aligned else 1
        places = (lengths - size) // grid + 1
        offsets = (torch.rand(len(starts), dtype=torch.float64, device=starts.device) * places).long() * grid
        return self.samples.unfold(0, size, 1).transpose(1, 2)[starts + offsets].contiguous()
