"""Carries marks, labels and training over to a photo's new file, and keeps the signatures that this needs."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import polars as pl

from ...domain.boxes import COORDINATES, iou
from ...domain.errors import AffordexError
from ...domain.places import is_under
from ...features.images.inputs import InputKind
from ...features.images.signatures import same_picture
from ...features.labels.tables import CATEGORIES, Labels
from ...queries.connection import connect, fetch
from ...store.catalogue import Dataset, LabelSet, listed
from ...store.forgetting import among, values
from ...store.marks import MARKED, latest_marks
from ...store.schemas import MARKS, PHOTOS, SIGNATURES
from ...store.tables import Store
from ..stages import Stages
from .attachments import Attachments
from .contents import read_signatures, save_signatures, stored_signatures
from .photo_rows import PhotoRows

SAME_BOX_IOU = 0.7
"""Saving a picture again moves the detector's boxes by less than this."""


def sign_held_photos(entries: PhotoRows, photo_ids: Iterable[str], kind: InputKind, stages: Stages) -> None:
    """Makes the signatures that labelled, marked and enrolled photos lack, as in a store that had none."""
    attached, rows = Attachments(entries.store, entries.dataset), (entries.by_id[photo_id] for photo_id in photo_ids)
    paths = {str(entry.image_id): str(entry.path) for entry in rows if entry.usable and attached.held(entry)}
    if paths:
        unsigned = paths.keys() - values(entries.store.scan(SIGNATURES), "image_id")
        save_signatures(entries.store, read_signatures({image: paths[image] for image in unsigned}, kind, stages))


def carry_marks(entries: PhotoRows) -> None:
    """Moves marks from a picture's earlier file to the same boxes in its present one, in one commit."""
    store, marks = entries.store, latest_marks(entries.store, dataset=entries.dataset)
    images = {
        entry.photo_id: entry.image_id for entry in map(entries.by_id.get, marks["photo_id"]) if entry and entry.usable
    }
    current = pl.col("photo_id").replace_strict(images, default=None, return_dtype=pl.String)
    left = marks.drop_nulls("verdict").with_columns(current=current).filter(pl.col("current") != pl.col("image_id"))
    signed = stored_signatures(store, [*left["image_id"], *left["current"]])
    pairs = left.select("image_id", "current").iter_rows()
    same = [old in signed and new in signed and same_picture(signed[old], signed[new]) for old, new in pairs]
    if not any(same):
        return
    left = left.filter(pl.Series(same))
    boxes = fetch(connect(store), "ingest/detected_boxes", wanted=left.select("photo_id"))
    moved = []
    for mark in left.iter_rows(named=True):
        own = boxes.filter(photo_id=mark["photo_id"])
        overlaps = iou(np.array([mark[side] for side in COORDINATES]), own.select(COORDINATES).to_numpy())
        box = own.row(int(overlaps.argmax()), named=True) if overlaps.max(initial=0) >= SAME_BOX_IOU else {}
        moved.append(mark | box | {"image_id": mark["current"]})
    new = pl.DataFrame(moved, schema=MARKS.schema).drop("revision")
    new = new.join(marks.select(*MARKED, "revision"), MARKED, "left").select(MARKS.schema.names())
    taken_back = left.drop("current").with_columns(verdict=pl.lit(None, pl.String))
    store.append(MARKS, pl.concat([new, taken_back]).with_columns(pl.col("revision").fill_null(0) + 1))


def with_other_files(store: Store, image_ids: Iterable[str]) -> frozenset[str]:
    """The images, and the files that their photos had before or after they were saved again."""
    found, history = set(image_ids), store.scan(PHOTOS).drop_nulls("image_id")
    photos = history.join(history.filter(among(pl.col("image_id"), found)), "photo_id", "semi")
    files = photos.group_by("photo_id").agg(pl.col("image_id").sort_by("revision").unique(maintain_order=True))
    changed = files.filter(pl.col("image_id").list.len() > 1).collect()["image_id"].to_list()
    signed = stored_signatures(store, (image for images in changed for image in images))
    for images in changed:
        for one, other in (*pairwise(images), *pairwise(images[::-1])):
            if one in found and {one, other} <= signed.keys() and same_picture(signed[one], signed[other]):
                found.add(other)
    return frozenset(found)


def reapplied_labels(entries: PhotoRows, folder: str | None) -> Labels:
    """The labels that are set aside, for the files that replaced their pictures. They follow a resize."""
    connection = connect(entries.store)
    photos = fetch(connection, "ingest/replacements", dataset=entries.dataset)
    photos = photos.filter(
        pl.Series([not folder or is_under(path, folder) for path in photos["path"]], dtype=pl.Boolean)
    )
    if photos.is_empty():
        raise AffordexError(f"No labels of the dataset {entries.dataset!r} are set aside for a file that is here.")
    across, down = pl.col("width") / pl.col("old_width"), pl.col("height") / pl.col("old_height")
    # Resizing rounds each side to a whole pixel.
    reshaped = photos.filter((across - down).abs() > 1 / pl.col("old_width") + 1 / pl.col("old_height"))
    if len(reshaped):
        raise AffordexError(
            f"{reshaped['path'][0]} was cropped or turned, so its old boxes would be misplaced. Import labels for it "
            "with --labels, or name the file or folder whose labels to apply."
        )
    for photo_id, source_id in photos.select("photo_id", "source_id").iter_rows():
        entries.change(photo_id, labelled=True, source_id=source_id)
    boxes = fetch(connection, "ingest/set_aside", dataset=entries.dataset).rename({"photo_id": "old_id"})
    boxes = boxes.join(photos.drop("source_id"), "old_id", maintain_order="left")
    boxes = boxes.with_columns(pl.col("x", "w") * across, pl.col("y", "h") * down, pl.col("area") * across * down)
    label_set = listed(entries.store, LabelSet)[str(listed(entries.store, Dataset)[entries.dataset].label_set)]
    boxes = boxes.with_columns(difficult=pl.col("label_id").is_in(label_set.difficult))
    return Labels(photos, boxes, pl.DataFrame(schema=CATEGORIES), {})
