"""Slabs of simulated scenes, with what the detector should say of each."""

import multiprocessing
import signal
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from sscsr.detect.features import Memory, describe
from sscsr.detect.network import CORE, MAP_STEP
from sscsr.detect.spectrogram import Grid, spectrograms
from sscsr.simulate.scenes import Scene, Truth, make_scene
from sscsr.simulate.services import KEYED

GRIDS = {
    Grid(256, 8): (0.05, 2),
    Grid(512, 16): (0.12, 6),
    Grid(1024, 8): (0.08, 4),
    Grid(1024, 16): (0.27, 6),
    Grid(2048, 8): (0.12, 6),
    Grid(4096, 8): (0.14, 5),
    Grid(8192, 8): (0.22, 4),
}
"""Each with its share of the scenes, and their length in slabs."""
SCENES_A_TASK = 50


class Examples(NamedTuple):
    """float16, each `[slabs, channels, positions]`."""

    fine: np.ndarray
    coarse: np.ndarray
    mask: np.ndarray
    """For each fine bin: whether it is in a signal's core, and the weight of its loss."""
    maps: np.ndarray
    """For each `MAP_STEP` bins: the noise's level, the logarithm of a signal's width, its keying, and their weight."""


def _visible(truth: Truth, grid: Grid, others: np.ndarray) -> np.ndarray:
    """`[slabs]`: whether the signal stands out of `others`, the density of the noise and its neighbours' skirts."""
    cells = (truth.high - truth.low) * grid.slab
    energy = truth.energy / others
    on = np.minimum(cells, truth.energy / 10 ** (truth.emission.snr_db / 10))
    # The coarse spectrogram shows a wide burst against the noise of its own time alone.
    seen_against = np.maximum(on, cells / 16) if cells > 32 * grid.frames else cells
    splinter = (on < 12) & (on < cells / 6)
    return (energy > 2.5 * np.sqrt(seen_against) + 4) & ~splinter & (energy > 0.4 * on)


def _targets(scene: Scene, grid: Grid, reference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    slabs = len(reference)
    mask, maps = np.zeros((slabs, 2, grid.bins)), np.zeros((slabs, 4, grid.bins // MAP_STEP))
    mask[:, 1] = 1
    maps[:, 0] = np.log(scene.noise).reshape(slabs, -1, MAP_STEP).mean(2) - reference[:, None]
    total = sum((np.outer(each.energy, each.spectrum) for each in scene.truths), np.zeros((slabs, grid.bins)))
    for truth in sorted(scene.truths, key=lambda truth: truth.low - truth.high):
        low, high = grid.edge(truth.low), grid.edge(truth.high)
        width, middle = high - low, (low + high) / 2
        band = slice(min(int(low), grid.bins - 1), int(high) + 1)
        skirts = (total[:, band].mean(1) - truth.energy * truth.spectrum[band].mean()) / grid.frames
        visible = _visible(truth, grid, 1 + skirts)
        around = np.arange(max(0, int(low - width / 3 - 2)), min(grid.bins, int(high + width / 3 + 3)))
        core = np.clip(max(CORE * width, 2) / 2 - np.abs(around + 0.5 - middle) + 0.5, 0, 1)
        shown = np.ix_(visible, around)
        mask[:, 0][shown] = np.maximum(mask[:, 0][shown], core)
        # A narrow signal has few bins, but is worth as much as a wide one.
        mask[:, 1][shown] = np.maximum(mask[:, 1][shown], np.clip(12 / width**0.5, 1, 8))
        doubtful = np.ix_(~visible & (truth.energy > 1), around)
        mask[:, 1][doubtful] *= mask[:, 0][doubtful] > 0
        steps = np.unique(around[core > 0] // MAP_STEP)
        for channel, value in enumerate([np.log(width), truth.emission.kind in KEYED, max(1, len(steps)) ** -0.5], 1):
            maps[:, channel][np.ix_(visible, steps)] = value
    return mask, maps


def scene_examples(scene: Scene, grid: Grid) -> Examples:
    slabs = scene.samples.reshape(-1, grid.slab)
    features = describe(slabs, spectrograms(slabs, grid))
    Memory().recall(features, np.ones(len(slabs), bool))
    parts = features.fine, features.coarse, *_targets(scene, grid, features.reference)
    usable = features.reference > -30  # a coarse converter can round a whole slab to zero
    return Examples(*(part[usable].astype(np.float16) for part in parts))


def _joined(parts: list[Examples]) -> Examples:
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def _task(seed: tuple[int, int]) -> Examples:
    rng = np.random.default_rng(seed)
    grid = list(GRIDS)[rng.choice(len(GRIDS), p=[share for share, _ in GRIDS.values()])]
    return _joined([scene_examples(make_scene(rng, grid, GRIDS[grid][1]), grid) for _ in range(SCENES_A_TASK)])


def simulate_examples(scenes: int, seed: int, jobs: int) -> list[Examples]:
    """One set for each number of bins. They depend on the seed alone, not on `jobs`."""
    seeds = [(seed, task) for task in range(-(-scenes // SCENES_A_TASK))]
    by_size = defaultdict(list)
    with multiprocessing.get_context("spawn").Pool(jobs, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        for examples in tqdm(pool.imap(_task, seeds), "simulating", len(seeds), disable=None):
            by_size[examples.fine.shape[-1]].append(examples)
    return [_joined(by_size.pop(size)) for size in sorted(by_size)]
