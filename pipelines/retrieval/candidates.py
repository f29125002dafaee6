"""Gathers the boxes and embeddings of some photos into what a scorer reads, from a store or from fresh features."""

import functools
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import polars as pl
from duckdb import DuckDBPyConnection

from ...domain.boxes import COORDINATES, WHOLE_PHOTO
from ...features.detectors import known_classes
from ...features.detectors.base import KEPT_BOXES
from ...features.encoders import Embeddings
from ...features.extract import Known, extract
from ...features.images.photos import Photo
from ...models.candidates import Candidates
from ...queries.connection import fetch
from ...store.catalogue import FeatureSettings
from ...store.schemas import EMBEDDINGS
from ...store.tables import Store
from ..enrolment.rows import embeddings_in
from ..ingest.settings import recipe_of
from ..training.weights import declared_name

Value = TypeVar("Value")

CHUNK_PHOTOS = 256


@dataclass(frozen=True)
class Chunk:
    """Some photos and their candidates. The frames name the rows of the arrays, in the same order."""

    photos: pl.DataFrame
    """photo_id, image_id, width, height, and whatever else the caller had."""
    boxes: pl.DataFrame
    """photo_id, box_id, x, y, w, h, class, confidence, rank."""
    candidates: Candidates

    def take(self, photos: np.ndarray) -> "Chunk":
        return Chunk(self.photos[photos], self.boxes[self.candidates.rows_of(photos)], self.candidates.take(photos))

    def places(self, rows: np.ndarray) -> list[tuple[str, str | None, int, float, float, float, float]]:
        """For some boxes: path, photo_id, box_id, x, y, w, h."""
        photos = self.photos[self.candidates.photo[rows]][["path", "photo_id"]]
        return photos.hstack(self.boxes[rows][["box_id", *COORDINATES]]).rows()


