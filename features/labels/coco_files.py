"""The layout that COCO and COCO-Tasks files share, checked and as tables."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec
import polars as pl

from ...domain.boxes import COORDINATES
from .assembly import MAX_SIDE, tidy_path
from .file_names import plain_name
from .geometry import bounds, rotated
from .json_files import Box, Id, box_columns, id_column, id_text, read_json
from .lvis import LISTS
from .places import refuse

ANNOTATION = "annotations[{index}]"


class _Image(msgspec.Struct, gc=False):
    id: Id
    file_name: str | None = None
    coco_url: str | None = None
    width: float | None = None
    height: float | None = None
    neg_category_ids: list[Id] | None = None
    not_exhaustive_category_ids: list[Id] | None = None

    @property
    def name(self) -> str:
        """LVIS has only COCO's address, which ends in the photo's folder and name."""
        return self.file_name or "/".join(plain_name(self.coco_url or "").split("/")[-2:])


class _Attributes(msgspec.Struct, gc=False):
    rotation: float | None = None


class _Annotation(msgspec.Struct, gc=False):
    image_id: Id
    category_id: Id
    bbox: Box
    id: Id | None = None
    area: float | None = None
    iscrowd: bool | float | None = None
    coco_class: Id | None = msgspec.field(default=None, name="COCO_category_id")
    attributes: _Attributes | list[msgspec.Raw] | str | None = None
    bbox_mode: Literal[0, 1] | None = None

    @property
    def box(self) -> Box:
        """detectron2's mode 0 gives corners, and CVAT gives a turned box as it was before the turn."""
        box = bounds([self.bbox[:2], self.bbox[2:]]) if self.bbox_mode == 0 else self.bbox
        return rotated(box, self.attributes.rotation or 0) if isinstance(self.attributes, _Attributes) else box


class _Category(msgspec.Struct, gc=False):
    id: Id
    name: str | int
    supercategory: Id | list[msgspec.Raw] | None = None


class _Document(msgspec.Struct):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category] = []


@dataclass(frozen=True)
class CocoFile:
    path: Path
    photos: pl.DataFrame
    """file_name, source_id, width, height, and in an LVIS file its lists of category ids."""
    boxes: pl.DataFrame
    """One row an annotation: file_name, source_id, category_id, coco_class, x, y, w, h, area, iscrowd."""
    categories: pl.DataFrame
    """source_id, name, supercategory."""
    quoted: tuple[str, ...]
    """As in `Labels`."""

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
            "supercategory": pl.Series([str(each.supercategory) for each in document.categories], dtype=pl.String),
        }
    )
    reused = pl.col("name") != pl.col("name").first().over("source_id")
    refuse(categories, reused, path, "categories[{index}]", "an earlier category has the id {source_id} too.")
    lists = {"category_id": document.categories, "image_id": document.images}
    quoted = tuple(key for key, rows in lists.items() if _are_quoted([row.id for row in rows]))
    return CocoFile(path, photos, _boxes(document.annotations, photos, path), categories, quoted)


def _are_quoted(ids: list[Id]) -> bool:
    return all(isinstance(id_, str) for id_ in ids) and any(str(id_).isdigit() for id_ in ids)


def _photos(images: list[_Image], path: Path) -> pl.DataFrame:
    photos = pl.DataFrame(
        {
            "file_name": pl.Series([image.name for image in images], dtype=pl.String),
            "source_id": id_column(image.id for image in images),
            "width": pl.Series([image.width for image in images], dtype=pl.Float64),
            "height": pl.Series([image.height for image in images], dtype=pl.Float64),
        }
    ).with_columns(tidy_path(pl.col("file_name")))
    if any(image.neg_category_ids is not None for image in images):
        lists = {key: [list(map(id_text, getattr(image, key) or ())) for image in images] for key in LISTS}
        photos = photos.hstack(pl.DataFrame(lists, dict.fromkeys(LISTS, pl.List(pl.String))))
    name, id_, size = pl.col("file_name"), pl.col("source_id"), pl.col("width", "height")
    for wrong, cause in [
        (name == "", "file_name is missing or empty."),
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
            **box_columns([row.box for row in annotations]),
            "area": pl.Series([row.area for row in annotations], dtype=pl.Float64),
            "iscrowd": pl.Series([bool(row.iscrowd) for row in annotations], dtype=pl.Boolean),
        }
    ).join(photos.select("file_name", image_id="source_id"), on="image_id", how="left", maintain_order="left")
    refuse(boxes, pl.col("file_name").is_null(), path, ANNOTATION, "no entry of images has the id {image_id}.")
    finite = pl.all_horizontal(pl.col(*COORDINATES, "area").is_finite())
    refuse(boxes, ~finite, path, ANNOTATION, "bbox [{x}, {y}, {w}, {h}] and area {area} must be finite numbers.")
    return boxes.drop("image_id")
