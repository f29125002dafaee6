"""YOLO boxes and polygons, as Ultralytics reads them. Each class is a task, judged on every photo of every split."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from ...domain.errors import AffordexError
from .assembly import assemble, merge
from .photo_sizes import upright_size
from .places import error_at, opening, read_text, task_at
from .tables import BOXES, CATEGORIES, PHOTOS, Labels
from .yolo_datasets import Dataset, read_dataset

Row = tuple[int, float, float, float, float]
"""The class, and x, y, w, h as fractions of the photo."""


def recognises(path: Path) -> bool:
    start = opening(path)
    return all(re.search(rb"\b(%b)[\"']?\s*:" % keys, start) for keys in (b"names|nc", b"train|val|test"))


def read(paths: Sequence[Path], photos: Path | None) -> Labels:
    return merge({path: _read_dataset(path, photos) for path in paths})


def _read_dataset(path: Path, photos: Path | None) -> Labels:
    dataset = read_dataset(path, photos)
    tasks = {index: task_at(name, path, f"names[{index}]") for index, name in dataset.names.items()}
    sizes, rows = [], []
    for photo, label in dataset.photos.items():
        name, found = _file_name(photo, dataset.root, photos), _rows(label, dataset)
        if (size := upright_size(photo)) is None:
            sizes.append((name, None, None))
            continue
        width, height = size
        sizes.append((name, width, height))
        rows += [(name, tasks[index], x * width, y * height, w * width, h * height) for index, x, y, w, h in found]
    judged = pl.DataFrame(sizes, {name: PHOTOS[name] for name in ("file_name", "width", "height")}, orient="row")
    if judged["width"].is_null().all():
        raise AffordexError(f"{path}: YOLO boxes are fractions of their photos, and none was found. Give PHOTOS.")
    for name in judged.filter(pl.col("file_name").is_duplicated())["file_name"].head(1):
        raise AffordexError(f"{path}: two photos would be named {name!r}. Give a PHOTOS folder that holds both.")
    boxes = pl.DataFrame(rows, {name: BOXES[name] for name in ("file_name", "task", "x", "y", "w", "h")}, orient="row")
    categories = pl.DataFrame([(tasks[i], dataset.names[i], str(i)) for i in tasks], CATEGORIES, orient="row")
    labels = assemble(judged, boxes, categories, {str(index): task for index, task in tasks.items()})
    # A photo of unknown size has lost its boxes, and must not pass for one in which nothing suits.
    known = pl.when(pl.col("width").is_not_null()).then("tasks").otherwise(pl.lit([], PHOTOS["tasks"]))
    return replace(labels, photos=labels.photos.with_columns(tasks=known))


def _file_name(photo: Path, root: Path, photos: Path | None) -> str:
    """Relative to the data set's root, unless the photos are a part of it or lie elsewhere."""
    bases = [root]
    if photos is not None:
        folder = Path(os.path.normpath(photos.absolute()))
        bases = [folder, root] if folder.is_relative_to(root) else [root, folder]
    base = next((base for base in bases if photo.parent.is_relative_to(base)), photo.anchor)
    return photo.relative_to(base).as_posix()


def _rows(label: Path, dataset: Dataset) -> list[Row]:
    """Like Ultralytics, takes a missing file as an empty one, and a repeated row once."""
    return list(dict.fromkeys(_parse(label, dataset))) if label.exists() else []


def _parse(label: Path, dataset: Dataset) -> Iterator[Row]:
    for number, line in enumerate(read_text(label).splitlines(), 1):
        if words := line.split():
            try:
                yield _row(words[:5] if dataset.has_keypoints else words, dataset)
            except ValueError as error:
                raise error_at(label, f"line {number}", f"{error}.") from None


def _row(words: list[str], dataset: Dataset) -> Row:
    index, *values = map(float, words)
    if index not in dataset.names:
        raise ValueError(f"class {words[0]} is not among the {len(dataset.names)} names of the data set")
    if len(values) < 4 or len(values) % 2:
        raise ValueError(f"a class is followed by 4 numbers or by a polygon's points, and here by {len(values)}")
    # Boxes may reach past the edge. Far more than that is a file in pixels.
    for value in values:
        if not -2 <= value <= 3:
            raise ValueError(f"{value:g} is not a fraction of the photo's width or height")
    if len(values) == 4:
        x, y, w, h = values
        return int(index), x - w / 2, y - h / 2, w, h
    x, y = min(values[::2]), min(values[1::2])
    return int(index), x, y, max(values[::2]) - x, max(values[1::2]) - y
