"""Turns a batch of photos into feature tables. It knows no store."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from ..domain.boxes import COORDINATES, WHOLE_PHOTO, box_ids, clip
from . import hypervectors
from .detectors.base import KEPT_BOXES, Detections, Detector
from .encoders.base import Encoder
from .images.photos import Photo

FAST_STEP = 2**-7
"""The fast runtimes' vectors are rounded to multiples of this, which Parquet stores in under a byte each. It moves a
cosine by about 0.002, which is less than those runtimes' own rounding does."""
LISTS = ["box_id", *COORDINATES, "class", "confidence"]
PROPOSALS = pl.Schema(
    {
        "detector": pl.String,
        "image_id": pl.String,
        "variant": pl.String,
        "box_id": pl.List(pl.Int64),
        **dict.fromkeys(COORDINATES, pl.List(pl.Float32)),
        "class": pl.List(pl.String),
        "confidence": pl.List(pl.Float32),
    }
)


@dataclass(frozen=True)
class Recipe:
    """Which features to make."""

    detector: Detector
    encoders: Sequence[Encoder]
    max_boxes: int
    min_confidence: float
    exact: bool = False
    limits: Mapping[str, int] = field(default_factory=dict)
    """By encoder's id, for those that embed only so many of a photo's best detected boxes."""
    whole_photos: bool = True
    """The encoders of crops embed each whole photo too."""

    def load(self) -> None:
        for model in (self.detector, *self.encoders):
            model.load(self.exact)


@dataclass(frozen=True)
class Known:
    """What is known of some photos beforehand."""

    proposals: pl.DataFrame | None = None
    """Rows as in `Features.proposals`. These photos are not detected again."""
    drawn: pl.DataFrame | None = None
    """Labelled or drawn boxes to embed too: image_id, box_id, x, y, w, h."""
    embedded: pl.DataFrame | None = None
    """What needs no embedding: encoder, image_id, box_id."""


@dataclass(frozen=True)
class Features:
    proposals: pl.DataFrame
    """One row for each photo that was detected now, with its best boxes as lists, best first."""
    boxes: pl.DataFrame
    """The detected boxes that the recipe chooses: image_id, box_id, x, y, w, h, class, confidence, rank."""
    embeddings: Sequence[pl.DataFrame]
    """Frames of one encoder each: encoder, image_id, box_id, variant, vector, scale, shift, bits."""


def extract(photos: Sequence[Photo], recipe: Recipe, known: Known | None = None) -> Features:
    """Detects, embeds and encodes whatever is not known yet."""
    known = known or Known()
    by_id = {photo.image_id: photo for photo in photos}
    old = pl.DataFrame(schema=PROPOSALS) if known.proposals is None else known.proposals.select(PROPOSALS.names())
    old = old.filter(pl.col("image_id").is_in(list(by_id)))
    detected = set(old["image_id"])
    new = _propose([photo for photo in by_id.values() if photo.image_id not in detected], recipe)
    boxes = _chosen(pl.concat([old, new]), recipe)
    whole = pl.DataFrame(
        [(photo.image_id, WHOLE_PHOTO, 0, 0, *photo.size) for photo in by_id.values()],
        schema=boxes.select("image_id", "box_id", *COORDINATES).schema,
        orient="row",
    )
    embeddings = []
    for encoder in recipe.encoders:
        # Drawn boxes go apart, so that labels cannot change even the rounding of a detected box's vector.
        best = boxes.filter(pl.col("rank") <= recipe.limits.get(encoder.id, KEPT_BOXES))
        groups = [pl.concat([best.select(whole.columns), whole]) if encoder.crops and recipe.whole_photos else best]
        if known.drawn is not None:
            groups.append(known.drawn.filter(pl.col("image_id").is_in(list(by_id))))
        for wanted in groups:
            if known.embedded is not None:
                wanted = wanted.join(known.embedded.filter(encoder=encoder.id), ["image_id", "box_id"], "anti")
            if len(wanted):
                embeddings.append(_embed(encoder, by_id, wanted, recipe.exact))
    return Features(new, boxes, embeddings)


def proposal_row(detector: str, image_id: str, variant: str, size: tuple[int, int], found: Detections) -> tuple:
    """A row of `PROPOSALS`: the best boxes, clipped to the photo, less those with no area in it."""
    boxes = clip(np.asarray(found.boxes, np.float32).reshape(-1, 4), *size)
    confidence = np.asarray(found.confidence, np.float32)
    best = np.arange(len(boxes)) if found.ranked else np.argsort(-confidence, kind="stable")
    best = best[(boxes[best, 2:] > 0).all(1)][:KEPT_BOXES]
    ids = box_ids(boxes[best], f"{detector} {variant}", np.arange(len(best)))
    classes = [found.classes[index] for index in best]
    return detector, image_id, variant, ids.tolist(), *boxes[best].T.tolist(), classes, confidence[best].tolist()


def _propose(photos: Sequence[Photo], recipe: Recipe) -> pl.DataFrame:
    rows, detector = [], recipe.detector
    if photos:
        variant = detector.load(recipe.exact)
        for photo, found in zip(photos, detector.detect(photos, recipe.exact), strict=True):
            rows.append(proposal_row(detector.id, photo.image_id, variant, photo.size, found))
    return pl.DataFrame(rows, schema=PROPOSALS, orient="row")


def _chosen(proposals: pl.DataFrame, recipe: Recipe) -> pl.DataFrame:
    best = proposals.select("image_id", pl.col(LISTS).list.head(recipe.max_boxes)).explode(LISTS)
    best = best.with_columns(rank=pl.int_range(1, pl.len() + 1).over("image_id"))
    return best.filter(pl.col("confidence").cast(pl.Float64) >= recipe.min_confidence)


def _embed(encoder: Encoder, photos: dict[str, Photo], wanted: pl.DataFrame, exact: bool) -> pl.DataFrame:
    parts = wanted.partition_by("image_id")
    wanted, variant = pl.concat(parts), encoder.load(exact)
    starts = np.cumsum([0, *map(len, parts[:-1])])
    boxes = np.split(wanted.select(COORDINATES).to_numpy().astype(np.float32), starts[1:])
    embedded = encoder.embed([photos[image_id] for image_id in wanted["image_id"].gather(starts)], boxes, exact)
    # Values on float16's grid halve in Parquet, and move a cosine by less than 1e-6.
    vectors = embedded.vectors.astype(np.float16).astype(np.float32)
    if variant.startswith(("openvino", "cuda")):
        # Adding zero turns -0 into 0.
        vectors = np.rint(vectors / FAST_STEP) * FAST_STEP + 0
    return wanted.select(
        pl.lit(encoder.id).alias("encoder"),
        "image_id",
        "box_id",
        variant=pl.lit(variant),
        vector=pl.Series(vectors),
        scale=pl.Series(embedded.scale, dtype=pl.Float32),
        shift=pl.Series(embedded.shift, dtype=pl.Float32),
        bits=pl.Series([row.tobytes() for row in _bits(vectors, variant)]),
    )


def _bits(vectors: np.ndarray, variant: str) -> np.ndarray:
    if not variant.startswith("cuda"):
        return hypervectors.encode(vectors)
    from .networks.cuda import encode

    return encode(vectors, "cuda")
