"""Shares the naming of boxes between this process and a second one, and hands the findings back in order."""

import logging
from collections import deque
from dataclasses import dataclass

from sscsr.extract.channeliser import Channeliser
from sscsr.history import KEPT, History
from sscsr.infer.model import Model
from sscsr.stages import Finding, second_core
from sscsr.stages.naming import Job, name_boxes
from sscsr.stages.second_core import SecondCore

log = logging.getLogger(__name__)

MOST_SENT = 6
"""Jobs. The rest stay here, for whichever process is free first."""


@dataclass
class Task:
    job: Job
    model: Model
    findings: list[Finding] | None = None


class Namer:
    """It outlives a stream's gaps and retunes, because a process takes a third of a second to start."""

    def __init__(self) -> None:
        self._second: SecondCore | None = None
        self._may_start = second_core.AVAILABLE
        self._unsent: deque[Task] = deque()
        self._sent: deque[Task] = deque()
        self._use(History())

    def _use(self, history: History) -> None:
        self.history, self._channeliser = history, Channeliser(history)

    def restart(self) -> None:
        """For a stream that begins at position 0."""
        self._unsent.clear()
        while self._sent:
            self.work()
        self._use(self._second.adopt(History()) if self._second else History())

    def start_second_core(self) -> None:
        if self._may_start and not self._second:
            try:
                self._second = SecondCore()
            except OSError as error:  # as under a limit on processes
                log.warning("a second process could not start, so one core does all the work: %s", error)
                self._may_start = False
                return
            self._use(self._second.adopt(self.history))

    def release(self) -> None:
        """End the second process. Its jobs come back."""
        if self._second:
            self._second.close()
            self._second = None
            self._unsent.extendleft(reversed(self._sent))
            self._sent.clear()

    def add(self, task: Task) -> None:
        self._unsent.append(task)
        self.exchange()

    def exchange(self, wait: bool = False) -> None:
        """Collect the second process's answers, and keep it busy. Without one, do all the jobs."""
        try:
            if self._second and self._second.is_ready():
                while self._sent and (wait or self._second.has_answer()):
                    self._sent[0].findings, wait = self._second.answer(), False
                    self._sent.popleft()
                while self._unsent and len(self._sent) < MOST_SENT:
                    self._second.send(self._unsent[0].job, self._unsent[0].model)
                    self._sent.append(self._unsent.popleft())
                return
        except (OSError, EOFError):
            log.warning("the second process has ended, so one core does all the work from here on")
            self._may_start = False
            self.release()
        while self._unsent:
            self._do(self._unsent.popleft())

    def work(self) -> None:
        """Bring the oldest task nearer to its end."""
        if self._unsent:
            self._do(self._unsent.popleft())
            self.exchange()
        else:
            self.exchange(wait=True)

    def forget(self, now: int) -> None:
        """No box that is still to be named was found before this position."""
        self.history.forget(self._channeliser.forget(now - KEPT))

    def _do(self, task: Task) -> None:
        task.findings = name_boxes(task.job, task.model, self._channeliser)
