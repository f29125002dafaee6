"""Marks as examples. A mark speaks of one box, so each marked box stands alone, as if its photo held nothing else."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from ...domain.tasks import TaskEntry
from ...models.candidates import Candidates
from ...models.training import Examples
from ...queries.connection import connect, fetch
from ...store.catalogue import FeatureSettings
from ...store.tables import Store
from ..enrolment.rows import Enrolments, enrolments_of
from .examples import Material, whole_chunk

log = logging.getLogger(__name__)


def marked_tasks(store: Store, dataset: str) -> list[str]:
    """The tasks for which some box of the dataset is marked right."""
    marks = fetch(connect(store), "scoring/training_marks", dataset=dataset)
    return marks.filter("preferred")["task"].unique().sort().to_list()


def marked_material(
    store: Store,
    dataset: str,
    settings: FeatureSettings,
    entries: Mapping[str, TaskEntry],
    wordings: tuple[tuple[TaskEntry, ...], ...] = (),
) -> Iterator[Material]:
    """As `training_material`, for the marks of these tasks. A photo comes once for each of its marked boxes."""
    connection, number = connect(store), {task: place for place, task in enumerate(entries)}
    marks = fetch(connection, "scoring/training_marks", dataset=dataset).filter(pl.col("task").is_in(list(entries)))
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
    yield Material(of_boxes, Examples(tuple(entries.values()), judged, true, preferred, alone, images, wordings))


def marked_enrolments(
    store: Store, dataset: str, features: FeatureSettings, entries: Mapping[str, TaskEntry]
) -> Iterator[Enrolments]:
    """A box that is right for a task is an example of it, and one that is wrong is a counter-example."""
    for material in marked_material(store, dataset, features, entries):
        examples = material.examples
        # Each box gets a view of its own. The photo's own view has all of its boxes, and other models share it.
        places = pl.Series([str(box) for box in examples.true.boxes.tolist()])
        apart = material.photos.with_columns(image_id=pl.col("image_id") + "@" + places)
        rows = enrolments_from(Material(apart, examples), features)
        yield replace(rows, marks=rows.marks.with_columns(pl.col("image_id").str.split("@").list.first()))


def enrolments_from(material: Material, features: FeatureSettings) -> Enrolments:
    """Each preferred box of some built photos, as an example of its task."""
    examples, tasks = material.examples, np.array([entry.task for entry in material.examples.entries])
    assert examples.detected is not None
    marks = [(int(box), str(tasks[task])) for task, box in np.argwhere(examples.preferred)]
    judged = [tasks[flags].tolist() for flags in examples.judged.T]
    return enrolments_of(features, material.photos, examples.detected, examples.true, marks, judged)


def _alone(candidates: Candidates, rows: np.ndarray) -> Candidates:
    photos = candidates.photo[rows]
    return replace(
        candidates,
        counts=np.ones(len(rows), np.intp),
        sizes=candidates.sizes[photos],
        boxes=candidates.boxes[rows],
        classes=candidates.classes[rows],
        confidence=candidates.confidence[rows],
        embeddings={encoder: embedded[rows] for encoder, embedded in candidates.embeddings.items()},
        whole_photos={encoder: vectors[photos] for encoder, vectors in candidates.whole_photos.items()},
        images=None if candidates.images is None else candidates.images[photos],
    )
