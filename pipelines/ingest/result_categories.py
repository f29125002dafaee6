"""What the `category_id`s of another system's results mean. A numbering must explain every row, and be the only one."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from ...domain.errors import AffordexError
from ...features.labels.coco_classes import COCO_IDS
from ...store.catalogue import Category
from .result_photos import stem_id

Numbering = Mapping[str, str]
"""A name for each `category_id`."""
ADVICE = "Add each row's category_name."


def classes_of(results: pl.DataFrame, categories: Sequence[Category], classes: Numbering, file: Path) -> pl.Expr:
    """Each detection's class, given the labels' categories and classes. It is null where there are no labels to ask."""
    given = pl.coalesce(pl.selectors.by_name("class", "coco_class", require_all=False))
    used = set(results.filter(given.is_null())["category_id"])
    ultralytics = from_ultralytics(results)
    # COCO's ids are the rule for results, but small numbers may as well count the labels' own classes.
    may_count_tasks = used <= {str(number) for number in range(len(categories) + 1)}
    is_coco = classes.items() <= COCO_IDS.items() and (bool(classes) or not may_count_tasks)
    if is_coco and not ultralytics and used <= set(COCO_IDS):
        return pl.coalesce(given, _named(COCO_IDS))
    if not categories:
        return given
    return pl.coalesce(given, _named(_numbering(used, classes, _are_indices(categories, classes), ultralytics, file)))


def tasks_of(results: pl.DataFrame, categories: Sequence[Category], classes: Numbering, file: Path) -> pl.Expr:
    """Each prediction's task: its `category_name` if that is a task, else by its id. Null for a name that is none."""
    name, id_ = pl.col("class"), pl.col("category_id")
    is_task = name.is_in([category.task for category in categories])
    by_name = pl.when(is_task).then(name)
    named, rest = results.filter(is_task), results.filter(~is_task.fill_null(False))
    indices = _are_indices(categories, classes)
    own = classes if indices else _own_ids(categories, set(rest["category_id"]), file)
    # Names whose ids are not the labels' own show that the file's ids are its own affair, as are those of an export.
    other_ids = "file_name" in results.columns or named.select((_named(own).ne_missing(name)).any()).item()
    needs_id = name.is_null() | (not other_ids and id_.is_in(list(own)))
    used = set(rest.filter(needs_id)["category_id"])
    numbering = _numbering(used, own, indices, from_ultralytics(results), file)
    return pl.coalesce(by_name, pl.when(needs_id).then(_named(numbering)))


def _own_ids(categories: Sequence[Category], used: set[str], file: Path) -> Numbering:
    own: dict[str, str] = {}
    for category in categories:
        id_ = category.source_id
        if id_ is not None and own.setdefault(id_, category.task) != category.task and id_ in used:
            raise AffordexError(
                f"{file}: category_id {id_} is both {own[id_]!r} and {category.task!r} in the labels. {ADVICE}"
            )
    return own


def _numbering(used: set[str], own: Numbering, indices: bool, ultralytics: bool, file: Path) -> Numbering:
    readings = _readings(own, indices, ultralytics)
    fitting = [reading for reading in readings if used <= set(reading)]
    if not fitting:
        unexplained = min((sorted(used - set(reading)) for reading in readings), key=len)
        known = ", ".join(f"{id_} is {name!r}" for id_, name in list(readings[0].items())[:3])
        raise AffordexError(
            f"{file}: the labels do not explain category_id {unexplained[0]}. "
            f"{f'By them, {known}' if known else 'They have no ids'}. {ADVICE}"
        )
    for id_ in sorted(used):
        if len(names := list(dict.fromkeys(reading[id_] for reading in fitting))) > 1:
            raise AffordexError(
                f"{file}: category_id {id_} may be {names[0]!r} or {names[1]!r}, since tools number these classes in "
                f"more than one way. {ADVICE}"
            )
    return fitting[0]


def _readings(own: Numbering, indices: bool, ultralytics: bool) -> list[Numbering]:
    """The numberings that the file's writer may have used."""
    if not (indices or ultralytics) or not all(id_.isdecimal() for id_ in own):
        return [own]
    names = [own[id_] for id_ in sorted(own, key=int)]
    from_one = {str(int(id_) + 1): name for id_, name in own.items()} if indices or "0" in own else own
    by_place = {str(place): name for place, name in enumerate(names, 1)}
    # On COCO itself, YOLO's tools write COCO's ids, which have gaps.
    return [from_one, by_place if ultralytics else own, *([COCO_IDS] if names == list(COCO_IDS.values()) else [])]


def _are_indices(categories: Sequence[Category], classes: Numbering) -> bool:
    """Whether the labels are YOLO's, whose classes count from 0 and whose categories count from 1."""
    numbered = [(id_, category.task) for category in categories if (id_ := category.source_id)]
    return bool(numbered) and all(id_.isdecimal() and classes.get(str(int(id_) - 1)) == task for id_, task in numbered)


def from_ultralytics(results: pl.DataFrame) -> bool:
    """It gives each row a file name and an id made of that, names no class, and counts classes from 1."""
    if "file_name" not in results.columns or results["class"].is_not_null().any() or "0" in results["category_id"]:
        return False
    return all(id_ == stem_id(name) for id_, name in results.select("source_id", "file_name").unique().iter_rows())


def _named(numbering: Numbering) -> pl.Expr:
    return pl.col("category_id").replace_strict(numbering, default=None, return_dtype=pl.String)