class OnDemand(Mapping[str, Value]):
    """Makes each value when it is first read."""

    def __init__(self, names: Collection[str], make: Callable[[str], Value]) -> None:
        self._names, self._make = names, functools.cache(make)

    def __getitem__(self, name: str) -> Value:
        return self._make(name)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def stored_chunks(
    store: Store,
    connection: DuckDBPyConnection,
    dataset: str,
    settings: FeatureSettings,
    photos: pl.DataFrame,
    source: str,
    size: int = CHUNK_PHOTOS,
) -> Iterator[Chunk]:
    """The `detected` or `true` boxes of `photos`, rows of the query `scorable`, a chunk at a time.

    Photos known by their labels alone come in chunks of their own. Those whose build is unfinished are left out.
    """
    encoders = [encoder.id for encoder in settings.encoders]
    photos = photos.join(fetch(connection, "ingest/unbuilt", dataset=dataset, source=source), "photo_id", "anti")
    files = store.files(EMBEDDINGS)
    wanted = pl.col("image_id").is_in(photos["image_id"].drop_nulls().implode()) & pl.col("encoder").is_in(encoders)
    homes = store.scan(EMBEDDINGS, files, file_column="file").filter(wanted).select("image_id", "file").unique()
    homes = homes.group_by("image_id").agg(files=pl.col("file").sort()).collect(engine="streaming")
    # Photos go in the order of their files, so that each file is read about once.
    photos = photos.join(homes, "image_id", "left")
    labels_only = pl.col("image_id").is_null()
    photos = photos.sort(labels_only, pl.col("files").list.first(), "photo_id")
    photos = photos.with_columns(chunk=pl.int_range(pl.len()).over(labels_only) // size * 2 + labels_only)
    # Within a chunk the order is the same however the files lie, so that seeded training repeats.
    photos = photos.sort(labels_only, "chunk", "file_name", "photo_id").with_row_index("place")
    fetch(
        connection,
        "scoring/candidates",
        dataset=dataset,
        source=source,
        wanted=photos.select("photo_id", "chunk", "place"),
    )
    for (number,), part in photos.group_by("chunk", maintain_order=True):
        boxes = fetch(connection, "scoring/candidate_chunk", chunk=number)
        embedded = {}
        if part["image_id"][0] is not None:
            rows = store.scan(EMBEDDINGS, part["files"].explode().drop_nulls().unique().sort().to_list())
            rows = rows.filter(pl.col("image_id").is_in(part["image_id"].implode())).drop("bits", "variant")
            embedded = {encoder: rows.filter(encoder=encoder).collect() for encoder in encoders}
        chunk = assemble(part.drop("files", "place", "chunk"), boxes, embedded, settings, source == "detected")
        if len(chunk.photos):
            yield chunk


def fresh_chunk(photo: Photo, settings: FeatureSettings) -> Chunk:
    """The detected boxes of a photo that no store knows. Its `photo_id` is the `image_id`."""
    recipe = recipe_of(settings)
    features = extract([photo], replace(recipe, whole_photos=False))
    row = photo.image_id, photo.image_id, *photo.size
    frame = pl.DataFrame([row], schema=["photo_id", "image_id", "width", "height"], orient="row")
    embedded = {rows["encoder"][0]: rows.with_columns(redone=False) for rows in features.embeddings}
    encoders = {encoder.id: encoder for encoder in recipe.encoders if encoder.crops}

    def whole_photo(name: str) -> np.ndarray:
        """Few scorers read it, so a control loop does not wait for it."""
        alone = replace(recipe, encoders=[encoders[name]], max_boxes=0)
        return embeddings_in(extract([photo], alone, Known(features.proposals)).embeddings[0]).vectors

    wholes = OnDemand(encoders, whole_photo)
    return assemble(frame, features.boxes.rename({"image_id": "photo_id"}), embedded, settings, True, wholes)


def assemble(
    photos: pl.DataFrame,
    boxes: pl.DataFrame,
    embedded: dict[str, pl.DataFrame],
    settings: FeatureSettings,
    detected: bool,
    whole_photos: Mapping[str, np.ndarray] | None = None,
) -> Chunk:
    """Joins boxes, which come photo by photo, to each encoder's rows. A photo forgotten meanwhile is left out."""
    keys = boxes.select("photo_id", "box_id", "rank").join(
        photos.select("photo_id", "image_id"), "photo_id", maintain_order="left"
    )
    whole_keys = photos.select("photo_id", "image_id", box_id=pl.lit(WHOLE_PHOTO, pl.Int64), rank=pl.lit(0))
    present = [encoder for encoder in settings.encoders if encoder.id in embedded]
    box_rows = {encoder.id: _rows(keys, embedded[encoder.id], encoder.boxes) for encoder in present}
    whole_rows = {e.id: _rows(whole_keys, embedded[e.id], None) for e in present if e.crops and not whole_photos}
    lacking = [rows.filter(pl.col("row").is_null()) for rows in (*box_rows.values(), *whole_rows.values())]
    if any(map(len, lacking)):
        complete = ~pl.col("photo_id").is_in(pl.concat(lacking)["photo_id"].implode())
        return assemble(photos.filter(complete), boxes.filter(complete), embedded, settings, detected)

    tables = {encoder: embeddings_in(rows) for encoder, rows in embedded.items()}
    counts = photos.select("photo_id").join(boxes.group_by("photo_id").len(), "photo_id", "left", maintain_order="left")
    classes = boxes["class"].fill_null("")
    names = classes.unique().sort()
    candidates = Candidates(
        counts["len"].fill_null(0).to_numpy().astype(np.intp),
        photos.select("width", "height").cast(pl.Float32).to_numpy(),
        boxes.select(COORDINATES).cast(pl.Float32).to_numpy(order="c"),
        names.search_sorted(classes).to_numpy().astype(np.intp),
        tuple(names),
        boxes["confidence"].cast(pl.Float32).to_numpy(),
        detected,
        {encoder: _taken(tables[encoder], rows["row"].to_numpy()) for encoder, rows in box_rows.items()},
        whole_photos or {name: tables[name].vectors[rows["row"].to_numpy()] for name, rows in whole_rows.items()},
        image_names(photos).to_numpy(),
        known_classes(settings.detector_id),
    )
    return Chunk(photos, boxes, candidates)


def image_names(photos: pl.DataFrame) -> pl.Series:
    """Each photo's `image_id`, or what its labels declare where it has no file."""
    if not photos["image_id"].has_nulls():
        return photos["image_id"]
    return photos.select(pl.coalesce("image_id", declared_name())).to_series()


def _rows(keys: pl.DataFrame, embedded: pl.DataFrame, limit: int | None) -> pl.DataFrame:
    """Each box's row in `embedded`. One past the encoder's limit has -1, even if another dataset embedded it."""
    key = ["image_id", "box_id"]
    best = embedded.select(*key, "redone").with_row_index("row").sort("redone").unique(key, keep="last")
    row = pl.when(pl.col("rank") > (limit or KEPT_BOXES)).then(-1).otherwise(pl.col("row").cast(pl.Int64))
    return keys.join(best, key, "left", maintain_order="left").select("photo_id", row=row)


def _taken(table: Embeddings, rows: np.ndarray) -> Embeddings:
    taken = table[rows]
    for array in vars(taken).values():
        array[rows < 0] = 0
    return taken
