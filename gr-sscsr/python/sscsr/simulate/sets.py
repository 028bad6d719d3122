"""Simulated data sets, written as class folders that `sscsr train` and `sscsr evaluate` read."""

import multiprocessing
import signal
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from sscsr.errors import SscsrError
from sscsr.io.files import atomic_write
from sscsr.simulate.fingerprints import SCENARIOS, transmit
from sscsr.simulate.modulations import MODULATIONS
from sscsr.simulate.reception import SOURCES, SPEC, found_windows, raw_windows
from sscsr.spec import UNKNOWN

SNRS_DB = {"modulations": (0, 4, 8, 12, 16, 20), "on-air": (5, 8, 10, 12, 14, 17, 20, 25, 30, 40)}
KINDS = (*SNRS_DB, *SCENARIOS)
FILE_EXAMPLES = 50
WINDOWS_KEPT = 4
RAW_SHARE = 0.15
"""Of the on-air set, which skips the front end as a stream does with detection off."""


class Shard(NamedTuple):
    kind: str
    label: str
    snr_db: int | None
    size: int
    seed: tuple[int, ...]
    path: Path


def _shards(kind: str, folder: Path, count: int, seed: int) -> Iterator[Shard]:
    if kind in SCENARIOS:
        labels = [f"unit-{number}" for number in range(len(SCENARIOS[kind].transmitters))]
    else:
        labels = list(SOURCES if kind == "on-air" else MODULATIONS)
    snrs = SNRS_DB.get(kind, (None,) * 10)
    files = min(count, len(snrs) * -(-count // (FILE_EXAMPLES * len(snrs))))
    for number, label in enumerate(labels):
        for file in range(files):
            snr = snrs[file % len(snrs)]
            path = folder / label / (f"{file:04}.npy" if snr is None else f"{file:04}_{snr}dB.npy")
            yield Shard(kind, label, snr, len(range(file, count, files)), (seed, number, file), path)


def _on_air(rng: np.random.Generator, label: str, snr_db: float, count: int) -> np.ndarray:
    transmissions = np.zeros((count, WINDOWS_KEPT, SPEC.window), np.complex64)
    for transmission in transmissions:
        raw = rng.random() < RAW_SHARE
        windows = raw_windows(rng, label, snr_db, WINDOWS_KEPT) if raw else None
        while windows is None:
            windows = found_windows(rng, label, min(snr_db, 14) if label == UNKNOWN else snr_db, WINDOWS_KEPT)
        transmission[: len(windows)] = windows
    return transmissions


def _write(shard: Shard) -> None:
    rng = np.random.default_rng(shard.seed)
    if shard.snr_db is None:
        scenario = SCENARIOS[shard.kind]
        windows = transmit(scenario.transmitters[shard.seed[1]], scenario, shard.size, SPEC.window, rng)
    elif shard.kind == "on-air":
        windows = _on_air(rng, shard.label, shard.snr_db, shard.size)
    else:
        windows = np.concatenate([raw_windows(rng, shard.label, shard.snr_db, 1) for _ in range(shard.size)])
    shard.path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(shard.path) as file:
        np.save(file, windows)


def write_set(kind: str, folder: Path, count: int, seed: int = 0, jobs: int = 1) -> None:
    """`count` examples a class. The files depend on the seed alone, not on `jobs`."""
    if folder.exists() and any(folder.iterdir()):
        raise SscsrError(f"{folder} is not empty")
    shards = list(_shards(kind, folder, count, seed))
    # Ctrl-C reaches the workers too, and each would print a traceback.
    with multiprocessing.get_context("spawn").Pool(jobs, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        for _ in tqdm(pool.imap_unordered(_write, shards), total=len(shards), unit="file", disable=None):
            pass
