"""The build job: list, skip what is done, detect, embed, encode, commit."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from ..domain.errors import AffordexError, UsageError
from ..domain.places import real_place
from ..domain.tasks import task_name
from ..features.images.folders import is_unmounted
from ..features.images.inputs import input_kind
from ..features.labels.tables import Labels
from ..features.own import OwnDetector, OwnEncoder
from ..queries.connection import connect, fetch
from ..storage.paths import located
from ..store.catalogue import Build, Dataset, FeatureSettings, LabelSet, listed, update
from ..store.photos import GONE, usable_photos
from ..store.schemas import PROPOSALS
from ..store.tables import Location, Store
from .damage import reports_damage
from .ingest.attachments import Attachments
from .ingest.carry_over import carry_marks, reapplied_labels, sign_held_photos
from .ingest.contents import save_signatures
from .ingest.detections import imported_proposals, require_proposals
from .ingest.exif import drop_positions, keep_exif
from .ingest.labels import LabelChange, merged_categories, write_label_set
from .ingest.listing import list_inputs
from .ingest.metadata import keep_metadata, read_metadata
from .ingest.objects import recognise_photos
from .ingest.photo_rows import PhotoRow, PhotoRows
from .ingest.progress import build_features, unbuilt_photos
from .ingest.settings import IMPORTED, choose_settings, recipe_of
from .ingest.task_lookup import look_up_tasks
from .ingest.user_tables import Frame
from .ingest.weights import require_same_weights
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
    labels_set_aside: int = 0
    """In the dataset: those whose pictures were replaced."""
    deleted: int = 0
    """The dataset's photos whose files have left a built folder."""
    deleted_annotated: int = 0
    """Those of them with labels, marks or enrolments."""
    incomplete: str | None = None
    """Why photos are left to build."""
    renamed: tuple[tuple[str, str], ...] = ()
    """The old and the new path of each photo that was followed to another."""
    metadata_columns: tuple[tuple[str, str], ...] = ()
    """The name and SQL type of each."""
    metadata_photos: int = 0
    """Those that `metadata` named."""
    photos_without_boxes: int = 0
    """Those that the imported labels judge and give no box, without saying that nothing in them suits."""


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
    metadata: str | Path | Frame | None = None,
    gps: bool | None = None,
    retry_failed: bool = False,
    reapply_labels: bool = False,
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
    if reapply_labels and (labels or not kept):
        raise UsageError("--reapply-labels is for a dataset that has labels already, and excludes --labels.")
    if results and not results.is_file():
        raise AffordexError(f"There is no file {results}.")
    names = [task_name(task) for task in tasks]
    settings = choose_settings(
        kept and kept.features, detector, results, encoders, max_boxes, min_confidence, exact, depth
    )

    entries, kind = PhotoRows(target, dataset), input_kind(settings.depth)
    listing = stages.call("list photos and labels", list_inputs, entries, folder, labels, kind, retry_failed, stages)
    imported = listing.labels
    cells = None if metadata is None else read_metadata(metadata, entries.listed())
    settings, proposals = _imported(target, kept, results, settings, entries, imported) if results else (settings, None)
    if settings.detector == IMPORTED and not results:
        require_proposals(target, settings.detector_id, entries.listed())
    if _needs_models(target, kept, settings, entries, named=bool(encoders)):
        stages.call("load models", recipe_of(settings).load)
    require_same_weights(target, settings)
    names += imported.categories["task"].to_list() if imported else []
    known = stages.call("look up tasks", look_up_tasks, target, [*(kept.tasks if kept else ()), *names], llm, stages)

    save_signatures(target, listing.signatures)
    entries.commit()
    if reapply_labels:
        imported = reapplied_labels(entries, folder and real_place(folder))
        entries.commit()
    if proposals is not None:
        target.append(PROPOSALS, proposals)
    source = str(labels or "set aside")
    change = stages.call("save dataset", _save_dataset, target, dataset, settings, names, imported, source, gps)
    if cells is not None:
        keep_metadata(target, dataset, cells)
    if gps is False:
        drop_positions(target)
    if not settings.depth:
        keep_exif(entries, listing.photo_ids, listed(target, Dataset)[dataset].gps, stages)
    record = Build(dataset, folder and real_place(folder), str(labels) if labels else None, settings, "", 0)
    progress = build_features(record, entries, listing.vanished, stages)
    sign_held_photos(entries, listing.photo_ids, kind, stages)
    carry_marks(entries)
    stages.call("recognise", recognise_photos, target, dataset, settings, stages)
    if change:
        stages.call("match runs", rematch_runs, target, dataset, stages)

    mine = [entries.by_id[photo_id] for photo_id in listing.photo_ids]
    _require_usable(mine, folder, progress.incomplete)
    reached = [entry.image_id for entry in mine if entry.usable and entry.image_id not in progress.unreachable]
    new, failed = sum(image_id in progress.done for image_id in reached), sum(entry.failed for entry in mine)
    labels_only = 0 if folder else sum(entry.path is None for entry in mine)
    label_count, set_aside = _label_counts(entries, change)
    gone = [entry for entry in entries.by_id.values() if entry.stage == GONE]
    return BuildSummary(
        dataset=dataset,
        photos=len(mine),
        built=new,
        already_done=len(reached) - new,
        failed=failed,
        missing=len(mine) - len(reached) - failed - labels_only,
        labels_only=labels_only,
        embeddings=progress.embeddings,
        labels=label_count,
        labels_skipped=imported.skipped if imported else 0,
        pairs_added=change.pairs_added if change else 0,
        pairs_changed=change.pairs_changed if change else 0,
        tasks=len(known),
        unknown_tasks=tuple(task for task, entry in known.items() if not entry.objects),
        seconds=time.perf_counter() - started,
        labels_set_aside=set_aside,
        deleted=len(gone),
        deleted_annotated=sum(map(Attachments(target, dataset).held, gone)),
        incomplete=progress.incomplete,
        renamed=tuple(listing.renamed),
        metadata_columns=() if cells is None else tuple(cells["name", "type"].unique(maintain_order=True).rows()),
        metadata_photos=0 if cells is None else cells["photo_id"].n_unique(),
        photos_without_boxes=_without_boxes(imported) if imported and not imported.explicit else 0,
    )


