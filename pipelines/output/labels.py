"""Reads a run's predictions or a dataset's labels as `Labels`, under the user's own ids and file names."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import polars as pl

from ...domain.errors import unknown
from ...domain.tasks import task_name
from ...features.labels.tables import CATEGORIES, Labels
from ...queries.connection import connect, fetch
from ...store.catalogue import Dataset, LabelSet, listed
from ...store.tables import Store


def stored_labels(store: Store, dataset: str, run: str | None) -> Labels:
    """All the dataset's photos and tasks, with the run's boxes, of which the selected are `preferred`, or its own.

    Photos also have `photo_id` and `path`, and boxes the columns of their view. What the labels name comes first, so
    that ids which are made up by counting are the same for the labels and for every run.
    """
    connection = connect(store)
    order = fetch(connection, "metrics/photo_order", dataset=dataset)
    photos = fetch(connection, "export/export_photos", dataset=dataset, run=run).join(order, "photo_id")
    name = pl.col("file_name")
    # Two folders may each hold a photo of one name.
    photos = photos.sort(pl.col("judged").list.len() == 0, "place").with_columns(
        file_name=pl.when(name.is_duplicated()).then(pl.coalesce("path", name)).otherwise(name),
        tasks="asked" if run else "judged",
    )
    if run:
        boxes = fetch(connection, "export/export_predictions", run=run).with_columns(
            preferred="selected", iscrowd=False, area=pl.col("w") * pl.col("h"), source_id=pl.lit(None, pl.String)
        )
    else:
        boxes = fetch(connection, "export/export_labels", dataset=dataset)
    boxes = boxes.join(photos.select("photo_id", "file_name", "place"), "photo_id", maintain_order="left")

    label_set = listed(store, Dataset)[dataset].label_set
    own = [asdict(category) for category in listed(store, LabelSet)[label_set].categories] if label_set else []
    asked = [{"task": task, "name": task} for task in sorted(_tasks(photos))]
    categories = pl.DataFrame(own + asked, CATEGORIES).unique("task", keep="first", maintain_order=True)
    return Labels(photos, boxes.sort("place", maintain_order=True) if run else boxes, categories, {})


def narrowed(labels: Labels, tasks: Sequence[str]) -> Labels:
    """Only these tasks, or all that some photo has, and only the photos that have one of them."""
    present = _tasks(labels.photos)
    wanted = {task_name(task) for task in tasks} or present
    for task in sorted(wanted - present):
        raise unknown("task", task, present)
    among = pl.Series(sorted(wanted), dtype=pl.String).implode()
    photos = labels.photos.with_columns(pl.col("tasks").list.filter(pl.element().is_in(among)))
    return replace(
        labels,
        photos=photos.filter(pl.col("tasks").list.len() > 0),
        boxes=labels.boxes.filter(pl.col("task").is_in(among)),
        categories=labels.categories.filter(pl.col("task").is_in(among)) if tasks else labels.categories,
    )


def _tasks(photos: pl.DataFrame) -> set[str]:
    return set(photos["tasks"].explode().drop_nulls().unique())
