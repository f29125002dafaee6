"""Teaches a tool from one box, and keeps the photo in the store."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import polars as pl

from ...domain.errors import AffordexError
from ...domain.tasks import task_name
from ...features.images.photos import identify
from ...queries.connection import connect, fetch
from ...storage.paths import read_bytes
from ...store.catalogue import Model, listed
from ...store.photo_files import KEPT, kept_photo, save_photo
from ...store.tables import Store
from ..enroll import enroll
from .gallery import Box, Gallery, ShownPhoto, row_as
from .search import brought


@dataclass(frozen=True)
class EnrolRequest:
    tool: str
    box: Box
    purposes: Sequence[str] = ()
    model: str | None = None
    """An `hd` model. The default is the one that a search without a model uses."""


@dataclass(frozen=True)
class Taught:
    model: str
    tool: str
    purposes: tuple[str, ...]
    examples: int


@dataclass(frozen=True)
class Example(Box):
    photo: ShownPhoto


@dataclass(frozen=True)
class Tool(Taught):
    latest: list[Example]
    """Its examples, the latest first."""
    datasets: list[str]
    """Those that hold the photos of its examples, the latest example's first."""


def teach_listed(gallery: Gallery, photo_id: str, request: EnrolRequest) -> Taught:
    photo = gallery.photo(photo_id)
    content = read_bytes(gallery.file(photo.image_id))
    return _teach(gallery.store, photo.image_id, photo.file_name, content, photo.dataset, request)


def teach_brought(store: Store, content: bytes, name: str, request: EnrolRequest) -> Taught:
    with brought(content, name) as path:
        image_id = identify(path)[0]
    return _teach(store, image_id, name, content, None, request)


def taught_tools(gallery: Gallery) -> list[Tool]:
    """The tools of every model, the latest first."""
    rows = fetch(connect(gallery.store), "page/taught_tools").to_dicts()
    photos = gallery.by_id("image_id", [box["image_id"] for row in rows for box in row["latest"]])

    def examples(boxes: list[dict]) -> list[Example]:
        return [row_as(Example, box, photo=photos[box["image_id"]]) for box in boxes if box["image_id"] in photos]

    models, holders = listed(gallery.store, Model), gallery.photos().drop_nulls("dataset")
    for row in rows:
        images = pl.DataFrame({"image_id": [box["image_id"] for box in row["latest"]]})
        held = images.join(holders, "image_id", maintain_order="left_right")
        row["datasets"] = held["dataset"].unique(maintain_order=True).to_list()
        row["tool"] = models[row["model"]].spellings.get(row["tool"], row["tool"])
    return [row_as(Tool, row, purposes=tuple(row["purposes"]), latest=examples(row["latest"])) for row in rows]


def _teach(
    store: Store, image_id: str, name: str, content: bytes, dataset: str | None, request: EnrolRequest
) -> Taught:
    tool, purposes = request.tool, [task_name(purpose) for purpose in request.purposes]
    was_kept, path = kept_photo(store, image_id), save_photo(store, image_id, name, content)
    boxes = [astuple(request.box)]
    try:
        done = enroll(
            [path], tool, purposes=purposes, boxes=boxes, model=request.model, store=store.root, dataset=dataset
        )
    except AffordexError as error:
        if not was_kept:
            store.remove(f"{KEPT}/{image_id}")
        raise AffordexError(str(error).replace(str(path), name)) from None
    return Taught(done.model, done.tool, done.purposes, done.examples)
