"""Marks: someone said that one box is right or wrong for a task."""

from dataclasses import asdict, dataclass
from typing import Literal

import polars as pl

from .schemas import MARKS
from .tables import Store

MARKED = ("photo_id", "task", "image_id", "box_id")

Verdict = Literal["right", "wrong"]


@dataclass(frozen=True)
class Mark:
    dataset: str
    task: str
    photo_id: str
    image_id: str
    box_id: int
    x: float
    y: float
    w: float
    h: float
    verdict: Verdict | None
    """None takes the mark back."""


def latest_marks(store: Store, **equal: object) -> pl.DataFrame:
    """The last word on each box and task whose columns have these values, even where it takes a mark back."""
    return MARKS.latest(store.scan(MARKS).filter(**equal)).collect()


def keep_mark(store: Store, mark: Mark) -> None:
    """Appends the mark as the next revision of its box and task, unless that is what stands."""
    while True:
        before = latest_marks(store, **{column: getattr(mark, column) for column in MARKED})
        revision, verdict = before.select("revision", "verdict").row(0) if len(before) else (0, None)
        row = asdict(mark) | {"revision": revision + 1, "created_at": store.now()}
        if verdict == mark.verdict or store.append(MARKS, pl.DataFrame([row], schema=MARKS.schema)):
            return
