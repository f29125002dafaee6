"""What a store holds and what is happening to it, for the page."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

from ...domain.ids import fingerprint
from ...domain.times import now
from ...models import BUILT_IN
from ...queries.connection import connect, fetch
from ...store.build_locks import is_running
from ...store.catalogue import Dataset, Model, Run, listed
from ...store.tables import Store
from .gallery import Gallery, row_as, rows_as

MOST_FAILURES = 200
STALLED_AFTER = timedelta(minutes=5)
"""A build commits far more often than this, so one on another machine has likely been stopped."""


@dataclass(frozen=True)
class DatasetChoice:
    name: str
    photos: int
    labelled: bool


@dataclass(frozen=True)
class ModelChoice:
    name: str
    teachable: bool


@dataclass(frozen=True)
class RunChoice:
    name: str
    dataset: str
    model: str | None
    labelled: bool
    version: str
    """Changes when the run is replaced or scored again, or its labels change."""


@dataclass(frozen=True)
class Choices:
    store: str
    datasets: list[DatasetChoice]
    """The one to search first leads."""
    models: list[ModelChoice]
    runs: list[RunChoice]


@dataclass(frozen=True)
class DatasetCounts:
    dataset: str
    photos: int
    detected: int
    boxes: int
    missing: int
    failed: int
    tasks: int
    labels: int
    set_aside: int
    detector: str


@dataclass(frozen=True)
class ModelCounts:
    model: str
    scorer: str
    datasets: list[str]
    tasks: int
    pairs: int
    created_at: datetime


@dataclass(frozen=True)
class BuildProgress:
    dataset: str
    state: Literal["running", "stopped", "stalled", "incomplete", "finished"]
    built: int
    failed: int
    to_build: int
    started_at: datetime
    updated_at: datetime
    incomplete: str | None
    """Why it ended with photos left to build."""


@dataclass(frozen=True)
class Failure:
    dataset: str
    path: str
    stage: str
    message: str
    time: datetime


@dataclass(frozen=True)
class Overview:
    datasets: list[DatasetCounts]
    models: list[ModelCounts]
    builds: list[BuildProgress]
    """The latest of each dataset."""
    failures: list[Failure]
    """The latest. `datasets` counts them all."""


def choices(gallery: Gallery) -> Choices:
    store, counts = gallery.store, dict(gallery.photos()["dataset"].value_counts().iter_rows())
    datasets, models = listed(store, Dataset).entries, listed(store, Model).entries
    names = sorted(datasets, key=lambda name: (name not in counts, name != "default", name))
    label_sets = {name: dataset.label_set for name, dataset in datasets.items()}
    runs = [
        RunChoice(name, run.dataset, run.model, bool(labels), fingerprint(run.key, run.revision, labels))
        for name, run in listed(store, Run).entries.items()
        if run.dataset in datasets
        for labels in [label_sets[run.dataset]]
    ]
    return Choices(
        str(store.root),
        [DatasetChoice(name, counts.get(name, 0), bool(label_sets[name])) for name in names],
        [ModelChoice(name, name in models and bool(models[name].enrolments)) for name in (*BUILT_IN, *models)],
        runs,
    )


def overview(store: Store) -> Overview:
    connection = connect(store)
    builds = fetch(connection, "page/recent_builds").iter_rows(named=True)
    return Overview(
        rows_as(DatasetCounts, fetch(connection, "status/dataset_status")),
        rows_as(ModelCounts, fetch(connection, "status/model_status")),
        [row_as(BuildProgress, row, state=_state(store, row)) for row in builds],
        rows_as(Failure, fetch(connection, "page/recent_failures", most=MOST_FAILURES)),
    )


def _state(store: Store, build: dict[str, Any]) -> str:
    if build["incomplete"] or build["finished_at"]:
        return "incomplete" if build["incomplete"] else "finished"
    if (running := is_running(store, build["name"])) is None:
        return "stalled" if now() - build["updated_at"] > STALLED_AFTER else "running"
    return "running" if running else "stopped"
