"""What the benchmarks and tests share."""

import os
import shutil
import statistics
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

DATA_VARIABLE = "SSCSR_DATA"
COMMAND = [sys.executable, "-m", "sscsr.cli"]


def real_captures() -> Path:
    if DATA_VARIABLE not in os.environ:
        raise SystemExit(f"set {DATA_VARIABLE} to the folder of real captures (see docs/benchmarks.md)")
    return Path(os.environ[DATA_VARIABLE]).resolve()


def samples_of(recording) -> np.ndarray:
    return np.concatenate([chunk for segment in recording.segments for chunk in segment.chunks()])


def split_captures(
    source: Path, into: Path, labelled: int, seed: int, tested: int = 3, in_order: bool = False
) -> tuple[Path, Path]:
    """Folders to train and to test on. The seed picks the labelled captures; the test captures never change.

    `in_order` tests on each class's last captures.
    """
    rng, fixed = np.random.default_rng(seed), np.random.default_rng(0)
    for folder in sorted(source.iterdir()):
        files = sorted(folder.iterdir())
        order = list(range(len(files))) if in_order else list(fixed.permutation(len(files)))
        roles = dict.fromkeys(order[-tested:], f"test/{folder.name}")
        for rank, index in enumerate(rng.permutation(order[:-tested])):
            roles[index] = f"train/{folder.name if rank < labelled else 'unlabeled'}"
        for index, role in roles.items():
            (into / role).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(files[index], into / role / f"{folder.name}-{files[index].name}")
    return into / "train", into / "test"


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*titles: str) -> None:
    print_row(*titles)
    print("|---" * len(titles) + "|")


def spread(shares: Sequence[float]) -> tuple[str, str, str]:
    """Median, worst and all, in percent."""
    each = ", ".join(f"{100 * share:.1f}" for share in shares)
    return f"{100 * statistics.median(shares):.1f}", f"{100 * min(shares):.1f}", each
