from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from sscsr.evaluation import Outcome
from sscsr.infer.decide import unit
from sscsr.plots import picture

MAX_POINTS = 4000
MAX_NUMBERED = 26


def _confusion(axes: Axes, confusion: dict[str, dict[str, int]]) -> None:
    said = [*confusion, *sorted({name for row in confusion.values() for name in row} - set(confusion))]
    counts = np.array([[row.get(name, 0) for name in said] for row in confusion.values()])
    shares = counts / counts.sum(1, keepdims=True)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    axes.set_xticks(range(len(said)), said, rotation=60, ha="right")
    axes.set_yticks(range(len(confusion)), list(confusion))
    axes.set(title="confusion (% of each row)", xlabel="said", ylabel="truth")
    if len(said) <= MAX_NUMBERED:
        for row, column in np.argwhere(shares >= 0.005):
            share = shares[row, column]
            axes.text(
                column,
                row,
                f"{100 * share:.0f}",
                ha="center",
                va="center",
                fontsize=8,
                color="w" if share > 0.5 else "k",
            )


def _embedding(axes: Axes, results: list[Outcome]) -> None:
    placed = [result for result in results if result.embedding is not None]
    placed = placed[:: len(placed) // MAX_POINTS + 1]
    axes.set(title="embedding (first two principal components)", xticks=[], yticks=[])
    if len(placed) < 2:
        return
    points = unit(np.array([result.embedding for result in placed]))
    points -= points.mean(0)
    flat = points @ np.linalg.svd(points, full_matrices=False)[2][:2].T
    truths = np.array([result.truth for result in placed])
    for number, name in enumerate(np.unique(truths)):
        axes.scatter(flat[truths == name, 0], flat[truths == name, 1], s=10, color=colormaps["tab20"](number % 20))
        axes.annotate(name, np.median(flat[truths == name], axis=0), fontsize=8)  # type: ignore[arg-type]


def draw_report(summary: dict[str, Any], results: list[Outcome], path: Path) -> None:
    with picture(path, 15, 11) as figure:
        figure.suptitle(f"{summary['accuracy']:.1%} of {summary['count']} examples right")
        (confusion, embedding), (by_class, by_snr) = figure.subplots(2, 2, height_ratios=[3, 2])
        _confusion(confusion, summary["confusion"])
        _embedding(embedding, results)
        by_class.barh(list(summary["by_class"]), list(summary["by_class"].values()))
        by_class.set(title="accuracy by class", xlim=(0, 1))
        by_class.invert_yaxis()
        by_snr.plot(list(map(float, summary["by_snr"])), list(summary["by_snr"].values()), "o-")
        by_snr.set(
            title="accuracy by SNR" if summary["by_snr"] else "the data states no SNR", xlabel="dB", ylim=(0, 1.02)
        )
        by_snr.grid()
