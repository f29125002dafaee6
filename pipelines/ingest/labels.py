"""Imports labels into a dataset: ties them to its entries, and replaces the pairs that they name."""

from collections.abc import Collection, Container, Mapping
from dataclasses import dataclass, replace

import polars as pl

from ...domain.boxes import COORDINATES, box_ids
from ...domain.errors import AffordexError
from ...domain.ids import content_id, fingerprint
from ...features.labels.tables import Labels
from ...store.catalogue import Category, LabelSet, listed
from ...store.schemas import JUDGED, LABELS
from ...store.tables import Store
from .photo_rows import PhotoRows

PAIR = ["task", "photo_id"]
CONTENT = [*COORDINATES, "class", "preferred", "iscrowd", "area", "source_id"]
TURNED = (
    "If they were drawn without its EXIF rotation, turn them. From Label Studio, whose COCO export ignores that "
    "rotation, export JSON."
)


@dataclass(frozen=True)
class LabelChange:
    label_set: str
    pairs_added: int
    pairs_changed: int
    labels: int
    """In the dataset, after the import."""


def tie_to_photos(labels: Labels, entries: PhotoRows, ids: Mapping[str, str], former: Collection[str]) -> Labels:
    """Marks the entries that the labels name, and adds `photo_id` to the labels. `former` names rename no entry."""
    names = labels.photos["file_name"].to_list()
    named_as = {}
    for name, source_id, width, height in labels.photos.drop("tasks").iter_rows():
        entry = entries.by_id[ids[name]]
        if named_as.setdefault(entry.photo_id, name) != name:
            raise AffordexError(f"The labels name one photo twice, as {named_as[entry.photo_id]} and as {name}.")
        if entry.image_id and width and height and (width, height) != (entry.width, entry.height):
            turned = (height, width) == (entry.width, entry.height)
            raise AffordexError(
                f"The labels say that {name} is {width} x {height} pixels, but upright it is "
                f"{entry.width} x {entry.height}, so its boxes would be misplaced. "
                + (TURNED if turned else "Was the photo resized?")
            )
        entries.change(
            entry.photo_id,
            labelled=True,
            file_name=entry.file_name if name in former or (entry.labelled and source_id is None) else name,
            source_id=entry.source_id if source_id is None else source_id,
            width=entry.width or width,
            height=entry.height or height,
        )
    photos = labels.photos.with_columns(photo_id=pl.Series([ids[name] for name in names], dtype=pl.String))
    boxes = labels.boxes.join(photos.select("file_name", "photo_id"), "file_name", maintain_order="left")
    return replace(labels, photos=photos, boxes=boxes)


