"""Threads for the steps that spend their time outside Python's lock."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")


class Workers:
    """Runs jobs in the order given. With one thread, that is the caller's own."""

    def __init__(self, threads: int = 1) -> None:
        self.threads = threads
        self._pool: ThreadPoolExecutor | None = None

    def submit(self, job: Callable[..., Result], *arguments: Any) -> "Future[Result]":
        if self.threads == 1:
            return self.run(job, *arguments)
        self._pool = self._pool or ThreadPoolExecutor(self.threads, "sscsr")
        return self._pool.submit(job, *arguments)

    @staticmethod
    def run(job: Callable[..., Result], *arguments: Any) -> "Future[Result]":
        """At once, in the caller's thread."""
        done: Future[Result] = Future()
        done.set_result(job(*arguments))
        return done

    def release(self) -> None:
        if self._pool:
            self._pool.shutdown()
            self._pool = None
