"""Labels as a folder that Ultralytics trains on."""

from collections.abc import Mapping
from pathlib import Path, PureWindowsPath

import polars as pl
import yaml

from ...domain.errors import AffordexError
from ...storage.paths import read_bytes
from .tables import Labels
from .yolo_files import label_file


def write_yolo(labels: Labels, out: Path, files: Mapping[str, Path]) -> None:
    """Boxes are clipped, since Ultralytics drops a photo for a box past its edge. Crowds have no form in YOLO."""
    require_empty(out)
    unsized = labels.photos.filter(pl.col("width").is_null() | pl.col("height").is_null())
    for name in unsized.join(labels.boxes, on="file_name", how="semi")["file_name"].head(1):
        raise AffordexError(f"YOLO boxes are fractions of their photo, and the size of {name!r} is not known.")
    places = _places(labels.photos["file_name"], out.absolute())
    lines = _lines(labels)
    for name, photo in places.items():
        label = label_file(photo)
        for folder in (photo.parent, label.parent):
            folder.mkdir(parents=True, exist_ok=True)
        label.write_text(lines.get(name, ""), encoding="utf-8")
        if name in files:
            # A copy, since Ultralytics rewrites the JPEGs that it takes for damaged.
            photo.write_bytes(read_bytes(files[name]))
    relative = (photo.relative_to(out.absolute()).parts for photo in places.values())
    folders = sorted({"/".join(parts[: parts.index("images") + 1]) for parts in relative})
    split = folders[0] if len(folders) == 1 else folders
    settings = {"train": split, "val": split[:], "names": dict(enumerate(labels.categories["name"]))}
    out.mkdir(exist_ok=True)
    (out / "data.yaml").write_text(yaml.safe_dump(settings, allow_unicode=True, sort_keys=False), encoding="utf-8")


def require_empty(out: Path) -> None:
    if out.exists() and any(out.iterdir()):
        raise AffordexError(f"{out} is not empty, and old label files would mix with the new. Name a new folder.")


def _places(names: pl.Series, out: Path) -> dict[str, Path]:
    """Where each photo goes: always inside `out`, and under a folder named `images`."""
    places: dict[str, Path] = {}
    owners: dict[Path, str] = {}
    for name in names:
        written = PureWindowsPath(name)
        parts = [part for part in written.parts if part not in ("..", written.anchor)]
        places[name] = out.joinpath(*(parts if "images" in parts[:-1] else ["images", *parts]))
        if (owner := owners.setdefault(label_file(places[name]), name)) != name:
            raise AffordexError(f"{owner!r} and {name!r} would share one YOLO label file. Rename one of them.")
    return places


def _lines(labels: Labels) -> dict[str, str]:
    x, y, w, h, width, height = (pl.col(name) for name in ("x", "y", "w", "h", "width", "height"))
    left, right = (x / width).clip(0, 1), ((x + w) / width).clip(0, 1)
    top, bottom = (y / height).clip(0, 1), ((y + h) / height).clip(0, 1)
    numbers = [(left + right) / 2, (top + bottom) / 2, right - left, bottom - top]
    line = pl.format("{} {} {} {} {}\n", "index", *(number.round(10) for number in numbers))
    lines = (
        labels.boxes.join(labels.photos.select("file_name", "width", "height"), on="file_name", maintain_order="left")
        .join(labels.categories.select("task").with_row_index(), on="task", maintain_order="left")
        .filter(~pl.col("iscrowd"), right > left, bottom > top)
        .select("file_name", line=line)
        .group_by("file_name")
        .agg(pl.col("line").str.join(""))
    )
    return dict(lines.iter_rows())
