"""Checks and times training on a GPU: the trainer against a plain eager loop with a DataLoader.

Needs only the extra "train". `--device cpu` runs the same code without a GPU.
"""

import argparse
import time

import numpy as np
import torch
from common import print_header, print_row
from torch.utils.data import DataLoader, RandomSampler, TensorDataset

from sscsr.datasets import Examples
from sscsr.simulate.fingerprints import SCENARIOS, transmit
from sscsr.spec import InputSpec
from sscsr.training.batches import Batch
from sscsr.training.corpus import gather
from sscsr.training.devices import choose_device
from sscsr.training.methods import swapped_prediction
from sscsr.training.settings import settings_for
from sscsr.training.trainer import Trainer, averaged_tensors

SCENARIO = SCENARIOS["separable"]


def windows(count, seed):
    return [
        transmit(unit, SCENARIO, count, 1024, np.random.default_rng([seed, n]))
        for n, unit in enumerate(SCENARIO.transmitters)
    ]


def real(samples):
    return torch.view_as_real(torch.from_numpy(np.array(samples)))


def fast_loop(trainer, corpus):
    while trainer.step < trainer.steps:
        trainer.run_epoch()


def plain_loop(trainer, corpus):
    """The same network, loss and average, in float32, with batches from the host and the loss read each step."""
    settings = trainer.settings

    def loader(part, batch):
        data = TensorDataset(real(corpus.windows[part["first"]]), torch.tensor(part["label"].copy()))
        return DataLoader(data, batch, sampler=RandomSampler(data, True, batch * trainer.steps))

    optimiser = torch.optim.Adam(trainer.learner.parameters(), settings.learning_rate)
    live, averaged = averaged_tensors(trainer.network), averaged_tensors(trainer.ema)
    loaders = (loader(corpus.labelled, settings.labelled_batch), loader(corpus.unlabelled, settings.unlabelled_batch))
    for step, ((labelled, labels), (unlabelled, _)) in enumerate(zip(*loaders, strict=True), 1):
        batch = Batch(*(part.to(trainer.device) for part in (labelled, labels, unlabelled, unlabelled)))
        loss = swapped_prediction(trainer.learner, batch, torch.ones(()))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        assert np.isfinite(loss.item())
        for mean, value in zip(averaged, live, strict=True):
            mean.lerp_(value, 1 - settings.ema_decay)
            if step % trainer.epoch_steps == 0:
                value.copy_(mean)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--steps", type=int, default=3000)
    options = parser.parse_args()
    device = choose_device(options.device)
    examples = [Examples.ready_cut(some, str(n), str(n)) for n, some in enumerate(windows(2000, 0))]
    corpus = gather(InputSpec("fingerprint", 1024), examples).with_few_labels(50, 0, 0)
    test = real(np.concatenate(windows(100, 1))).to(device)
    print_header("network", "loop", "steps a second", "accuracy %")
    for network in ("compact", "paper"):
        for loop in (plain_loop, fast_loop):
            trainer = Trainer(
                corpus, settings_for("fingerprint", method="paper", network=network, steps=options.steps), device
            )
            began = time.perf_counter()
            loop(trainer, corpus)
            rate = trainer.steps / (time.perf_counter() - began)
            right = trainer.ema(test)[0].argmax(1).cpu() == torch.arange(len(test)) // 100
            print_row(network, loop.__name__, f"{rate:.1f}", f"{100 * right.float().mean():.1f}")
            if device.type == "cuda" and loop is fast_loop:
                trainer.step -= 10
                torch.cuda.set_sync_debug_mode("error")  # raises if a step waits for the GPU
                trainer.run_step()
                torch.cuda.set_sync_debug_mode("default")
