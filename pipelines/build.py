"""The build job: list, skip what is done, detect, embed, encode, commit."""

import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from ..domain.errors import AffordexError, UsageError
from ..domain.tasks import task_name
from ..domain.times import now
from ..features.images.folders import list_photos
from ..features.images.inputs import InputKind, input_kind
from ..features.labels import read_labels
from ..features.labels.tables import Labels
from ..features.own import OwnDetector, OwnEncoder
from ..queries.connection import connect, fetch
from ..storage.paths import located
from ..store.catalogue import Build, Dataset, FeatureSettings, LabelSet, listed, update
from ..store.photos import usable_photos
from ..store.schemas import PROPOSALS
from ..store.tables import Location, Store
from .damage import reports_damage
from .ingest.batches import build_batch, commit_batch, plan_batches
from .ingest.detections import imported_proposals, require_proposals
from .ingest.labels import LabelChange, merged_categories, tie_to_photos, write_label_set
from .ingest.photo_rows import PhotoRows, files_named
from .ingest.settings import IMPORTED, choose_settings, recipe_of
from .ingest.task_lookup import look_up_tasks
from .runs.matches import rematch_runs
from .stages import PLAIN, Stages


@dataclass(frozen=True)
class BuildSummary:
    dataset: str
    photos: int
    """Those that this build took: under its folder, or named by its labels."""
    built: int
    already_done: int
    failed: int
    missing: int
    """Named by labels and not there, or not where they last were."""
    labels_only: int
    """Known by their labels alone, in a build that was given no folder to look in."""
    embeddings: int
    """Written by this build."""
    labels: int
    labels_skipped: int
    pairs_added: int
    pairs_changed: int
    tasks: int
    unknown_tasks: tuple[str, ...]
    seconds: float


@reports_damage
def build(
    photos: str | Path | None = None,
    *,
    store: Location = None,
    dataset: str = "default",
    labels: str | Path | None = None,
    tasks: Sequence[str] = (),
    detector: str | OwnDetector | None = None,
    encoders: Sequence[str | OwnEncoder] = (),
    detections: str | Path | None = None,
    max_boxes: int | None = None,
    min_confidence: float | None = None,
    exact: bool | None = None,
    depth: bool = False,
    retry_failed: bool = False,
    llm: str | None = None,
    stages: Stages = PLAIN,
) -> BuildSummary:
    """Adds photos, labels and tasks to a dataset, and makes every feature that it lacks.

    A setting left as None stays as the dataset has it. Bad input raises `AffordexError` before anything is written.
    """
    started, target = time.perf_counter(), Store.at(store)
    kept = listed(target, Dataset).get(dataset)
    folder, results = (located(path).expanduser() if path else None for path in (photos, detections))
    if not dataset.strip():
        raise UsageError("A dataset needs a name.")
    if not (folder or labels or kept):
        raise UsageError(f"There is no dataset named {dataset!r} yet. Give a folder of photos, --labels, or both.")
    if results and not results.is_file():
        raise AffordexError(f"There is no file {results}.")
    names = [task_name(task) for task in tasks]
    settings = choose_settings(
        kept and kept.features, detector, results, encoders, max_boxes, min_confidence, exact, depth
    )

    entries = PhotoRows(target, dataset)
    taken, imported = stages.call(
        "list photos and labels", _take, entries, folder, labels, input_kind(settings.depth), retry_failed, stages
    )
    settings, proposals = _imported(target, kept, results, settings, entries, imported) if results else (settings, None)
    if settings.detector == IMPORTED and not results:
        require_proposals(target, settings.detector_id, entries.by_id.values())
    if _needs_models(target, kept, settings, entries, named=bool(encoders)):
        stages.call("load models", recipe_of(settings).load)
    names += imported.categories["task"].to_list() if imported else []
    known = stages.call("look up tasks", look_up_tasks, target, [*(kept.tasks if kept else ()), *names], llm, stages)

    entries.commit()
    if proposals is not None:
        target.append(PROPOSALS, proposals)
    change = stages.call("save dataset", _save_dataset, target, dataset, settings, names, imported, str(labels))
    source = Build(dataset, folder and str(folder.resolve()), str(labels) if labels else None, settings, _time(), 0)
    built, unreachable, embeddings = _build_features(target, source, entries, stages)
    if change:
        stages.call("match runs", rematch_runs, target, dataset)

    mine = [entries.by_id[photo_id] for photo_id in taken]
    failed = [entry for entry in mine if entry.message]
    readable = [entry for entry in mine if entry.image_id and not entry.message]
    if len(failed) > len(readable):
        raise AffordexError(
            f"{len(failed)} of {len(failed) + len(readable)} photos failed, such as {failed[0].path}: "
            f"{failed[0].message}. See them all with `affordex sql 'from failures'`."
        )
    done = sum(entry.image_id not in built and entry.image_id not in unreachable for entry in readable)
    new = sum(entry.image_id in built for entry in readable)
    labels_only = 0 if folder else sum(entry.path is None for entry in mine)
    return BuildSummary(
        dataset=dataset,
        photos=len(mine),
        built=new,
        already_done=done,
        failed=len(failed),
        missing=len(mine) - new - done - len(failed) - labels_only,
        labels_only=labels_only,
        embeddings=embeddings,
        labels=change.labels if change else 0,
        labels_skipped=imported.skipped if imported else 0,
        pairs_added=change.pairs_added if change else 0,
        pairs_changed=change.pairs_changed if change else 0,
        tasks=len(known),
        unknown_tasks=tuple(task for task, entry in known.items() if not entry.objects),
        seconds=time.perf_counter() - started,
    )


