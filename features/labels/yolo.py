"""YOLO boxes and polygons, as Ultralytics reads them. Each class is a task, judged on every photo of every split."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from ...domain.errors import AffordexError
from .assembly import assemble, merge
from .fractions import NeedsPhotos
from .geometry import bounds, centred
from .neighbours import upright_size
from .places import error_at, opening, read_text, task_at
from .tables import BOXES, CATEGORIES, PHOTOS, Labels
from .yolo_datasets import Dataset, read_dataset
from .yolo_files import absolute, holds_rows, texts_under
from .yolo_settings import YAML, is_name_list

Row = tuple[int, float, float, float, float]
"""The class, and x, y, w, h as fractions of the photo."""


def recognises(path: Path) -> bool:
    """A file with only names counts where label files lie by it, since tools leave one beside other formats too."""
    if names_splits(path):
        return True
    has_names = _has_key(path, b"names") if path.suffix.lower() in YAML else is_name_list(path)
    return has_names and any(map(holds_rows, texts_under(path.parent)))


def names_splits(path: Path) -> bool:
    """Whether it is a data.yaml or a Darknet .data file that says where the photos are."""
    keyed = path.suffix.lower() in (*YAML, ".data")
    return keyed and _has_key(path, b"names|nc") and _has_key(path, b"train|val|valid|validation|test")


def _has_key(path: Path, keys: bytes) -> bool:
    return re.search(rb"\b(%b)[\"']?\s*[:=]" % keys, opening(path), re.IGNORECASE) is not None


def read(paths: Sequence[Path], photos: Path | None) -> Labels:
    """A file that names splits speaks for all below it. One with only names does so down to the next such file."""
    settings = [path for path in paths if names_splits(path)]
    lists = {path.parent: path for path in paths if not any(path.is_relative_to(own.parent) for own in settings)}
    datasets = {path: read_dataset(path, photos) for path in settings}
    for folder, path in lists.items():
        below = [other for other in lists if other != folder and other.is_relative_to(folder)]
        datasets[path] = read_dataset(path, photos, below)
    if len(lists) > 1:
        root = Path(os.path.commonpath([dataset.root for dataset in datasets.values()]))
        datasets = {path: replace(dataset, root=root) for path, dataset in datasets.items()}
    return merge({path: _labels(dataset, path, photos) for path, dataset in datasets.items()})


def _labels(dataset: Dataset, path: Path, photos: Path | None) -> Labels:
    tasks = {index: task_at(name, path, f"names[{index}]") for index, name in dataset.names.items()}
    entries, rows, unjudged = [], [], []
    for photo, label in dataset.photos.items():
        name, found = _file_name(photo, dataset.root, photos), _rows(label, dataset)
        size = upright_size(photo)
        entries.append((name, *(size or (None, None))))
        # A photo of unknown size has lost its boxes, and must not pass for one in which nothing suits.
        if size is None or photo in dataset.unlabelled:
            unjudged.append(name)
            continue
        width, height = size
        rows += [(name, tasks[index], x * width, y * height, w * width, h * height) for index, x, y, w, h in found]
    judged = pl.DataFrame(entries, {name: PHOTOS[name] for name in ("file_name", "width", "height")}, orient="row")
    if len(judged) and judged["width"].is_null().all():
        raise NeedsPhotos(f"{path}: YOLO boxes are fractions of their photos, and none was found. Give PHOTOS.")
    for name in judged.filter(pl.col("file_name").is_duplicated())["file_name"].head(1):
        raise AffordexError(f"{path}: two photos would be named {name!r}. Give a PHOTOS folder that holds both.")
    boxes = pl.DataFrame(rows, {name: BOXES[name] for name in ("file_name", "task", "x", "y", "w", "h")}, orient="row")
    # A class's id is its index plus 1, as in Ultralytics' own COCO files.
    categories = pl.DataFrame([(tasks[i], dataset.names[i], str(i + 1)) for i in tasks], CATEGORIES, orient="row")
    labels = assemble(judged, boxes, categories, {str(index): task for index, task in tasks.items()})
    known = pl.when(pl.col("file_name").is_in(unjudged)).then(pl.lit([], PHOTOS["tasks"])).otherwise("tasks")
    return replace(labels, photos=labels.photos.with_columns(tasks=known))


def _file_name(photo: Path, root: Path, photos: Path | None) -> str:
    """Relative to the data set's root, unless the photos are a part of it or lie elsewhere."""
    bases = [root]
    if photos is not None:
        folder = absolute(photos)
        bases = [folder, root] if folder.is_relative_to(root) else [root, folder]
    base = next((base for base in bases if photo.parent.is_relative_to(base)), photo.anchor)
    return photo.relative_to(base).as_posix()


def _rows(label: Path, dataset: Dataset) -> list[Row]:
    """Like Ultralytics, takes a missing file as an empty one, and a repeated row once."""
    return list(dict(_parse(label, dataset)).values()) if label.exists() else []


def _parse(label: Path, dataset: Dataset) -> Iterator[tuple[tuple[float, ...], Row]]:
    """Each row's numbers, and its box."""
    for number, line in enumerate(read_text(label).splitlines(), 1):
        if words := line.split():
            try:
                numbers = tuple(map(float, words))
                yield numbers, _row(numbers[:5] if dataset.has_keypoints else numbers, dataset)
            except ValueError as error:
                raise error_at(label, f"line {number}", f"{error}.") from None


def _row(numbers: Sequence[float], dataset: Dataset) -> Row:
    index, *values = numbers
    if index not in dataset.names:
        raise ValueError(f"class {index:g} is not among the {len(dataset.names)} names of the data set")
    if len(values) < 4 or len(values) % 2:
        extra = ". Remove the confidence or track id at the end" if len(values) == 5 else ""
        raise ValueError(f"a class is followed by 4 numbers or by a polygon's points, and here by {len(values)}{extra}")
    # Boxes may reach past the edge. Far more than that is a file in pixels.
    for value in values:
        if not -2 <= value <= 3:
            raise ValueError(f"{value:g} is not a fraction of the photo's width or height")
    if len(values) == 4:
        return int(index), *centred(*values)
    if len(values) % 3 == 1 and 2 in values[6::3]:
        raise ValueError("these are keypoints, and no polygon. Give their kpt_shape in a data.yaml")
    return int(index), *bounds(zip(values[::2], values[1::2], strict=True))
