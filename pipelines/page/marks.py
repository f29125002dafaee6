"""Marks one of a photo's boxes as right or wrong for a task. Training reads marks, and AP never does."""

from dataclasses import dataclass
from datetime import datetime

from ...domain.errors import AffordexError
from ...domain.tasks import task_name
from ...queries.connection import connect, fetch
from ...store.marks import Mark, Verdict, keep_mark, latest_marks
from .gallery import Box, Gallery, ShownPhoto, row_as, rows_as

MOST_LISTED = 60


@dataclass(frozen=True)
class Proposal(Box):
    box_id: int


@dataclass(frozen=True)
class NamedProposal(Proposal):
    name: str | None
    """What it likeliest shows."""


@dataclass(frozen=True)
class MarkedBox(Proposal):
    task: str
    verdict: Verdict
    photo: ShownPhoto
    created_at: datetime


@dataclass(frozen=True)
class RecentMarks:
    marks: list[MarkedBox]
    total: int


def proposals(gallery: Gallery, photo_id: str) -> list[NamedProposal]:
    """The detector's boxes in a photo, best first."""
    dataset, connection = gallery.photo(photo_id).dataset, connect(gallery.store)
    return rows_as(NamedProposal, fetch(connection, "page/proposed_boxes", dataset=dataset, photo_id=photo_id))


def mark(gallery: Gallery, task: str, photo_id: str, box_id: int, verdict: Verdict | None) -> Mark:
    """Sets or changes a mark. Without a verdict, takes it back."""
    task, photo = task_name(task), gallery.photo(photo_id)
    marked = rows_as(Proposal, latest_marks(gallery.store, photo_id=photo_id, image_id=photo.image_id, box_id=box_id))
    for box in marked or proposals(gallery, photo_id):
        if box.box_id == box_id:
            made = row_as(Mark, vars(photo) | vars(box), task=task, verdict=verdict)
            keep_mark(gallery.store, made)
            return made
    raise AffordexError(f"{photo.file_name} has no box {box_id}. Search again: it may have been built anew.")


def recent_marks(gallery: Gallery) -> RecentMarks:
    rows = fetch(connect(gallery.store), "page/recent_marks", most=MOST_LISTED)
    photos = gallery.by_id("photo_id", rows["photo_id"].to_list())
    listed = [row for row in rows.iter_rows(named=True) if row["photo_id"] in photos]
    marks = [row_as(MarkedBox, row, photo=photos[row["photo_id"]]) for row in listed]
    return RecentMarks(marks, rows["total"][0] if len(rows) else 0)
