"""Checks a call to train against the store, before any work."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from ...domain.errors import AffordexError, UsageError, unknown
from ...domain.tasks import task_name
from ...features.labels.wordings import read_wordings
from ...queries.connection import connect, fetch
from ...queries.metadata import Filter, of_photos, required_photos
from ...store.catalogue import Dataset, FeatureSettings, listed
from ...store.tables import Store
from ..ingest.settings import require_same_features


@dataclass(frozen=True)
class Plan:
    datasets: dict[str, Dataset]
    features: FeatureSettings | None
    """None where no photo is built."""
    photos: pl.DataFrame
    """The rows of the query `scorable` that will be learned from, with their `dataset`."""
    pairs: int
    tasks: dict[str, tuple[str, ...]]
    """Each task to learn, with the other words that the user gave for it."""
    held_out: tuple[str, ...]
    without_preferred: tuple[str, ...]
    """Tasks that cannot be learned."""
    marks: pl.DataFrame
    """The rows of the query `training_marks` that will be learned from."""


def plan_training(
    store: Store,
    datasets: Sequence[str],
    hold_out: Sequence[str],
    purposes: str | Path | None,
    needs_photos: bool,
    where: Filter | None = None,
) -> Plan:
    known = listed(store, Dataset)
    kept = {name: known[name] for name in datasets}
    connection, chosen = connect(store), required_photos(store, datasets, where)

    def of_all(query: str, **values: str) -> pl.DataFrame:
        rows = pl.concat(fetch(connection, query, dataset=n, **values).with_columns(dataset=pl.lit(n)) for n in kept)
        return of_photos(rows, chosen)

    pairs, marks, photos = (
        of_all("scoring/pairs"),
        of_all("scoring/training_marks"),
        of_all("scoring/scorable", boxes="true"),
    )
    if bare := [name for name, dataset in kept.items() if not dataset.label_set and name not in marks["dataset"]]:
        raise AffordexError(
            f"The dataset {bare[0]!r} has no labels. Build it with --labels, or mark results on the page."
        )
    pairs = pl.concat([pairs, marks.select(pairs.columns)]).unique(maintain_order=True)
    judged, held_out = set(pairs["task"]), tuple(sorted({task_name(task) for task in hold_out}))
    if strange := [task for task in held_out if task not in judged]:
        raise unknown("task to hold out", strange[0], judged)
    if held_out and judged == set(held_out):
        raise UsageError("--hold-out leaves no task to train on.")
    if needs_photos:
        photos = photos.filter(pl.col("image_id").is_not_null())
        if bare := [name for name in kept if name not in photos["dataset"]]:
            raise AffordexError(
                f"This scorer learns from photos, and the dataset {bare[0]!r} has labels only. "
                "Build it with its photos, or train `context`."
            )
    liked = {*of_all("scoring/preferred").join(photos, "photo_id", "semi")["task"], *marks.filter("preferred")["task"]}
    tasks = sorted(liked.difference(held_out))
    if not tasks:
        raise AffordexError(f"The labels of {', '.join(kept)} have no preferred box, so there is nothing to learn.")
    pairs = pairs.filter(pl.col("task").is_in(tasks)).join(photos, "photo_id", "semi")
    photos = photos.join(pairs, "photo_id", "semi", maintain_order="left")

    built = photos.filter(pl.col("image_id").is_not_null())["dataset"].unique(maintain_order=True).to_list()
    features = kept[built[0]].features if built else None
    for name in built[1:]:
        require_same_features(f"The dataset {built[0]!r}", kept[built[0]].features, repr(name), kept[name].features)
    wordings = read_wordings(Path(purposes)) if purposes else []
    if purposes and not judged.intersection(task for task, _ in wordings):
        raise AffordexError(f"No task in {purposes} is a task of the labels: {', '.join(sorted(judged))}.")
    texts = {task: tuple(sorted({text for of, text in wordings if of == task} - {task})) for task in tasks}
    unlearned = tuple(sorted(judged.difference(tasks, held_out)))
    return Plan(
        kept, features, photos, len(pairs), texts, held_out, unlearned, marks.filter(pl.col("task").is_in(tasks))
    )
