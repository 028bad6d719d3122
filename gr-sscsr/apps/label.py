import argparse
import logging
import sys
import tempfile
from pathlib import Path

import numpy as np

from sscsr.cli import options as shared
from sscsr.datasets import Request
from sscsr.errors import SscsrError
from sscsr.io.table import hertz_text, printable
from sscsr.labelling import answers
from sscsr.labelling.questions import Questions, Transmission, transmissions

log = logging.getLogger(__name__)

BLOCKS = " ▁▂▃▄▅▆▇█"
TRACE_COLUMNS = 78
TRACE_SAMPLES = 8192


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA", help="a folder of recordings")
    parser.add_argument("--model", default="", help="ask about what this model is least sure of")
    parser.add_argument("--count", type=shared.positive, help="stop after this many names")
    parser.add_argument(
        "--picture", type=Path, metavar="FILE", help="where each question is drawn (default: a temporary file)"
    )
    shared.add_model_options(parser)
    shared.add_recording_options(parser)


def _show(item: Transmission, stands_for: int, picture: Path) -> None:
    from sscsr.plots.spectrogram import draw_question

    record = item.record
    start, end = (item.recording.seconds_at(record["start"] + length) for length in (0, record["length"]))
    envelope = draw_question(item.recording, record, picture)[:TRACE_SAMPLES]
    levels = np.array([part.mean() for part in np.array_split(envelope, min(TRACE_COLUMNS, len(envelope)))])
    guess = f"; the model guesses {next(iter(item.verdict.scores))}" if item.verdict else ""
    print(f"\n{printable(item.recording.path)}")
    print(
        f"at {start:.3f} s, {1000 * (end - start):.0f} ms long,",
        hertz_text(record["frequency"]),
        end="",
    )
    print(f"; typical of {stands_for}{guess}")
    print("".join(BLOCKS[round(8 * level / (levels.max() + 1e-30))] for level in levels))
    log.info("read as %s", item.recording.reading)


def _ask(items: list[Transmission], picture: Path, count: int | None) -> int:
    questions = Questions(items)
    history: list[answers.Saved | None] = []
    log.info("each question is also drawn in %s; keep it open in an image viewer", picture)
    while sum(map(bool, history)) != count and (question := questions.next()):
        _show(items[question[0]], question[1], picture)
        print("name (or skip, undo, quit)> ", end="", flush=True)
        line = sys.stdin.readline()
        command = answers.command_of(line.strip()) if line else "quit"
        if command == "quit":
            break
        try:
            if command == "help":
                log.info("type a class's name; or skip (s, or nothing), undo (u) or quit (q)")
            elif command != "undo":
                history.append(None if command else answers.save(items[question[0]], line.strip()))
                questions.covered.append(question[0])
            elif history:
                if saved := history[-1]:
                    answers.undo(saved)
                history.pop()
                questions.covered.pop()
        except SscsrError as error:
            log.error("not saved: %s", error)
    return sum(map(bool, history))


def run(options: argparse.Namespace) -> None:
    model = shared.load_model(options) if options.model else None
    items = transmissions(options.data, Request(hints=shared.hints(options)), model)
    if not items:
        raise SscsrError(f"{options.data}: no signal was found in it")
    with tempfile.TemporaryDirectory(prefix="sscsr-") as scratch:
        named = _ask(items, options.picture or Path(scratch) / "question.png", options.count)
    print()
    log.info("saved %d names; next: sscsr train %s -o run", named, options.data)
