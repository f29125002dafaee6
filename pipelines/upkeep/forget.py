"""The job that forgets datasets, runs, models or photos, and what only they used."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

import msgspec
import polars as pl

from ...domain.errors import AffordexError, UsageError
from ...domain.times import Time, parse_time
from ...store import forgetting
from ...store.catalogue import Build, LabelSet, Model, Run, listed
from ...store.forgetting import ENTRY, Forgetting, among, values
from ...store.schemas import CATALOGUE, ENROLMENTS, JUDGED, LABELS, PHOTOS, WEIGHTS
from ...store.tables import Location, Store
from ..damage import reports_damage
from ..enrolment.models import revise, without
from ..retrieval.index import folders_with, remove_findings, save_without
from ..training.weights import learned_from, mask, mask_photos
from . import selection as forget_choice
from .selection import Choice, Request

What = Literal["dataset", "run", "model", "photo", "missing", "history", "leftovers"]
CHOOSERS: dict[str, Callable[[Store, Request], Choice]] = {
    "dataset": forget_choice.datasets,
    "run": forget_choice.runs,
    "model": forget_choice.models,
    "photo": forget_choice.photos,
    "missing": forget_choice.missing,
    "history": forget_choice.history,
    "leftovers": forget_choice.leftovers,
}


@dataclass(frozen=True)
class DeletionPlan:
    """What goes."""

    datasets: tuple[str, ...]
    runs: tuple[str, ...]
    models: tuple[str, ...]
    untaught: tuple[str, ...]
    """Models that lose enrolled examples and stay."""
    photos: tuple[tuple[str, str], ...]
    """The dataset, and the path or else the name."""
    rows: dict[str, int]
    """By table."""
    notes: tuple[str, ...] = field(compare=False)
    """What stays although it is related, and what to know."""

    def __bool__(self) -> bool:
        return bool(self.rows)


@reports_damage
def forget(
    what: What,
    names: str | Sequence[str] = (),
    *,
    dataset: str | None = None,
    before: Time | None = None,
    after: Time | None = None,
    store: Location = None,
    confirm: Callable[[DeletionPlan], bool] = lambda _: True,
) -> DeletionPlan | None:
    """Deletes the rows at once, from history too. Their bytes leave the disk with a job after the grace period.

    `confirm` sees what will go before anything does. If it says no, the result is None.
    """
    present = Store.at(store).now()
    times = (None if time is None else parse_time(time, present) for time in (before, after))
    request = _request(what, [names] if isinstance(names, str) else list(names), dataset, *times)
    target, agreed = Store.open(store), None
    resumed = forgetting.finish_forgetting(target)
    # The store may have changed while the user was reading.
    while True:
        try:
            choice = CHOOSERS[what](target, request)
        except AffordexError:
            # The name has just gone, with the rest of a call that was stopped.
            if not resumed:
                raise
            choice = Choice()
        act = _act(target, choice)
        loss = _loss(target, choice, act)
        if not loss:
            return loss
        if loss == agreed:
            break
        if not confirm(agreed := loss):
            return None
    for name in loss.untaught:
        revise(target, name, lambda model: without(target, model, choice.untaught))
    act = _act(target, choice) if loss.untaught else act
    remove_findings(target, forgetting.unused(target, act)["model_key"])
    save_without([target.derived.parent / folder for folder in act.folders], act.photo_ids)
    mask_photos(target, act.photo_ids)
    whole = forgetting.begin(target, act, _new_revisions(target, choice, act))
    forgetting.finish_forgetting(target, act)
    if not whole:
        raise AffordexError("Another job changed some of it meanwhile. Run the same command again to forget the rest.")
    return loss


def _request(
    what: str, names: list[str], dataset: str | None, before: datetime | None, after: datetime | None
) -> Request:
    if what not in CHOOSERS:
        raise UsageError(f"{what!r} cannot be forgotten. Choose from: {', '.join(CHOOSERS)}.")
    if dataset is not None and what not in ("photo", "missing", "run"):
        raise UsageError("--dataset narrows `forget photo`, `forget missing` and `forget run` only.")
    if not all(name.strip() for name in names):
        raise UsageError("A name is empty.")
    if what in ("history", "leftovers") and (names or after is not None):
        raise UsageError(f"`forget {what}` takes --before and nothing else.")
    if what == "missing" and names:
        raise UsageError("`forget missing` takes no names.")
    if what not in ("missing", "leftovers") and not names and before is None and after is None:
        raise UsageError("Give --before." if what == "history" else f"Name a {what}, or give --before or --after.")
    return Request(names, dataset, before, after)


def _act(store: Store, choice: Choice) -> Forgetting:
    # A stopped job may have written rows that the store's clock does not know of.
    time = max(filter(None, [store.last_written(), store.now()]))
    entries = forget_choice.revisions(store).filter(choice.entries)
    keys = forgetting.named_by(entries)
    for column, more in (*choice.keys.items(), ("enrolment_id", choice.enrolments)):
        keys[column] |= more
    photos = store.scan(PHOTOS).filter(among(pl.col("photo_id"), choice.photo_ids))
    taught = store.scan(ENROLMENTS).filter(among(pl.col("enrolment_id"), keys["enrolment_id"]))
    keys["image_id"] |= values(photos, "image_id") | values(taught, "image_id")
    keys["view_id"] |= values(taught, "view_id")
    indexes = (path for dataset in values(photos, "dataset") for path in folders_with(store, dataset, choice.photo_ids))
    folders = [folder.relative_to(store.derived.parent).as_posix() for folder in indexes]
    # A name's empty revision stays, since it hides the earlier ones that stay.
    return Forgetting(time, entries.drop_nulls("entry").select(ENTRY).rows(), choice.photo_ids, dict(keys), folders)


def _loss(store: Store, choice: Choice, act: Forgetting) -> DeletionPlan:
    free = forgetting.unused(store, act)
    rows = {
        table.name: store.scan(table, timed=True).filter(forgetting.doomed(table, act, free)).select(pl.len()).collect()
        for table in reversed(forgetting.ORDER)
    }
    shown = forget_choice.revisions(store).filter(choice.entries, "latest").drop_nulls("entry")
    datasets, runs, models = (tuple(shown.filter(kind=kind)["name"]) for kind in ("dataset", "run", "model"))
    known = listed(store, Model)
    untaught = tuple(name for name in models if choice.enrolments and without(store, known[name], choice.untaught))
    models = tuple(name for name in models if name not in untaught)
    photos = store.scan(PHOTOS).filter(among(pl.col("photo_id"), act.photo_ids)).collect()
    places = PHOTOS.latest(photos).select("dataset", pl.coalesce("path", "file_name"))
    counts = {table: count.item() for table, count in rows.items() if count.item()}
    notes = _notes(store, photos, free["image_id"], datasets, (*models, *untaught))
    return DeletionPlan(datasets, runs, models, untaught, tuple(sorted(places.rows())), counts, notes)


def _notes(
    store: Store, photos: pl.DataFrame, free_images: set[str], datasets: Sequence[str], changed: Sequence[str]
) -> tuple[str, ...]:
    images, notes = values(photos.lazy(), "image_id"), []
    if shared := images - free_images:
        notes.append(f"The features of {len(shared):,} of the images stay, since other photos have the same bytes.")
    learned = store.scan(WEIGHTS).filter(learned_from({*images, *map(mask, images)}))
    keys, models = values(learned, "model_key"), listed(store, Model).entries
    for name, model in models.items():
        if name not in changed and (model.key in keys or set(model.label_sets) & set(datasets)):
            notes.append(f"The model {name!r} learned from this, and stays until you forget it too.")
    for name, run in listed(store, Run).entries.items():
        if run.model in changed and run.dataset not in datasets:
            notes.append(f"The run {name!r} of the model {run.model!r} stays.")
    builds = sorted(listed(store, Build).entries.values(), key=lambda build: build.started_at)
    for dataset, build in {build.dataset: build for build in builds}.items():
        if not build.finished_at and dataset in photos["dataset"]:
            notes.append(f"A build of {dataset!r} has not finished. If it is running, stop it first.")
    return tuple(notes)


def _new_revisions(store: Store, choice: Choice, act: Forgetting) -> pl.DataFrame:
    """An empty revision for each name that goes, and new counts for each label set that loses photos."""
    going = pl.DataFrame(act.entries, schema={column: CATALOGUE.schema[column] for column in ENTRY}, orient="row")
    going = going.join(forget_choice.revisions(store).filter("latest"), ENTRY, "semi")
    rows: list[tuple] = [(kind, name, revision + 1, None, None) for kind, name, revision in going.iter_rows()]
    theirs, label_sets = among(pl.col("photo_id"), choice.photo_ids), listed(store, LabelSet)
    pairs = store.scan(JUDGED).filter(theirs).group_by("label_set").agg(pl.col("tasks").list.len().sum()).collect()
    labels = dict(store.scan(LABELS).filter(theirs).group_by("label_set").len().collect().iter_rows())
    for key, lost in pairs.iter_rows():
        if (kept := label_sets.get(key)) and key not in act.keys.get("label_set", ()):
            kept = replace(kept, pairs=kept.pairs - lost, labels=kept.labels - labels.get(key, 0))
            rows.append(
                (kept.kind, key, label_sets.revisions[key] + 1, msgspec.json.encode(kept).decode(), store.now())
            )
    return pl.DataFrame(rows, schema=CATALOGUE.schema, orient="row")
