"""The layout that COCO and COCO-Tasks files share, checked and as tables."""

from dataclasses import dataclass
from pathlib import Path

import msgspec
import polars as pl

from ...domain.boxes import COORDINATES
from .assembly import MAX_SIDE, tidy_path
from .json_files import Box, Id, box_columns, id_column, read_json
from .places import refuse

ANNOTATION = "annotations[{index}]"


class _Image(msgspec.Struct, gc=False):
    id: Id
    file_name: str
    width: float | None = None
    height: float | None = None


class _Annotation(msgspec.Struct, gc=False):
    image_id: Id
    category_id: Id
    bbox: Box
    id: Id | None = None
    area: float | None = None
    iscrowd: bool | float | None = None
    coco_class: Id | None = msgspec.field(default=None, name="COCO_category_id")


class _Category(msgspec.Struct, gc=False):
    id: Id
    name: str | int


class _Document(msgspec.Struct):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category] = []


@dataclass(frozen=True)
class CocoFile:
    path: Path
    photos: pl.DataFrame
    """file_name, source_id, width, height."""
    boxes: pl.DataFrame
    """One row an annotation: file_name, source_id, category_id, coco_class, x, y, w, h, area, iscrowd."""
    categories: pl.DataFrame
    """source_id, name."""

    @property
    def holds_preferences(self) -> bool:
        """Whether the categories say "preferred or not", as in COCO-Tasks, and name no objects."""
        names = set(self.categories["name"])
        return names == {"preferred", "non_preferred"} or self.boxes["coco_class"].is_not_null().any()


def read_coco_file(path: Path) -> CocoFile:
    document = read_json(path, _Document, "COCO labels are an object with images, annotations and categories.")
    photos = _photos(document.images, path)
    categories = pl.DataFrame(
        {
            "source_id": id_column(category.id for category in document.categories),
            "name": pl.Series([str(category.name) for category in document.categories], dtype=pl.String),
        }
    )
    reused = pl.col("name") != pl.col("name").first().over("source_id")
    refuse(categories, reused, path, "categories[{index}]", "an earlier category has the id {source_id} too.")
    return CocoFile(path, photos, _boxes(document.annotations, photos, path), categories)


def _photos(images: list[_Image], path: Path) -> pl.DataFrame:
    photos = pl.DataFrame(
        {
            "file_name": pl.Series([image.file_name for image in images], dtype=pl.String),
            "source_id": id_column(image.id for image in images),
            "width": pl.Series([image.width for image in images], dtype=pl.Float64),
            "height": pl.Series([image.height for image in images], dtype=pl.Float64),
        }
    ).with_columns(tidy_path(pl.col("file_name")))
    name, id_, size = pl.col("file_name"), pl.col("source_id"), pl.col("width", "height")
    for wrong, cause in [
        (name == "", "file_name is empty."),
        (name != name.first().over(id_), "an earlier image has the id {source_id} too."),
        (id_ != id_.first().over(name), "{file_name!r} is listed earlier under another id."),
        (pl.any_horizontal(~size.is_between(-1, MAX_SIDE)), "{width} x {height} is not the size of a photo."),
    ]:
        refuse(photos, wrong, path, "images[{index}]", cause)
    # Tools that never opened the photo write 0 or -1.
    return photos.unique("file_name", keep="first", maintain_order=True).with_columns(pl.when(size >= 1).then(size))


def _boxes(annotations: list[_Annotation], photos: pl.DataFrame, path: Path) -> pl.DataFrame:
    boxes = pl.DataFrame(
        {
            "source_id": id_column([row.id for row in annotations]),
            "image_id": id_column([row.image_id for row in annotations]),
            "category_id": id_column([row.category_id for row in annotations]),
            "coco_class": id_column([row.coco_class for row in annotations]),
            **box_columns([row.bbox for row in annotations]),
            "area": pl.Series([row.area for row in annotations], dtype=pl.Float64),
            "iscrowd": pl.Series([bool(row.iscrowd) for row in annotations], dtype=pl.Boolean),
        }
    ).join(photos.select("file_name", image_id="source_id"), on="image_id", how="left", maintain_order="left")
    refuse(boxes, pl.col("file_name").is_null(), path, ANNOTATION, "no entry of images has the id {image_id}.")
    finite = pl.all_horizontal(pl.col(*COORDINATES, "area").is_finite())
    refuse(boxes, ~finite, path, ANNOTATION, "bbox [{x}, {y}, {w}, {h}] and area {area} must be finite numbers.")
    return boxes.drop("image_id")
