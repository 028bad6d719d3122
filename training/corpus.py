"""All the training windows in one file on disk, so that data larger than memory streams."""

import hashlib
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sscsr.datasets.examples import Examples
from sscsr.errors import SscsrError
from sscsr.io.recordings import blaming
from sscsr.spec import InputSpec, check_classes

UNLABELLED = -1
VALIDATION_SHARE = 0.15
MIN_GROUPS_TO_VALIDATE = 5
"""A class with fewer labelled files needs every one of them for training."""

TRANSMISSION = np.dtype([("first", "i8"), ("count", "i8"), ("label", "i8"), ("group", "i8"), ("source", "i8")])
"""`count` rows of the windows, from row `first`. Those that got one label together share a `source`."""


@dataclass(frozen=True)
class Corpus:
    spec: InputSpec
    classes: tuple[str, ...]
    windows: np.ndarray
    """complex64 `[rows, window]`, mapped from disk."""
    transmissions: np.ndarray
    digest: str
    """Of the samples and labels, so that a resumed run can tell that its data has changed."""

    @property
    def labelled(self) -> np.ndarray:
        return self.transmissions[self.transmissions["label"] != UNLABELLED]

    @property
    def unlabelled(self) -> np.ndarray:
        return self.transmissions[self.transmissions["label"] == UNLABELLED]

    def with_few_labels(self, labelled: int, unlabelled: int, seed: int) -> "Corpus":
        """The paper's "M + N": `labelled` a class keep their labels, `unlabelled` more (0: all) lose them."""
        rng = np.random.default_rng(seed)
        kept = [self.unlabelled]
        for label in range(len(self.classes)):
            members = rng.permutation(self.transmissions[self.transmissions["label"] == label])
            members["label"][labelled:] = UNLABELLED
            kept.append(members[: labelled + unlabelled] if unlabelled else members)
        return replace(self, transmissions=np.concatenate(kept))

    def split_validation(self, seed: int) -> tuple["Corpus", np.ndarray]:
        """Hold out whole files of the classes that can spare them."""
        rng = np.random.default_rng(seed)
        held = np.zeros(len(self.transmissions), bool)
        for label in range(len(self.classes)):
            groups = np.unique(self.transmissions["group"][self.transmissions["label"] == label])
            if len(groups) >= MIN_GROUPS_TO_VALIDATE:
                chosen = rng.choice(groups, round(len(groups) * VALIDATION_SHARE), replace=False)
                trial = held | np.isin(self.transmissions["group"], chosen)
                # An annotated recording holds several classes, and may be the only source of one.
                if len(np.setdiff1d(self.transmissions["label"][~trial], [UNLABELLED])) == len(self.classes):
                    held = trial
        validation = self.transmissions[held & (self.transmissions["label"] != UNLABELLED)]
        return replace(self, transmissions=self.transmissions[~held]), validation


def gather(spec: InputSpec, batches: Iterable[Examples], scratch: Path | None = None) -> Corpus:
    """Spool the windows to a nameless file in the folder `scratch`."""
    groups: dict[str, int] = {}
    tables, labels = [], []
    rows = 0
    digest = hashlib.sha256()
    with tempfile.TemporaryFile(dir=scratch) as spool:
        for examples in batches:
            data = np.ascontiguousarray(examples.windows, np.complex64).data
            with blaming(Path(scratch or tempfile.gettempdir())):
                spool.write(data)
                spool.flush()
            digest.update(data)
            digest.update(repr(examples.label).encode())
            table = np.zeros(len(examples.counts), TRANSMISSION)
            table["count"] = examples.counts
            table["first"] = rows + np.cumsum(examples.counts) - examples.counts
            table["group"] = groups.setdefault(examples.group, len(groups))
            table["source"] = rows if examples.one_capture else table["first"]
            tables.append(table)
            labels.append(examples.label)
            rows += len(examples.windows)
        if not rows:
            raise SscsrError("the data holds no signal to train on")
        windows = np.memmap(spool, np.complex64, "r+", shape=(rows, spec.window))
    classes = tuple(sorted({label for label in labels if label is not None}))
    check_classes(classes)
    numbers = {name: number for number, name in enumerate(classes)}
    for table, label in zip(tables, labels, strict=True):
        table["label"] = UNLABELLED if label is None else numbers[label]
    return Corpus(spec, classes, windows, np.concatenate(tables), digest.hexdigest())
