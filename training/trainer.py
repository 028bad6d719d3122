"""The one training loop that every method shares."""

import copy
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, distributed, nn

from sscsr.errors import SscsrError
from sscsr.training.batches import Batch, Sampler
from sscsr.training.corpus import Corpus
from sscsr.training.graphs import GraphedStep
from sscsr.training.methods import Learner, Phase, phases
from sscsr.training.networks import Network, build_network
from sscsr.training.settings import Settings

MIN_EPOCH_STEPS = 50
MAX_EPOCH_STEPS = 2000
"""An epoch is a pass over the windows, within these limits. It ends with a checkpoint."""
RISE_SHARE = 0.02
"""Of the steps, over which a cosine schedule first rises."""


def averaged_tensors(network: nn.Module) -> list[Tensor]:
    return [tensor for tensor in network.state_dict().values() if tensor.is_floating_point()]


class Trainer:
    def __init__(self, corpus: Corpus, settings: Settings, device: torch.device) -> None:
        self.settings = settings
        self.device = device
        self.rank = distributed.get_rank() if distributed.is_initialized() else 0
        self.sampler = Sampler(corpus, device)
        passing = math.ceil(corpus.transmissions["count"].sum() / settings.unlabelled_batch)
        self.epoch_steps = min(max(passing, MIN_EPOCH_STEPS), MAX_EPOCH_STEPS)
        self.steps = settings.steps or max(settings.least_steps, settings.epochs * self.epoch_steps)
        self.step = 0
        labels = len(np.unique(corpus.labelled["source"]))
        self.phases = phases(settings, self.steps, labels, has_unlabelled=len(corpus.unlabelled) > 0)

        torch.manual_seed(settings.seed)
        self.network = build_network(settings, corpus.spec, len(corpus.classes)).to(device)
        self.ema: Network = copy.deepcopy(self.network).eval().requires_grad_(False)
        self._live, self._averaged = averaged_tensors(self.network), averaged_tensors(self.ema)
        self.learner = Learner(self.network, settings, corpus.spec.task).to(device)
        self._forward: nn.Module = self.learner
        if distributed.is_initialized():
            self._forward = nn.parallel.DistributedDataParallel(self.learner, find_unused_parameters=True)
        self._cuda = device.type == "cuda"
        self._mixed = self._cuda and torch.cuda.is_bf16_supported(including_emulation=False)
        # Tensors, so that a captured graph sees their new values.
        self._rate = torch.tensor(settings.learning_rate, device=device)
        self._progress = torch.zeros((), device=device)
        self.optimiser = torch.optim.AdamW(
            self.learner.parameters(), self._rate, weight_decay=settings.weight_decay, fused=True, capturable=self._cuda
        )
        self._steppers: dict[Phase, Callable[[Batch], Tensor]] = {}

    def run_epoch(self, stepped: Callable[[], Any] = lambda: None) -> float:
        """Train to the end of the epoch, and return its mean loss."""
        # Seeding each epoch afresh is what lets a resumed run repeat an unbroken one.
        seeds = np.random.SeedSequence([self.settings.seed, self.step, self.rank])
        torch.manual_seed(int(seeds.generate_state(1)[0]))
        count = min(self.epoch_steps, self.steps - self.step)
        total = torch.zeros((), device=self.device)
        for _ in range(count):
            total += self.run_step()
            stepped()
        if self.settings.ema == "fed-back":
            torch._foreach_copy_(self._live, self._averaged)
        loss = total.item() / count
        if not math.isfinite(loss):
            raise SscsrError(f"the loss is {loss} at step {self.step}: lower learning_rate")
        return loss

    def run_step(self) -> Tensor:
        """One update. Nothing here waits for the device."""
        done = self.step / self.steps
        if self.settings.cosine:
            rise = min(1, (self.step + 1) / (RISE_SHARE * self.steps))
            self._rate.fill_(self.settings.learning_rate * rise * (1 + math.cos(math.pi * done)) / 2)
        for phase in self.phases:
            if done < phase.share:
                break
            done -= phase.share
        self._progress.fill_(done / phase.share)
        if phase not in self._steppers:
            update = partial(self._update, phase)
            self._steppers[phase] = GraphedStep(update) if self._cuda and self._forward is self.learner else update
        batch = self.sampler.draw(phase.labelled, phase.unlabelled, self.settings.disjoint_views)
        loss = self._steppers[phase](batch)
        # Early on the average is kept short, or a short run would end near its random start.
        decay = 0 if self.settings.ema == "off" else min(self.settings.ema_decay, self.step / (self.step + 10))
        torch._foreach_lerp_(self._averaged, self._live, 1 - decay)
        self.step += 1
        return loss

    def _update(self, phase: Phase, batch: Batch) -> Tensor:
        self.optimiser.zero_grad()
        with torch.autocast("cuda", torch.bfloat16, enabled=self._mixed, cache_enabled=False):
            loss = self._forward(phase.loss, batch, self._progress)
        loss.backward()
        self.optimiser.step()
        return loss.detach()

    def start_from(self, weights: dict[str, Tensor], known: tuple[str, ...], classes: tuple[str, ...]) -> None:
        """Take another run's weights. Of its last layer, only the classes that both runs have."""
        weights = dict(weights)
        for name, fresh in self.network.classify.state_dict(prefix="classify.").items():
            for row, label in enumerate(classes):
                if label in known:
                    fresh[row] = weights[name][known.index(label)]
            weights[name] = fresh
        self.network.load_state_dict(weights)
        self.ema.load_state_dict(weights)

    def state(self) -> dict[str, Any]:
        return {
            "step": self.step,
            "learner": self.learner.state_dict(),
            "ema": self.ema.state_dict(),
            "optimiser": self.optimiser.state_dict()["state"],
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.step = state["step"]
        self.learner.load_state_dict(state["learner"])
        self.ema.load_state_dict(state["ema"])
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": state["optimiser"]})
        self.optimiser.param_groups[0]["lr"] = self._rate  # loading replaces it with a copy
