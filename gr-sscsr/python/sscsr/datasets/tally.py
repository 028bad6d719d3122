"""What became of the files of a data folder, to be told once and not for each."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

MOST_SHOWN = 5


def _some(items: list[str]) -> str:
    more = len(items) - MOST_SHOWN
    return ", ".join(items[:MOST_SHOWN]) + (f" and {more} more" if more > 0 else "")


def _files(count: int) -> str:
    return f"{count} file{'' if count == 1 else 's'}"


@dataclass
class Tally:
    files: int = 0
    readings: Counter[str] = field(default_factory=Counter)
    """How many recordings were read with each type, rate and centre."""
    left_out: list[Path] = field(default_factory=list)
    """The files that could not be read, or not to their end."""
    silent: set[Path] = field(default_factory=set)
    """The files with a label for which no signal was found."""

    def reading_lines(self) -> list[str]:
        shown = self.readings.most_common(MOST_SHOWN)
        lines = [f"read {_files(count)} as {reading}" for reading, count in shown]
        if rest := self.readings.total() - sum(count for _, count in shown):
            lines.append(f"read {_files(rest)} in {len(self.readings) - len(shown)} other ways")
        return lines

    def fault_lines(self) -> list[str]:
        faults = ("no signal was found for a label in", sorted(self.silent)), ("left out", self.left_out)
        return [
            f"{fault} {len(paths)} of {_files(self.files)}: {_some([path.name for path in paths])}"
            for fault, paths in faults
            if paths
        ]