def _take(
    entries: PhotoRows,
    folder: Path | None,
    labels: str | Path | None,
    kind: InputKind,
    retry_failed: bool,
    stages: Stages,
) -> tuple[list[str], Labels | None]:
    """The `photo_id`s that this build is about, and its labels."""
    files = list_photos(folder, kind.suffixes) if folder else []
    if not labels:
        if not folder and retry_failed:
            files = [list_photos(Path(path))[0] for path in entries.failed_paths()]
        ids = entries.take_files(files, kind, retry_failed, stages)
        return list(ids.values() if folder else entries.by_id), None
    imported = read_labels(labels, folder)
    named = files_named(imported.photos["file_name"].to_list(), files) if folder else {}
    if folder and not named and len(imported.photos):
        example = imported.photos["file_name"][0]
        raise AffordexError(f"None of the photos that the labels name, such as {example}, is under {folder}.")
    ids = entries.take_files(list(named.values()), kind, retry_failed, stages)
    found = {name: ids[file.path] for name, file in named.items()}
    imported = tie_to_photos(imported, entries, found if folder else entries.respelled(imported.photos["file_name"]))
    return imported.photos["photo_id"].to_list(), imported


def _needs_models(
    store: Store, kept: Dataset | None, settings: FeatureSettings, entries: PhotoRows, named: bool
) -> bool:
    """Models that will be needed are loaded before the first write, so that a bad one leaves the store as it was."""
    images = {entry.image_id for entry in entries.by_id.values() if entry.image_id and not entry.message}
    if not kept or settings != kept.features:
        return bool(images) or named
    unbuilt = fetch(connect(store), "ingest/unbuilt", dataset=entries.dataset, source=None)
    return bool(len(unbuilt)) or not images.issubset(usable_photos(store, entries.dataset)["image_id"])


def _imported(
    store: Store, kept: Dataset | None, file: Path, settings: FeatureSettings, entries: PhotoRows, labels: Labels | None
) -> tuple[FeatureSettings, pl.DataFrame]:
    before = listed(store, LabelSet)[kept.label_set] if kept and kept.label_set else None
    photos, (categories, classes) = list(entries.by_id.values()), merged_categories(before, labels)
    detector, proposals = imported_proposals(store, file, settings.detector_id, photos, categories, classes)
    return replace(settings, detector_id=detector), proposals


def _save_dataset(
    store: Store, name: str, settings: FeatureSettings, tasks: Sequence[str], labels: Labels | None, source: str
) -> LabelChange | None:
    change = None

    def merged(before: Dataset | None) -> Dataset:
        nonlocal change
        before = before or Dataset(settings)
        change = write_label_set(store, name, before.label_set, labels, source) if labels else None
        label_set = change.label_set if change else before.label_set
        return Dataset(settings, label_set, tuple(dict.fromkeys([*before.tasks, *tasks])))

    update(store, Dataset, name, merged)
    return change


def _build_features(store: Store, record: Build, entries: PhotoRows, stages: Stages) -> tuple[set[str], set[str], int]:
    """The images that were built, those whose files could not be reached, and how many embeddings were written."""
    unbuilt = stages.call(
        "skip what is done", fetch, connect(store), "ingest/unbuilt", dataset=record.dataset, source=None
    )
    done, unreachable, embeddings = set(), set(), 0
    if unbuilt.is_empty():
        return done, unreachable, embeddings
    builds, name = listed(store, Build), uuid.uuid4().hex[:12]
    record = replace(record, to_build=unbuilt["image_id"].n_unique())
    builds.publish(name, record)
    stages.progress("Building", 0, record.to_build)
    for built in stages.map(
        "detect and embed", build_batch, plan_batches(store, record.dataset, record.features, unbuilt)
    ):
        embeddings += stages.call("commit", commit_batch, store, built)
        for photo_id, image_id, _ in unbuilt.filter(pl.col("image_id").is_in(list(built.failed))).iter_rows():
            entries.change(photo_id, stage="decode", message=built.failed[image_id])
        entries.commit()
        done.update(built.done)
        unreachable.update(built.unreachable)
        record = replace(record, built=len(done), failed=record.failed + len(built.failed))
        builds.publish(name, record)
        stages.progress("Building", record.built + record.failed + len(unreachable), record.to_build)
    builds.publish(name, replace(record, finished_at=_time()))
    return done, unreachable, embeddings


def _time() -> str:
    return now().isoformat()
