"""A task is a piece of text: a purpose or an object's name."""

import unicodedata
from dataclasses import dataclass

from .errors import UsageError

MAX_TASK_LENGTH = 500


def task_name(text: str) -> str:
    """The one spelling of a task: letter case and stray spaces make no new one."""
    name = " ".join(unicodedata.normalize("NFC", text).lower().split())
    if not name:
        raise UsageError("A task needs some text, such as 'open a parcel'.")
    if len(name) > MAX_TASK_LENGTH:
        raise UsageError(f"A task has at most {MAX_TASK_LENGTH} characters, and this one has {len(name)}.")
    return name


@dataclass(frozen=True)
class TaskEntry:
    """What is known of a task, in the words that it was asked in.

    `objects` serve the task, best first, each with a weight in 0..1. `attributes` say how such objects look.
    `source` is `user`, `bank` or `llm:MODEL`. A task that nothing knows has no objects.
    """

    task: str
    objects: tuple[str, ...]
    weights: tuple[float, ...]
    attributes: tuple[str, ...]
    source: str
