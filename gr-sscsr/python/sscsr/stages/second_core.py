"""A second process that names boxes while the first goes on detecting.

A thread would gain nothing: both jobs are many short NumPy calls, which only take turns at Python's lock.
The samples are shared in memory, so only boxes and findings cross the pipe.
"""

import contextlib
import mmap
import os
import subprocess
import sys
import weakref
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

import numpy as np

from sscsr.extract.channeliser import Channeliser
from sscsr.history import KEPT, PAGE, History
from sscsr.infer.model import Model
from sscsr.stages import Finding
from sscsr.stages.naming import Job, name_boxes

LONGEST_LAG = 1 << 21
"""Samples by which naming may fall behind detection."""
RING_PAGES = (KEPT + LONGEST_LAG) // PAGE + 4
AVAILABLE = hasattr(os, "memfd_create")


class _SharedHistory(History):
    def __init__(self, descriptor: int) -> None:
        super().__init__()
        self._ring = np.frombuffer(mmap.mmap(descriptor, 0), np.complex64).reshape(-1, PAGE)

    def _page(self, number: int) -> np.ndarray:
        return self._ring[number % len(self._ring)]


def _end(process: subprocess.Popen, pipe: Connection) -> None:
    pipe.close()
    process.kill()
    process.wait()


class SecondCore:
    """Its methods raise OSError or EOFError if the process has died."""

    def __init__(self) -> None:
        memory = os.memfd_create("sscsr samples")
        self._pipe, theirs = Pipe()
        with theirs, os.fdopen(memory) as file:
            os.ftruncate(memory, RING_PAGES * PAGE * np.dtype(np.complex64).itemsize)
            self.history = _SharedHistory(memory)
            descriptors = theirs.fileno(), file.fileno()
            process = subprocess.Popen(
                [sys.executable, "-m", __name__, *map(str, descriptors)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=descriptors,
                cwd=Path(__file__).parent,  # so that no file of the user's is taken for a module
                env=os.environ
                | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)), "OPENBLAS_NUM_THREADS": "1"},
                start_new_session=True,  # Ctrl-C is for the parent. This process ends when the pipe closes.
            )
        self.close = weakref.finalize(self, _end, process, self._pipe)
        self._ready = self._restarted = False
        self._model: Model | None = None

    def adopt(self, history: History) -> History:
        """The shared history, holding the same samples."""
        self.history.oldest = self.history.end = history.oldest
        self.history.append(history.oldest, history.read(history.oldest, history.end))
        self._restarted = True
        return self.history

    def is_ready(self) -> bool:
        self._ready = self._ready or (self._pipe.poll() and self._pipe.recv())
        return self._ready

    def send(self, job: Job, model: Model) -> None:
        contents = None if model is self._model else model.contents
        self._pipe.send((job, contents, self._restarted, self.history.oldest, self.history.end))
        self._model, self._restarted = model, False

    def has_answer(self) -> bool:
        return self._pipe.poll()

    def answer(self) -> list[Finding]:
        """To the oldest job that has none yet."""
        return self._pipe.recv()


def _serve(pipe: Connection, history: History) -> None:
    pipe.send(True)
    while True:
        job, contents, restarted, history.oldest, history.end = pipe.recv()
        if contents:
            model = Model.from_contents(contents)
        if restarted:
            channeliser = Channeliser(history)
        channeliser.forget(job.boxes[0].now - KEPT)
        pipe.send(name_boxes(job, model, channeliser))


if __name__ == "__main__":
    with contextlib.suppress(EOFError, ConnectionError):
        _serve(Connection(int(sys.argv[1])), _SharedHistory(int(sys.argv[2])))
