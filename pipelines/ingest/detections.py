"""Takes a dataset's proposals from another detector's COCO results."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl

from ...domain.boxes import COORDINATES
from ...domain.errors import AffordexError
from ...features.detectors import Detections
from ...features.extract import PROPOSALS, proposal_row
from ...store import schemas
from ...store.catalogue import Category
from ...store.tables import Store
from .photo_rows import PhotoRow
from .result_categories import classes_of
from .result_photos import results_for
from .settings import IMPORTED, NO_DETECTOR

CONTENT = ["image_id", *COORDINATES, "class", "confidence"]


def imported_proposals(
    store: Store,
    file: Path,
    detector: str,
    entries: list[PhotoRow],
    categories: Sequence[Category],
    classes: Mapping[str, str],
) -> tuple[str, pl.DataFrame]:
    """A detector id, and a row of proposals for each photo that has a file. One without results has no boxes.

    Stored proposals never change. So where other labels give the same file another meaning, it gets the next id.
    """
    results, _ = results_for(file, entries, strangers="skip")
    if results["x"].has_nulls():
        raise AffordexError(f"{file}: a detection needs a bbox.")
    if results.select((~pl.col("score").is_between(0, 1)).any()).item():
        raise AffordexError(f"{file}: a detection's score is a confidence from 0 to 1.")
    results = results.with_columns(classes_of(results, categories, classes, file).alias("class"))
    rows = _proposals(results, detector, entries)
    ids = (f"{detector}-{number}" if number > 1 else detector for number in count(1))
    free = next(id_ for id_ in ids if _agrees(store, id_, rows))
    return free, rows if free == detector else _proposals(results, free, entries)


def _agrees(store: Store, detector: str, rows: pl.DataFrame) -> bool:
    stored = store.scan(schemas.PROPOSALS).filter(detector=detector).select(CONTENT).collect()
    shared = stored.join(rows, "image_id", "semi").sort("image_id")
    return shared.equals(rows.select(CONTENT).join(stored, "image_id", "semi").sort("image_id"))


def _proposals(results: pl.DataFrame, detector: str, entries: list[PhotoRow]) -> pl.DataFrame:
    by_photo = results.partition_by("photo_id", as_dict=True)
    rows = []
    # Of two files with the same bytes, one that has results speaks for both.
    for entry in sorted(entries, key=lambda entry: (entry.photo_id,) not in by_photo):
        if entry.image_id and entry.width and entry.height:
            own = by_photo.get((entry.photo_id,), results.clear())
            found = Detections(np.array(own.select(COORDINATES)), own["score"].to_numpy(), own["class"].to_list())
            rows.append(proposal_row(detector, entry.image_id, IMPORTED, (entry.width, entry.height), found))
    return (
        pl.DataFrame(rows, schema=PROPOSALS, orient="row").with_columns(redone=False).unique("image_id", keep="first")
    )


def require_proposals(store: Store, detector: str, entries: Iterable[PhotoRow]) -> None:
    """Refuses photos that a dataset's `--detections` file did not cover."""
    covered = store.scan(schemas.PROPOSALS).filter(detector=detector).select("image_id").collect()["image_id"]
    if {entry.image_id for entry in entries} - {None, *covered}:
        raise AffordexError(NO_DETECTOR)