def write_label_set(store: Store, dataset: str, previous: str | None, labels: Labels, source: str) -> LabelChange:
    """Writes all the labels that the dataset will have as a new set, unless the import changes nothing."""
    label_sets = listed(store, LabelSet)
    before = label_sets[previous] if previous else None
    judged = labels.photos.select("photo_id", "tasks")
    boxes = labels.boxes.select(*PAIR, *CONTENT, difficult=pl.coalesce(pl.col("^difficult$"), False))
    old_judged = store.scan(JUDGED).filter(label_set=previous or "").select("photo_id", old="tasks").collect()
    old_boxes = store.scan(LABELS).filter(label_set=previous or "").drop("label_set").collect()
    old_boxes = old_boxes.with_columns(difficult=pl.col("label_id").is_in(before.difficult if before else ()))
    unjudged = old_judged.join(judged, "photo_id", "anti")["old"].explode().drop_nulls().unique()
    categories, classes = merged_categories(before, labels, set(unjudged))
    changed, stored = 0, _counts(store, previous or "")
    if before:
        replaced = _differing_pairs(old_boxes, boxes, judged)
        changed = len(_among(replaced, old_judged.rename({"old": "tasks"})))
        old_boxes = old_boxes.join(replaced, PAIR, "anti")
        boxes = boxes.join(replaced, PAIR, "semi", maintain_order="left")
        both = judged.join(old_judged, "photo_id", "full", coalesce=True)
        judged = both.select("photo_id", pl.col("tasks").fill_null([]).list.set_union(pl.col("old").fill_null([])))
    pairs = int(judged["tasks"].list.len().sum())
    added = pairs - int(old_judged["old"].list.len().sum())
    quoted = before.quoted if before and labels.quoted is None else labels.quoted or ()
    same = before and (before.categories, before.classes, before.pairs, before.labels) == (categories, classes, *stored)
    if previous and before and same and quoted == before.quoted and not added and not changed:
        return LabelChange(previous, 0, 0, before.labels)

    first_id = (old_boxes.select(pl.col("label_id").max()).item() or 0) + 1
    boxes = boxes.with_columns(
        label_id=pl.int_range(first_id, first_id + pl.len()),
        box_id=pl.Series(box_ids(boxes.select(COORDINATES).to_numpy(), "true")),
    )
    digests = map(_digest, (boxes, labels.photos.select("photo_id", "tasks"), labels.categories))
    key = fingerprint(dataset, previous, *digests)
    boxes = pl.concat([old_boxes, boxes.select(old_boxes.columns)])
    # A stopped import may have left a set under this key, from which photos were forgotten since.
    while _counts(store, key) not in ((0, 0), (pairs, 0), (pairs, len(boxes))):
        key = fingerprint(key)
    store.append(JUDGED, judged.with_columns(label_set=pl.lit(key)))
    store.append(LABELS, boxes.with_columns(label_set=pl.lit(key)))
    difficult = tuple(boxes.filter("difficult")["label_id"])
    label_set = LabelSet(dataset, source, previous, categories, classes, pairs, len(boxes), difficult, quoted)
    label_sets.publish(key, label_set)
    return LabelChange(key, added, changed, len(boxes))


def merged_categories(
    before: LabelSet | None, labels: Labels | None, elsewhere: Container[str] = ()
) -> tuple[tuple[Category, ...], dict[str, str]]:
    """A dataset's categories and classes after an import, whose ids hold.

    An older task gives up an id that the import uses, unless it is among those judged `elsewhere`, on other photos.
    """
    new = [Category(**row) for row in labels.categories.iter_rows(named=True)] if labels else []
    taken = {category.source_id for category in new}
    categories = {
        old.task: replace(old, source_id=None) if old.source_id in taken and old.task not in elsewhere else old
        for old in (before.categories if before else ())
    }
    categories |= {each.task: each for each in new if each.source_id is not None or each.task not in categories}
    classes = dict(labels.classes) if labels else {}
    renumbered = set(classes.values())
    kept = {id_: name for id_, name in before.classes.items() if name not in renumbered} if before else {}
    return tuple(categories.values()), kept | classes


def _counts(store: Store, label_set: str) -> tuple[int, int]:
    """How many pairs and labels the tables have of a set."""
    pairs = store.scan(JUDGED).filter(label_set=label_set).select(pl.col("tasks").list.len().sum())
    return pairs.collect().item(), store.scan(LABELS).filter(label_set=label_set).select(pl.len()).collect().item()


def _differing_pairs(old: pl.DataFrame, new: pl.DataFrame, judged: pl.DataFrame) -> pl.DataFrame:
    """The pairs in `judged` whose boxes differ between `old` and `new`."""
    was, is_now = (
        boxes.group_by(PAIR).agg(digest=pl.struct(*CONTENT, "difficult").hash().sum()) for boxes in (old, new)
    )
    both = was.join(is_now, PAIR, "full", coalesce=True)
    return _among(both.filter(pl.col("digest").ne_missing(pl.col("digest_right"))).select(PAIR), judged)


def _among(pairs: pl.DataFrame, judged: pl.DataFrame) -> pl.DataFrame:
    return pairs.join(judged, "photo_id").filter(pl.col("tasks").list.contains(pl.col("task"))).select(PAIR)


def _digest(rows: pl.DataFrame) -> str:
    return content_id(rows.hash_rows().to_numpy().tobytes())
