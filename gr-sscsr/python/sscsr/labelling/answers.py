"""Answers are saved at once, as SigMF annotations beside the recording, whose samples stay untouched."""

from typing import NamedTuple

from sscsr.io.annotate import annotation, annotations_of
from sscsr.labelling.questions import Transmission
from sscsr.spec import UNKNOWN, check_name, class_name, means_unlabelled

GENERATOR = "gr-sscsr label"
COMMANDS = {
    word: command
    for command, words in {"skip": "skip s", "undo": "undo u", "quit": "quit q exit", "help": "help h"}.items()
    for word in words.split()
}


class Saved(NamedTuple):
    item: Transmission
    note: dict
    made_file: bool


def command_of(answer: str) -> str | None:
    """One of skip, undo, quit and help, in any case and with any marks around it, such as `:q`. None for a name."""
    word = answer.casefold().strip(" :/.!?'\"()")
    if not answer or means_unlabelled(word):
        return "skip"
    return COMMANDS.get(word) if word else "help"


def save(item: Transmission, answer: str) -> Saved:
    name = UNKNOWN if answer.casefold() == UNKNOWN else class_name(answer)
    check_name(name, "a class name")
    with annotations_of(item.recording) as stored:
        note = annotation(item.record | {"label": name}, stored.origin) | {"core:generator": GENERATOR}
        stored.notes.append(note)
        stored.save()
    return Saved(item, note, stored.is_new)


def undo(saved: Saved) -> None:
    with annotations_of(saved.item.recording) as stored:
        if saved.note in stored.notes:
            stored.notes.remove(saved.note)  # only one, as another run may have given the same answer
        if saved.made_file and not stored.notes:
            stored.path.unlink(missing_ok=True)
        else:
            stored.save()
