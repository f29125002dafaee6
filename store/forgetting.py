"""Deletes rows from many tables as one act. The act is written down first, so that any process can finish it."""

import uuid
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import msgspec
import polars as pl

from . import upkeep
from .faults import needing_room, writing
from .parts import WRITTEN_AT
from .photo_files import remove_pictures
from .schemas import CATALOGUE, ENROLMENTS, PHOTOS, TABLES, Table
from .tables import Store
from .upkeep import GRACE_HOURS, delete, holding
from .uploads import remove_abandoned_uploads

KIND = "forgetting"
DONE = "forgotten"
"""The kind of a finished act's tombstone, which stays until the files that it replaced are freed."""
ENTRY = ("kind", "name", "revision")
OWNERS = {table.owner for table in TABLES if table.owner}
# A table goes before those that it points to.
ORDER = (CATALOGUE, *reversed(TABLES[1:]))

Keys = Mapping[str, set[str]]
"""Values, by their column in `OWNERS`."""


@dataclass(frozen=True)
class Forgetting:
    time: datetime
    """Rows that were written later stay, so a photo or a name can be built again at once."""
    entries: list[tuple[str, str, int]] = field(default_factory=list)
    """The kind, name and revision of rows of the catalogue."""
    photo_ids: set[str] = field(default_factory=set)
    keys: dict[str, set[str]] = field(default_factory=dict)
    """Their rows go, unless something that stays uses them."""
    folders: list[str] = field(default_factory=list)


def begin(store: Store, act: Forgetting, revisions: pl.DataFrame) -> bool:
    """Commits the act together with new rows of the catalogue. False if another writer took one of their places."""
    row = (KIND, uuid.uuid4().hex, 1, msgspec.json.encode(act).decode(), store.now())
    rows = pl.concat([revisions, pl.DataFrame([row], schema=CATALOGUE.schema, orient="row")])
    with needing_room(lambda: room_for(store, act)):
        return store.append(CATALOGUE, rows) == len(rows)


def room_for(store: Store, act: Forgetting) -> int:
    """The bytes of the files that the act must still write anew. The old ones stay until a compaction."""
    free = unused(store, act)
    files = {table: holding(store, table, doomed(table, act, free)) for table in ORDER}
    return sum(store.sizes(table).get(file, 0) for table in ORDER for file in files[table])


def unfinished(store: Store) -> dict[str, Forgetting]:
    rows = store.scan(CATALOGUE).filter(kind=KIND).select("name", "entry").collect()
    return {name: msgspec.json.decode(text, type=Forgetting) for name, text in rows.iter_rows()}


def finish_forgetting(store: Store, own: Forgetting | None = None) -> int:
    """Carries out and counts the acts that were begun. Every step is safe to repeat, and to run in two processes.

    `own` is the act that the caller began, whose `folders` are therefore those of this machine's cache.
    """
    _free_replaced(store)
    remove_abandoned_uploads(store, GRACE_HOURS)
    acts = unfinished(store)
    for name, act in acts.items():
        free = unused(store, act)
        before = {table: store.files(table) for table in ORDER}
        with needing_room(lambda act=act: room_for(store, act)):
            for table in ORDER:
                delete(store, table, doomed(table, act, free))
        still_free = unused(store, act)
        _restore(store, before, act, {column: free[column] - still_free[column] for column in OWNERS})
        for folder in act.folders:
            store.remove(folder)
        remove_pictures(store, act.keys.get("image_id", set()))
        if act.photo_ids or act.keys.get("image_id") or act.keys.get("model_key"):
            with writing(store.root):
                store.volume.outdate_caches(name, followed=act == own)
        store.append(CATALOGUE, pl.DataFrame([(DONE, name, 1, None, store.now())], CATALOGUE.schema, orient="row"))
        delete(store, CATALOGUE, (pl.col("kind") == KIND) & (pl.col("name") == name))
    return len(acts)


def drop_tombstones(store: Store, before: datetime) -> None:
    """A forgotten name keeps one empty revision for a while, so that a writer that read the old one loses."""
    rows = store.scan(CATALOGUE, timed=True).filter(pl.col("revision") == pl.col("revision").min().over("kind", "name"))
    old = rows.filter(pl.col("entry").is_null(), written_by(before)).select(ENTRY).collect()
    if len(old):
        delete(store, CATALOGUE, _among_entries(old.rows()))


