"""RadioML 2018.01A, RadioML 2016.10a and WiSig. A fixed fifth of each is kept for `sscsr evaluate`."""

import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from sscsr.datasets.examples import Dataset, Examples, Request, ready_cut_spec
from sscsr.errors import SscsrError
from sscsr.io.recordings.recording import to_complex
from sscsr.spec import class_name

RADIOML_2018_CLASSES = (
    "OOK 4ASK 8ASK BPSK QPSK 8PSK 16PSK 32PSK 16APSK 32APSK 64APSK 128APSK 16QAM 32QAM 64QAM 128QAM 256QAM "
    "AM-SSB-WC AM-SSB-SC AM-DSB-WC AM-DSB-SC FM GMSK OQPSK"
).split()
"""The paper's order. The classes.txt that ships with the set is wrong."""
TEST_SHARE = 0.2
GROUP_ROWS = 256
"""Rows are independent, so runs of this many stand in for files when validation data is set aside."""
NUMPY_NAMES = {"_reconstruct", "ndarray", "dtype", "scalar", "_frombuffer"}


def _share(count: int, testing: bool) -> range:
    boundary = count - round(count * TEST_SHARE)
    return range(boundary, count) if testing else range(boundary)


def _batches(frames: Any, rows: range, label: str, group: str, snr_db: float = np.nan) -> Iterator[Examples]:
    """`frames` is `[n, window, 2]`, in memory or on disk."""
    for start in rows[::GROUP_ROWS]:
        values = np.asarray(frames[start : min(start + GROUP_ROWS, rows.stop)], np.float32)
        yield Examples.ready_cut(
            to_complex(values).reshape(len(values), -1), class_name(label), f"{group}:{start}", snr_db
        )


def read_radioml_2018(path: Path, request: Request) -> Dataset:
    import h5py

    with h5py.File(path) as file:
        if not {"X", "Y", "Z"} <= set(file) or file["X"].ndim != 3 or file["Y"].shape[1:] != (24,):
            raise SscsrError("it is not in RadioML 2018's layout: X [n, window, 2], Y [n, 24] and Z")
        spec = ready_cut_spec(request, file["X"].shape[1], "modulation")
        snrs = file["Z"][:].ravel()
        labels = np.concatenate([file["Y"][at : at + 65536].argmax(1) for at in range(0, len(snrs), 65536)])
    edges = [0, *(np.flatnonzero((np.diff(labels) != 0) | (np.diff(snrs) != 0)) + 1), len(snrs)]

    def examples() -> Iterator[Examples]:
        with h5py.File(path) as file:
            for start, stop in zip(edges, edges[1:], strict=False):
                if request.snr_db[0] <= snrs[start] <= request.snr_db[1]:
                    share = _share(stop - start, request.testing)
                    rows = range(start + share.start, start + share.stop)
                    yield from _batches(
                        file["X"], rows, RADIOML_2018_CLASSES[labels[start]], path.name, float(snrs[start])
                    )

    return Dataset(spec, examples)


class ArraysOnly(pickle.Unpickler):
    """Builds containers and NumPy arrays, and refuses to call anything else."""

    def find_class(self, module: str, name: str) -> Any:
        package, _, inner = module.partition(".")
        if package == "numpy" and name in NUMPY_NAMES and inner.lstrip("_") in ("", "core.multiarray", "core.numeric"):
            core = "numpy._core" if int(np.__version__[0]) >= 2 else "numpy.core"
            return super().find_class(f"{core}.{inner.partition('.')[2]}" if inner else "numpy", name)
        if (module, name) == ("_codecs", "encode"):  # how protocol 2 writes bytes
            return lambda text, _: text.encode("latin1")
        if name == "bytes" and module in ("builtins", "__builtin__"):
            return lambda: b""
        raise SscsrError(f"it would run {module}.{name} on loading; a data set may hold only arrays")


def read_pickle(path: Path, request: Request) -> Dataset:
    with path.open("rb") as file:
        contents = ArraysOnly(file, encoding="latin1").load()
    if not isinstance(contents, dict):
        raise SscsrError(f"it holds a {type(contents).__name__}, not the dict of RadioML 2016 or WiSig")
    if "tx_list" in contents:
        if "data" not in contents:
            raise SscsrError("it has WiSig's tx_list, but no data")
        if 0 not in contents.get("equalized_list", ()):
            raise SscsrError("its equalized_list has no 0, which marks the raw signals")
        raw = contents["equalized_list"].index(0)
        parts = [
            (str(name), np.nan, f"{name}/{receiver}/{day}", np.asarray(versions[raw]))
            for name, receivers in zip(contents["tx_list"], contents["data"], strict=True)
            for receiver, days in enumerate(receivers)
            for day, versions in enumerate(days)
            if len(versions[raw])
        ]
        task = "fingerprint"
    else:
        for key, frames in contents.items():
            if not (isinstance(key, tuple) and len(key) == 2 and np.shape(frames)[1:-1] == (2,)):
                raise SscsrError(f"its entry {key!r} is not RadioML 2016's (class, SNR) with an array [n, 2, window]")
        parts = [
            (
                name.decode() if isinstance(name, bytes) else name,
                float(snr),
                f"{name!r}/{snr}",
                frames.transpose(0, 2, 1),
            )
            for (name, snr), frames in sorted(contents.items())
            if request.snr_db[0] <= snr <= request.snr_db[1]
        ]
        task = "modulation"
    if not parts:
        raise SscsrError("it holds no examples in that range of SNR")

    def examples() -> Iterator[Examples]:
        for label, snr_db, group, frames in parts:
            yield from _batches(frames, _share(len(frames), request.testing), label, group, snr_db)

    return Dataset(ready_cut_spec(request, parts[0][3].shape[1], task), examples)
