"""Ties the rows of another system's COCO results to a dataset's photos."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import Literal

import polars as pl

from ...domain.errors import AffordexError
from ...features.labels.fractions import are_fractions, scaled
from ...features.labels.results import read_results
from .file_names import respelled
from .photo_rows import PhotoRow

Reading = dict[str, list[PhotoRow]]
"""The photos that each `image_id` may be, for those that may be one."""
Strangers = Literal["refuse", "skip"]


def results_for(file: Path, entries: Iterable[PhotoRow], strangers: Strangers) -> tuple[pl.DataFrame, int]:
    """The file's rows in pixels, with their `photo_id`, and how many rows are about other photos.

    `strangers` is for ids that are no photo of the dataset, where no file name shows that the other ids are right.
    """
    results, entries = read_results(file), list(entries)
    keys = [key for key in ("source_id", "file_name") if key in results.columns]
    named = results.select(keys).unique(maintain_order=True)
    ids = named["source_id"].to_list()
    if "file_name" in keys:
        candidates = by_file_name(named.rows(), entries)
    else:
        reading = _by_id(ids, entries, strangers, file)
        candidates = [reading.get(id_, []) for id_ in ids]
    for row, photos in zip(named.iter_rows(), candidates, strict=True):
        if len(photos) > 1:
            first, second = (entry.path or entry.file_name for entry in photos[:2])
            raise AffordexError(f"{file}: the photo {row[-1]} may be {first} or {second}. Give each its own dataset.")
    if ids and not any(candidates):
        raise AffordexError(
            f"{file}: no image_id in it, such as {named.row(0)[-1]}, is a photo of this dataset. "
            "Import the labels that give the ids, with --labels."
        )
    found = [photos[0] for photos in candidates if photos]
    rows = [(entry.photo_id, entry.file_name, entry.width, entry.height) for entry in found]
    schema = {"photo_id": pl.String, "name": pl.String, "width": pl.Int32, "height": pl.Int32}
    photos = named.filter(pl.Series(map(bool, candidates), dtype=pl.Boolean))
    known = results.join(photos.hstack(pl.DataFrame(rows, schema, orient="row")), keys, maintain_order="left")
    if are_fractions(results):
        known = known.with_columns(scaled(known.with_columns(file_name="name"), file).select("x", "y", "w", "h"))
    return known.drop("name", "width", "height"), len(results) - len(known)


def stem_id(file_name: str) -> str:
    """The `image_id` that Ultralytics and YOLOv5 make of a file's name."""
    stem = PurePosixPath(file_name).stem
    return str(int(stem)) if stem.isdecimal() else stem


def by_file_name(named: Sequence[tuple[str, ...]], entries: Sequence[PhotoRow]) -> list[list[PhotoRow]]:
    """A row's `file_name` decides. Its id only chooses among namesakes, unless it was made of the name."""
    names = {name for _, name in named}
    exact = _reading(names, entries, lambda entry: {entry.file_name, entry.path})
    ending = _reading(names, entries, lambda entry: {PurePosixPath(entry.path or entry.file_name).name})
    places = {entry.path or entry.file_name: entry for entry in entries}
    rest = sorted(names - set(exact) - set(ending))
    loose = respelled(rest, [(entry.file_name, place) for place, entry in places.items()])
    candidates = []
    for id_, name in named:
        photos = exact.get(name) or ending.get(name) or ([places[loose[name]]] if name in loose else [])
        if id_ == stem_id(name):
            # Ultralytics leaves out the folders, so a photo at the top is no likelier than its namesakes.
            candidates.append(ending.get(name, photos))
        else:
            candidates.append([entry for entry in photos if entry.source_id == id_] or photos)
    return candidates


def _by_id(ids: Sequence[str], entries: Sequence[PhotoRow], strangers: Strangers, file: Path) -> Reading:
    """By the labels' ids if they explain every row, else by the store's ids or by file names if those do."""
    wanted = set(ids)
    by_id = _reading(wanted, entries, lambda entry: {entry.source_id} if entry.source_id else _names(entry))
    if len(by_id) == len(wanted):
        return by_id
    if own := _reading(wanted, entries, lambda entry: {entry.photo_id, entry.image_id}):
        for id_ in (id_ for id_ in ids if id_ not in own):
            raise AffordexError(f"{file}: the dataset has no photo with the id {id_}.")
        return own
    by_name = _reading(wanted, entries, lambda entry: {stem_id(entry.file_name), entry.file_name})
    if len(by_name) == len(wanted) or not by_id:
        return by_name
    if all(id_ in _names(entry) for id_, photos in by_id.items() for entry in photos):
        return by_id
    numbers = {entry.source_id for entry in entries}
    shifted = any(all(id_.isdecimal() and str(int(id_) + step) in numbers for id_ in ids) for step in (-1, 1))
    if strangers == "refuse" or shifted or set(by_name) - set(by_id):
        raise AffordexError(
            f"{file}: image_id {next(id_ for id_ in ids if id_ not in by_id)} is no photo of this dataset's labels, so "
            "the file may number its photos in another way. Add each row's file_name, or remove the other photos' rows."
        )
    return by_id


def _reading(wanted: set[str], entries: Iterable[PhotoRow], names: Callable[[PhotoRow], Iterable]) -> Reading:
    reading = defaultdict(list)
    for entry in entries:
        for name in wanted.intersection(names(entry)):
            reading[name].append(entry)
    return dict(reading)


def _names(entry: PhotoRow) -> set[str]:
    """The file's name, with or without the extension, and the number that it ends in."""
    path = PurePosixPath(entry.file_name)
    digits = path.stem[len(path.stem.rstrip("0123456789")) :]
    return {entry.file_name, path.name, path.stem, *([str(int(digits))] if digits else [])}
