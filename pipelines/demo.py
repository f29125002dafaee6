"""A first look: builds a few photos, answers three tasks, and asks the store a question in SQL."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from ..features.images.samples import sample_photos
from ..features.runtime.cache import cached_folder
from ..queries.connection import connect, fetch, statement
from ..store.tables import Location
from .build import BuildSummary, build
from .find import Answer, find
from .output.pictures import check_picture_path, save_picture
from .stages import PLAIN, Stages

DATASET = "demo"
TASKS = ("drink coffee", "hold a camera steady", "ride to work")


@dataclass(frozen=True)
class Demo:
    built: BuildSummary
    answers: list[Answer]
    picture: Path | None
    """None when nothing suited any of the tasks."""
    query: str
    rows: pl.DataFrame


def demo(photos: Path | None, store: Location, picture: Path, stages: Stages = PLAIN, overwrite: bool = False) -> Demo:
    check_picture_path(picture, overwrite)
    dataset = f"{DATASET}-{photos.resolve().name}" if photos else DATASET
    built = build(photos or _samples(), store=store, dataset=dataset, tasks=TASKS, stages=stages)
    answers = [find(task, store=store, dataset=dataset, top=3) for task in TASKS]
    answered = [answer for answer in answers if answer.matches]
    if answered:
        best, captions = [answer.matches[0] for answer in answered], [answer.entry.task for answer in answered]
        save_picture(best, picture, captions, overwrite=overwrite)
    return Demo(
        built,
        answers,
        picture if answered else None,
        statement("status/demo").strip(),
        fetch(connect(store), "status/demo"),
    )


def _samples() -> Path:
    return cached_folder("samples", lambda empty: [shutil.copy(photo, empty) for photo in sample_photos()])
