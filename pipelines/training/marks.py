"""Marks as examples. A mark speaks of one box, so each marked box stands alone, as if its photo held nothing else."""

import logging
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from ...domain.tasks import TaskEntry
from ...models.candidates import Candidates
from ...models.training import Examples
from ...queries.connection import connect, fetch
from ...queries.metadata import of_photos
from ...store.catalogue import FeatureSettings
from ...store.tables import Store
from .examples import TrainingData, whole_chunk

log = logging.getLogger(__name__)


def marked_tasks(store: Store, dataset: str) -> list[str]:
    """The tasks for which some box of the dataset is marked right."""
    marks = fetch(connect(store), "scoring/training_marks", dataset=dataset)
    return marks.filter("preferred")["task"].unique().sort().to_list()


def marked_data(
    store: Store,
    dataset: str,
    settings: FeatureSettings,
    entries: Mapping[str, TaskEntry],
    wordings: tuple[tuple[TaskEntry, ...], ...] = (),
    photo_ids: Collection[str] | None = None,
) -> Iterator[TrainingData]:
    """As `labelled_data`, for the marks of these tasks. A photo comes once for each of its marked boxes."""
    connection, number = connect(store), {task: place for place, task in enumerate(entries)}
    marks = of_photos(fetch(connection, "scoring/training_marks", dataset=dataset), photo_ids)
    marks = marks.filter(pl.col("task").is_in(list(entries)))
    if marks.is_empty():
        return
    photos = fetch(connection, "scoring/scorable", dataset=dataset, boxes="true").join(marks, "photo_id", "semi")
    chunk = whole_chunk(store, connection, dataset, settings, photos, "detected")
    marks = marks.join(chunk.boxes.with_row_index("row"), ["photo_id", "box_id"])
    rows, box = np.unique(marks["row"].to_numpy(), return_inverse=True)
    judged, preferred = np.zeros((2, len(entries), len(rows)), bool)
    cells = [number[task] for task in marks["task"]], box
    judged[cells], preferred[cells] = True, marks["preferred"].to_numpy()
    alone, of_boxes = _alone(chunk.candidates, rows), chunk.photos[chunk.candidates.photo[rows]]
    true = replace(alone, confidence=np.ones(len(rows), np.float32), detected=False)
    log.info("Learning from the marks of the dataset %s too: %d.", dataset, len(marks))
    images = of_boxes["image_id"].to_numpy()
    # Enrolled, each box gets a view of its own. The photo's own view has all of its boxes, and other models share it.
    of_boxes = of_boxes.with_columns(view=pl.col("image_id") + "@" + pl.Series([str(b) for b in true.boxes.tolist()]))
    yield TrainingData(of_boxes, Examples(tuple(entries.values()), judged, true, preferred, alone, images, wordings))


def _alone(candidates: Candidates, rows: np.ndarray) -> Candidates:
    photos = candidates.photo[rows]
    return replace(
        candidates.where(rows),
        counts=np.ones(len(rows), np.intp),
        sizes=candidates.sizes[photos],
        whole_photos={encoder: vectors[photos] for encoder, vectors in candidates.whole_photos.items()},
        images=None if candidates.images is None else candidates.images[photos],
    )