def _without_boxes(labels: Labels) -> int:
    return len(labels.photos.filter(pl.col("tasks").list.len() > 0).join(labels.boxes, "photo_id", "anti"))


def _require_usable(mine: Sequence[PhotoRow], folder: Path | None, incomplete: str | None) -> None:
    failed, usable = [entry for entry in mine if entry.failed], sum(entry.usable for entry in mine)
    if incomplete and folder and is_unmounted(folder):
        raise AffordexError(
            f"The build is incomplete: {incomplete}. Once {folder} is back, run the same command again."
        )
    if len(failed) > usable:
        raise AffordexError(
            f"{len(failed)} of {len(failed) + usable} photos failed, such as {failed[0].path}: "
            f"{failed[0].message}. See them all with `affordex sql 'from failures'`."
        )


def _label_counts(entries: PhotoRows, change: LabelChange | None) -> tuple[int, int]:
    """How many labels the dataset has after an import, and how many are set aside."""
    if not any(entry.labelled and entry.retired for entry in entries.by_id.values()):
        return change.labels if change else 0, 0
    labels, set_aside = fetch(connect(entries.store), "ingest/label_counts", dataset=entries.dataset).row(0)
    return labels if change else 0, set_aside


def _needs_models(
    store: Store, kept: Dataset | None, settings: FeatureSettings, entries: PhotoRows, named: bool
) -> bool:
    """Models that will be needed are loaded before the first write, so that a bad one leaves the store as it was."""
    images = {entry.image_id for entry in entries.by_id.values() if entry.usable}
    if not kept or settings != kept.features:
        return bool(images) or named
    unbuilt = unbuilt_photos(store, entries.dataset)
    return bool(len(unbuilt)) or not images.issubset(usable_photos(store, entries.dataset)["image_id"])


def _imported(
    store: Store, kept: Dataset | None, file: Path, settings: FeatureSettings, entries: PhotoRows, labels: Labels | None
) -> tuple[FeatureSettings, pl.DataFrame]:
    before = listed(store, LabelSet)[kept.label_set] if kept and kept.label_set else None
    photos, (categories, classes) = entries.listed(), merged_categories(before, labels)
    detector, proposals = imported_proposals(store, file, settings.detector_id, photos, categories, classes)
    return replace(settings, detector_id=detector), proposals


def _save_dataset(
    store: Store,
    name: str,
    settings: FeatureSettings,
    tasks: Sequence[str],
    labels: Labels | None,
    source: str,
    gps: bool | None,
) -> LabelChange | None:
    change = None

    def merged(before: Dataset | None) -> Dataset:
        nonlocal change
        before = before or Dataset(settings)
        change = write_label_set(store, name, before.label_set, labels, source) if labels else None
        label_set = change.label_set if change else before.label_set
        asked = tuple(dict.fromkeys([*before.tasks, *tasks]))
        weights = before.weights | require_same_weights(store, settings)
        return Dataset(settings, label_set, asked, before.gps if gps is None else gps, weights)

    update(store, Dataset, name, merged)
    return change
