"""Ties another system's COCO results to a dataset's photos."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

import numpy as np
import polars as pl

from ...domain.boxes import COORDINATES
from ...domain.errors import AffordexError
from ...features.detectors import Detections
from ...features.extract import PROPOSALS, proposal_row
from ...features.labels.coco_classes import COCO_CLASSES
from ...features.labels.results import read_results
from ...store import schemas
from ...store.tables import Store
from .photo_rows import PhotoRow
from .settings import IMPORTED, NO_DETECTOR


def results_for(file: Path, entries: Iterable[PhotoRow]) -> tuple[pl.DataFrame, int]:
    """The file's rows with their `photo_id`, and how many rows are about other photos.

    An `image_id` is the photo's id in the labels. A photo without one goes by its file name, with or without
    the extension, or by the number that the name ends in.
    """
    results = read_results(file)
    photos = defaultdict(list)
    for entry in entries:
        for name in _names(entry):
            photos[name].append(entry)
    ids = {}
    for name in results["source_id"].unique():
        if len(photos[name]) > 1:
            first, second = (entry.path or entry.file_name for entry in photos[name][:2])
            raise AffordexError(f"{file}: image_id {name} may be {first} or {second}. Give each its own dataset.")
        if photos[name]:
            ids[name] = photos[name][0].photo_id
    if len(results) and not ids:
        raise AffordexError(
            f"{file}: no image_id in it, such as {results['source_id'][0]}, is a photo of this dataset. "
            "Import the labels that give the ids, with --labels."
        )
    photo_id = pl.col("source_id").replace_strict(ids, default=None, return_dtype=pl.String)
    known = results.with_columns(photo_id=photo_id).drop_nulls("photo_id")
    return known, len(results) - len(known)


def imported_proposals(file: Path, detector: str, entries: list[PhotoRow], classes: Mapping[str, str]) -> pl.DataFrame:
    """A row of proposals for each photo that has a file. One that the results do not name has no boxes."""
    results, _ = results_for(file, entries)
    if results.select((~pl.col("score").is_between(0, 1)).any()).item():
        raise AffordexError(f"{file}: a detection's score is a confidence from 0 to 1.")
    # Where the labels do not explain the category ids, the detector was trained on something else: COCO, as a rule.
    unexplained = set(results.filter(pl.col("class").is_null())["category_id"]) - set(classes)
    names = {str(number): name for number, name in COCO_CLASSES.items()} if unexplained else dict(classes)
    named = pl.col("class").fill_null(pl.col("category_id").replace_strict(names, default=None, return_dtype=pl.String))
    by_photo = results.with_columns(named).partition_by("photo_id", as_dict=True)
    rows = []
    # Of two files with the same bytes, one that has results speaks for both.
    for entry in sorted(entries, key=lambda entry: (entry.photo_id,) not in by_photo):
        if entry.image_id and entry.width and entry.height:
            own = by_photo.get((entry.photo_id,), results.clear())
            found = Detections(np.array(own.select(COORDINATES)), own["score"].to_numpy(), own["class"].to_list())
            rows.append(proposal_row(detector, entry.image_id, IMPORTED, (entry.width, entry.height), found))
    return pl.DataFrame(rows, schema=PROPOSALS, orient="row").with_columns(redone=False)


def require_proposals(store: Store, detector: str, entries: Iterable[PhotoRow]) -> None:
    """Refuses photos that a dataset's `--detections` file did not cover."""
    covered = store.scan(schemas.PROPOSALS).filter(detector=detector).select("image_id").collect()["image_id"]
    if {entry.image_id for entry in entries} - {None, *covered}:
        raise AffordexError(NO_DETECTOR)


def _names(entry: PhotoRow) -> set[str]:
    if entry.source_id is not None:
        return {entry.source_id}
    path = PurePosixPath(entry.file_name)
    digits = path.stem[len(path.stem.rstrip("0123456789")) :]
    return {entry.file_name, path.name, path.stem, *([str(int(digits))] if digits else [])}