def doomed(table: Table, act: Forgetting, free: Keys) -> pl.Expr:
    """The table's rows that the act deletes, given the keys that nothing else uses."""
    if table is CATALOGUE:
        return _among_entries(act.entries) & written_by(act.time)
    of_photos = among(pl.col("photo_id"), act.photo_ids) if table.of_photos else pl.lit(False)
    column = table.owner
    return (of_photos | among(owner_key(column), free[column]) if column else of_photos) & written_by(act.time)


def unused(store: Store, act: Forgetting) -> dict[str, set[str]]:
    """Those of the act's keys that nothing names once it is done: no revision in the catalogue, and no photo."""
    keys = {column: act.keys.get(column, set()) for column in OWNERS}
    nothing = {column: set() for column in OWNERS}

    def staying(table: Table, free: Keys) -> pl.LazyFrame:
        return store.scan(table, timed=True).filter(~doomed(table, act, free))

    used = named_by(staying(CATALOGUE, nothing).collect())
    used["image_id"] = values(staying(PHOTOS, nothing), "image_id")
    enrolments = {"enrolment_id": keys["enrolment_id"] - used["enrolment_id"]}
    used["view_id"] = values(staying(ENROLMENTS, enrolments), "view_id")
    return {column: keys[column] - used[column] for column in OWNERS}


def named_by(entries: pl.DataFrame) -> dict[str, set[str]]:
    """The keys in other tables that some rows of the catalogue stand for."""
    keys = defaultdict(set)
    naming = entries.filter(pl.col("kind").is_in(["label_set", "run", "model"])).drop_nulls("entry")
    for kind, name, text in naming.select("kind", "name", "entry").iter_rows():
        entry = msgspec.json.decode(text)
        if kind == "label_set":
            keys["label_set"].add(name)
        elif kind == "run":
            keys["run_key"].add(entry["key"])
            keys["match_set"].update(filter(None, [entry["match_set"]]))
        else:
            keys["model_key"].add(entry["key"])
            keys["enrolment_id"].update(entry["enrolments"])
    return keys


def owner_key(column: str) -> pl.Expr:
    # The weights of a fold are under `key/fold`, and the matches of a pair under `run_key/digest`.
    return pl.col(column).str.replace("/.*", "") if column in ("model_key", "match_set") else pl.col(column)


def written_by(time: datetime) -> pl.Expr:
    return (pl.col(WRITTEN_AT) <= time).fill_null(True)


def among(column: pl.Expr, wanted: set[str] | Sequence[str]) -> pl.Expr:
    return column.is_in(pl.Series(list(wanted), dtype=pl.String).implode()).fill_null(False)


def values(rows: pl.LazyFrame, column: str) -> set[str]:
    return set(rows.select(pl.col(column).drop_nulls().unique()).collect().to_series())


def _free_replaced(store: Store) -> None:
    """Takes forgotten rows off the disk once their grace period is over, so that this waits for no compaction."""
    due = (pl.col("kind") == DONE) & written_by(store.now() - timedelta(hours=GRACE_HOURS))
    if holding(store, CATALOGUE, due):
        for table in filter(store.delta, TABLES):
            upkeep.free(store, table, GRACE_HOURS)
        delete(store, CATALOGUE, due)


def _among_entries(entries: Sequence[tuple]) -> pl.Expr:
    return among(pl.concat_str("kind", "revision", "name", separator=" "), [f"{k} {r} {n}" for k, n, r in entries])


def _restore(store: Store, before: Mapping[Table, list[str]], act: Forgetting, wanted: Keys) -> None:
    """Puts back rows that another job came to use while they were being deleted. It may have found them done."""
    for table in TABLES:
        if (column := table.owner) and wanted[column]:
            rows = store.scan(table, before[table], timed=True).filter(among(owner_key(column), wanted[column]))
            store.append(table, rows.filter(~doomed(table, act, {column: set()})).collect())
