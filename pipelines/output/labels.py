"""Reads a run's predictions or a dataset's labels as `Labels`, under the user's own ids and file names."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, replace

import polars as pl
from duckdb import DuckDBPyConnection

from ...domain.boxes import COORDINATES
from ...domain.errors import unknown
from ...domain.tasks import task_name
from ...features.labels.tables import CATEGORIES, Labels
from ...queries.connection import fetch, stream
from ...queries.metadata import of_photos
from ...queries.metrics.rankings import task_ranges
from ...store.catalogue import Dataset, LabelSet, listed
from ...store.forgetting import among
from ...store.schemas import PREDICTIONS
from ...store.tables import Store
from ..stages import Stages

PAIRS_AT_ONCE = 1024
LISTS = ["box_id", *COORDINATES, "class", "score", "selected"]


def stored_labels(store: Store, connection: DuckDBPyConnection, dataset: str, run: str | None) -> Labels:
    """All the dataset's photos and tasks, with its labels. For a run there are no boxes: `run_parts` has those.

    Photos also have `photo_id` and `path`, and boxes the columns of their view. What the labels name comes first, so
    that ids which are made up by counting are the same for the labels and for every run.
    """
    photos, name = fetch(connection, "export/export_photos", dataset=dataset, run=run), pl.col("file_name")
    # Two folders may each hold a photo of one name.
    photos = photos.with_columns(
        file_name=pl.when(name.is_duplicated()).then(pl.coalesce("path", name)).otherwise(name)
    )
    boxes = fetch(connection, "export/export_labels", dataset=None if run else dataset)
    boxes = boxes.join(photos.select("photo_id", "file_name"), "photo_id", maintain_order="left")

    key = listed(store, Dataset)[dataset].label_set
    label_set = listed(store, LabelSet)[key] if key else None
    own = [asdict(category) for category in label_set.categories] if label_set else []
    asked = [{"task": task, "name": task} for task in sorted(_tasks(photos))]
    categories = pl.DataFrame(own + asked, CATEGORIES).unique("task", keep="first", maintain_order=True)
    return Labels(photos, boxes, categories, {}, quoted=label_set.quoted if label_set else None)


def run_parts(connection: DuckDBPyConnection, run: str, labels: Labels, stages: Stages) -> Iterator[Labels]:
    """The run's boxes for the photos and tasks of `labels`, some pairs at a time. The selected are `preferred`.

    Each part has all photos, with the `tasks` that it answers for them. There is at least one.
    """
    photos, done, total = labels.photos.drop("tasks"), 0, int(labels.photos["tasks"].list.len().sum())

    def part(pairs: pl.DataFrame) -> Labels:
        boxes = pairs.with_columns(rank=pl.int_ranges(1, pl.col("score").list.len() + 1))
        boxes = boxes.explode([*LISTS, "rank"], empty_as_null=False).with_columns(
            preferred="selected", iscrowd=False, area=pl.col("w") * pl.col("h"), source_id=pl.lit(None, pl.String)
        )
        asked = pairs.group_by("photo_id").agg(tasks="task")
        return replace(labels, photos=photos.join(asked, "photo_id", "left", maintain_order="left"), boxes=boxes)

    stages.progress("Exporting", 0, total)
    exported = photos.select("photo_id", "file_name", "place")
    for some in task_ranges(dict(labels.photos["tasks"].explode().drop_nulls().value_counts().iter_rows())):
        for pairs in stream(connection, "export/export_predictions", PAIRS_AT_ONCE, run=run, exported=exported, **some):
            yield part(pairs)
            done += len(pairs)
            stages.progress("Exporting", done, total)
    if not done:
        yield part(pl.DataFrame(schema={"file_name": pl.String, **PREDICTIONS.schema}))


def narrowed(labels: Labels, tasks: Sequence[str], photo_ids: Collection[str] | None = None) -> Labels:
    """Only these tasks, or all that some photo has, and only those of these photos that have one of them."""
    present = _tasks(labels.photos)
    wanted = {task_name(task) for task in tasks} or present
    for task in sorted(wanted - present):
        raise unknown("task", task, present)
    photos = of_photos(labels.photos, photo_ids).with_columns(pl.col("tasks").list.filter(among(pl.element(), wanted)))
    return replace(
        labels,
        photos=photos.filter(pl.col("tasks").list.len() > 0),
        boxes=of_photos(labels.boxes, photo_ids).filter(among(pl.col("task"), wanted)),
        categories=labels.categories.filter(among(pl.col("task"), wanted)) if tasks else labels.categories,
    )


def _tasks(photos: pl.DataFrame) -> set[str]:
    return set(photos["tasks"].explode().drop_nulls().unique())
