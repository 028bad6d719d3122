"""When, and from which samples, the noise floor is measured."""

import math
from collections import deque

import numpy as np

from sscsr.frontend.floor import Floor, survey
from sscsr.frontend.grid import ROW_FRAMES, Grid, is_usable
from sscsr.frontend.history import History

SURVEY_ROWS = 32
SURVEY_SECONDS = 0.25
PATIENCE = 3
"""Blocks for which a survey, which takes milliseconds, gives way to records that are going out."""


class Surveyor:
    def __init__(self, grid: Grid, sample_rate: float, history: History) -> None:
        self.floor: Floor | None = None
        self.warm_up = SURVEY_ROWS * grid.row
        """The samples that the first floor is made from."""
        self._history = history
        self._stride = math.ceil(max(self.warm_up, SURVEY_SECONDS * sample_rate) / SURVEY_ROWS)
        self._rows: deque[np.ndarray] = deque(maxlen=SURVEY_ROWS)
        self._overdue = 0

    def begin(self, grid: Grid, start: int, end: int) -> None:
        """Make the first floor. There is still none after this if no sample was usable."""
        with np.errstate(all="ignore"):
            frames = grid.frames(self._history.read(start, max(start, end - end % grid.bins)))
            if len(frames):
                whole = max(1, len(frames) // ROW_FRAMES) * ROW_FRAMES
                self._rows.extend(grid.rows(np.resize(frames, (whole, grid.bins))))
        self._survey(grid, end)

    def note(self, grid: Grid, position: int, rows: np.ndarray, busy: bool) -> None:
        """Take what is due from the block at `position`, and renew the floor once there is enough."""
        if position < self.warm_up:
            return
        end = position + grid.block
        self._rows.extend(rows[: end // self._stride - position // self._stride])
        self._overdue = self._overdue + 1 if len(self._rows) == SURVEY_ROWS else 0
        if self._overdue > (PATIENCE if busy else 0):
            self._survey(grid, end)

    def _survey(self, grid: Grid, end: int) -> None:
        if rows := list(filter(is_usable, self._rows)):
            self.floor = survey(grid, np.array(rows), self._history.excerpt(0, end, end, self.warm_up), self.floor)
        self._rows.clear()
