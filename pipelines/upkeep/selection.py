"""Decides what a request to forget is about: which entries of the catalogue, which photos and which enrolments."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import polars as pl

from ...domain.errors import AffordexError, unknown
from ...domain.places import with_slashes
from ...queries.connection import connect, fetch
from ...storage.paths import located
from ...store.forgetting import OWNERS, among, owner_key, values, written_by
from ...store.marks import latest_marks
from ...store.photo_files import KEPT
from ...store.photos import GONE, MERGED, RETIRED
from ...store.schemas import CATALOGUE, PHOTOS, TABLES
from ...store.tables import Store
from ...store.upkeep import GRACE_HOURS

NOTHING = pl.lit(False)
TWIN = ["dataset", "image_id"]


@dataclass(frozen=True)
class Request:
    names: Sequence[str]
    dataset: str | None
    before: datetime | None
    after: datetime | None

    def in_time(self, time: pl.Expr) -> pl.Expr:
        return (time < self.before if self.before else pl.lit(True)) & (time >= self.after if self.after else True)


@dataclass(frozen=True)
class Choice:
    entries: pl.Expr = field(default_factory=lambda: NOTHING)
    """Picks rows of `revisions`."""
    photo_ids: set[str] = field(default_factory=set)
    enrolments: set[str] = field(default_factory=set)
    """They go even from models that stay."""
    keys: dict[str, set[str]] = field(default_factory=dict)
    """To go if nothing uses them, besides those that the rest names."""

    @property
    def untaught(self) -> pl.Expr:
        """Picks the rows of `enrolments` that go."""
        return among(pl.col("enrolment_id"), self.enrolments)


def revisions(store: Store) -> pl.DataFrame:
    """The catalogue, with each entry's dataset, whether it is its name's latest, and when it was replaced."""
    of_entry = pl.col("entry").str.json_path_match("$.dataset")
    rows = store.scan(CATALOGUE).sort("kind", "name", "revision")
    return rows.with_columns(
        dataset=pl.when(pl.col("kind") == "dataset").then("name").otherwise(of_entry),
        latest=pl.col("revision") == pl.col("revision").max().over("kind", "name"),
        replaced_at=pl.col("created_at").shift(-1).over("kind", "name"),
    ).collect()


def datasets(store: Store, request: Request) -> Choice:
    # A build that was killed early leaves photos of a dataset that the catalogue does not name.
    changes = [store.scan(PHOTOS).select(name="dataset", time="updated_at").collect(), _changes(store, "dataset")]
    names = _chosen("dataset", pl.concat(changes), request)
    photos = store.scan(PHOTOS).filter(among(pl.col("dataset"), names))
    return Choice(among(pl.col("dataset"), names), values(photos, "photo_id"))


def runs(store: Store, request: Request) -> Choice:
    where = _known_dataset(store, request)
    names = _chosen("run", _changes(store, "run", where), request)
    return Choice((pl.col("kind") == "run") & among(pl.col("name"), names) & where)


def models(store: Store, request: Request) -> Choice:
    names = _chosen("model", _changes(store, "model"), request)
    return Choice((pl.col("kind") == "model") & among(pl.col("name"), names))


def photos(store: Store, request: Request) -> Choice:
    """A photo that is named, in no one dataset and at no one time, goes from the models that it taught as well."""
    everything = store.scan(PHOTOS).collect()
    rows = PHOTOS.latest(everything).filter(_known_dataset(store, request))
    everywhere = request.names and not (request.dataset or request.before or request.after)
    taught = fetch(connect(store), "upkeep/enrolled_files")
    taught = (taught if everywhere else taught.clear()).with_columns(photo_id=pl.lit(None, pl.String))
    columns = ("photo_id", "image_id", "file_name", "path")
    known = pl.concat([rows.filter(pl.col("stage").ne_missing(MERGED)).select(columns), taught.select(columns)])
    named = pl.any_horizontal(_meant_by(name, known) for name in request.names) if request.names else pl.lit(True)
    chosen = rows.filter(named, request.in_time(pl.col("added_at")))
    # An entry that was merged into a photo would keep its features alive.
    merged = rows.filter(stage=MERGED).join(chosen.filter(pl.col("stage").ne_missing(MERGED)), TWIN, "semi")
    ids = {*chosen["photo_id"], *merged["photo_id"]}
    going = among(pl.col("photo_id"), ids)
    images = values(everything.lazy().filter(going), "image_id") - values(everything.lazy().filter(~going), "image_id")
    enrolments = set(taught.filter(named | among(pl.col("image_id"), images))["enrolment_id"])
    naming = pl.col("entry").str.contains_any([f'"{id}"' for id in enrolments]) if enrolments else NOTHING
    return Choice((pl.col("kind") == "model") & naming, ids, enrolments)


def missing(store: Store, request: Request) -> Choice:
    """Photos that were deleted from a built folder, and replaced ones that hold no label or mark."""
    rows = PHOTOS.latest(store.scan(PHOTOS)).filter(
        _known_dataset(store, request), request.in_time(pl.col("updated_at"))
    )
    marked = among(pl.col("photo_id"), set(latest_marks(store).drop_nulls("verdict")["photo_id"]))
    spent = pl.col("stage").is_in(RETIRED) & ~pl.col("labelled") & ~marked
    return Choice(photo_ids=values(rows.filter((pl.col("stage") == GONE) | spent), "photo_id"))


def history(store: Store, request: Request) -> Choice:
    """What runs and models were before they were scored again, taught more, or replaced."""
    replaced = pl.col("replaced_at").is_not_null() & pl.col("entry").is_not_null()
    return Choice(pl.col("kind").is_in(["run", "model"]) & replaced & request.in_time(pl.col("replaced_at")))


def leftovers(store: Store, request: Request) -> Choice:
    """What stopped jobs wrote and nothing names. A job that is running has written lately, so its rows stay."""
    old = written_by(request.before or store.now() - timedelta(hours=GRACE_HOURS))
    keys, recent = ({column: set() for column in OWNERS} for _ in range(2))
    keys["image_id"] = {path.split("/")[1] for path in store.stored(KEPT)} if request.before else set()
    for table in TABLES:
        if column := table.owner:
            ages = store.scan(table, timed=True).group_by(owner_key(column)).agg(old=old.all()).collect()
            keys[column] |= set(ages[column])
            recent[column] |= set(ages.filter(~pl.col("old"))[column])
    return Choice(keys={column: keys[column] - recent[column] for column in OWNERS})


def _changes(store: Store, kind: str, where: pl.Expr | bool = True) -> pl.DataFrame:
    return revisions(store).filter(where, kind=kind).drop_nulls("entry").select("name", time="created_at")


def _chosen(kind: str, changes: pl.DataFrame, request: Request) -> set[str]:
    """The names asked for, or all, whose last change is within the time asked for."""
    last = changes.group_by("name").agg(pl.col("time").max())
    known = set(last["name"])
    if strange := [name for name in request.names if name not in known]:
        raise unknown(kind, strange[0], known)
    return set(last.filter(request.in_time(pl.col("time")))["name"]) & set(request.names or known)


def _known_dataset(store: Store, request: Request) -> pl.Expr:
    if request.dataset is None:
        return pl.lit(True)
    _chosen("dataset", _changes(store, "dataset"), Request([request.dataset], None, None, None))
    return pl.col("dataset") == request.dataset


def _meant_by(name: str, known: pl.DataFrame) -> pl.Expr:
    """The photos at that path or under it, else with that id, else with that file name if only one file has it."""
    given, path = located(name).expanduser(), pl.col("path").str.replace_all(os.sep, "/", literal=True)
    # A build resolves its folder, but keeps the name of a link inside it.
    places = {with_slashes(given.resolve()), with_slashes(given.parent.resolve() / given.name)}
    inside = [path.str.starts_with(place.rstrip("/") + "/") for place in places]
    by_id = (pl.col("photo_id") == name) | (pl.col("image_id") == name)
    for meant in (pl.any_horizontal(among(path, places), *inside), by_id):
        if len(known.filter(meant)):
            return meant.fill_null(False)
    meant = ((pl.col("file_name") == name) | path.str.ends_with(f"/{with_slashes(name)}")).fill_null(False)
    if (found := known.filter(meant)).is_empty():
        raise AffordexError(f"No photo has the path, folder, file name or id {name!r}. The view `photos` lists them.")
    files = found.drop_nulls("path").filter(~path.str.contains(f"/{KEPT}/[0-9a-f]{{32}}/"))["path"].unique().sort()
    if len(files) > 1:
        raise AffordexError(f"{name} may be {files[0]} or {files[1]}. Give its path.")
    return meant
