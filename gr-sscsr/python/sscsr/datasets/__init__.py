"""Reads DATA, as `sscsr train` and `sscsr evaluate` take it, into windows."""

import pickle
from pathlib import Path

from sscsr.datasets.examples import Dataset, Examples, Request
from sscsr.datasets.folder import read_folder
from sscsr.datasets.published import read_pickle, read_radioml_2018
from sscsr.datasets.tally import Tally
from sscsr.errors import SscsrError
from sscsr.io.recordings import NONSENSE, blaming

__all__ = ["Dataset", "Examples", "Request", "Tally", "open_dataset"]

READERS = dict.fromkeys([".hdf5", ".h5"], read_radioml_2018) | dict.fromkeys([".pkl", ".pickle", ".dat"], read_pickle)


def open_dataset(path: Path, request: Request, tally: Tally | None = None) -> Dataset:
    """`tally` is filled in as a folder's examples are read."""
    if path.is_dir():
        return read_folder(path, request, tally or Tally())
    with blaming(path, (*NONSENSE, pickle.UnpicklingError)):
        path.stat()
        if path.suffix.lower() not in READERS:
            raise SscsrError("DATA is a folder with a subfolder for each class, or a RadioML or WiSig file")
        return READERS[path.suffix.lower()](path, request)
