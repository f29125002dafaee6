"""Enrolments as rows, and back as the support set from which an `hd` model is derived."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import msgspec
import numpy as np
import polars as pl

from ...domain.boxes import COORDINATES, box_ids
from ...domain.errors import AffordexError
from ...domain.ids import fingerprint
from ...domain.times import now
from ...features.encoders import Embeddings
from ...models import hd
from ...models.candidates import Candidates
from ...models.hd import SupportSet
from ...models.training import Examples, Weights
from ...store.catalogue import FeatureSettings, Model
from ...store.schemas import ENROLLED_BOXES, ENROLMENTS
from ...store.tables import Store
from ..ingest.settings import encoders_of

PHOTO = ["image_id", "file_name", "path", "width", "height"]


@dataclass(frozen=True)
class Enrolments:
    marks: pl.DataFrame
    """Rows of `enrolments`: a box of a photo is a tool. A row without a tool is a photo with none in it."""
    boxes: pl.DataFrame
    """Rows of `enrolled_boxes`: the marked boxes, and with a `rank` the detector's boxes in the same photos."""

    @staticmethod
    def of(parts: Sequence["Enrolments"]) -> "Enrolments":
        return Enrolments(pl.concat(part.marks for part in parts), pl.concat(part.boxes for part in parts))

    @staticmethod
    def stored(store: Store, ids: Sequence[str]) -> "Enrolments":
        marks = stored_marks(store, ids)
        boxes = store.scan(ENROLLED_BOXES).filter(pl.col("view_id").is_in(marks["view_id"].implode())).collect()
        # Other models may have marked other boxes in these photos.
        marked = boxes.join(marks, ["view_id", "box_id"], "semi")
        return Enrolments(marks, pl.concat([boxes.filter(pl.col("rank").is_not_null()), marked]))

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(self.marks["enrolment_id"].unique().sort())

    def commit(self, store: Store) -> None:
        """The rows count for nothing until a model in the catalogue names them."""
        store.append(ENROLLED_BOXES, self.boxes)
        store.append(ENROLMENTS, self.marks)

    def support(self, encoders: Sequence[str], purposes: Mapping[str, tuple[str, ...]]) -> SupportSet:
        """The same, to the bit, in whatever order the rows came."""
        tools = tuple(self.marks["tool"].drop_nulls().unique().sort())
        views = self.marks.group_by("view_id").agg(pl.col("width", "height").first(), pl.col("judged").explode())
        views = views.sort("view_id").with_row_index("photo")
        boxes = self.boxes.join(views.select("view_id", "photo"), "view_id")
        seen = boxes.filter(pl.col("rank").is_not_null()).sort("photo", "rank").with_columns(tool=pl.lit(0))
        marks = self.marks.select("view_id", "box_id", "tool").drop_nulls().unique()
        marked = boxes.join(marks, ["view_id", "box_id"]).sort("photo", "tool", "box_id")
        marked = marked.with_columns(pl.col("tool").replace_strict(tools, list(range(len(tools)))))
        judged = np.array([[tool in listed for tool in tools] for listed in map(set, views["judged"].to_list())])
        return SupportSet(
            tools,
            purposes,
            _candidates(views, seen, encoders, ("",), detected=True),
            _candidates(views, marked, encoders, tools, detected=False),
            judged,
        )


def derived_weights(model: Model, rows: Enrolments) -> Weights:
    """What an `hd` model makes of its enrolments."""
    assert model.features
    encoders = encoders_of(model.features)
    support = rows.support([encoder.id for encoder in encoders], model.purposes)
    return hd.derive(support, encoders, msgspec.convert(model.settings, hd.Settings))


def stored_marks(store: Store, ids: Sequence[str]) -> pl.DataFrame:
    marks = store.scan(ENROLMENTS).filter(pl.col("enrolment_id").is_in(pl.Series(ids, dtype=pl.String).implode()))
    if len(found := marks.collect()) < len(ids):
        raise AffordexError(f"The store {store.root} lacks enrolments that a model names. Run `affordex verify`.")
    return found


def enrolment_rows(features: FeatureSettings, photos: pl.DataFrame, examples: Examples) -> Enrolments:
    """Each preferred box as an example of its task. `photos` has the columns `PHOTO`, and may name each `view`."""
    seen, drawn, tools = examples.detected, examples.true, np.array([entry.task for entry in examples.entries])
    assert seen is not None
    marks = [(int(box), str(tools[tool])) for tool, box in np.argwhere(examples.preferred)]
    judged = [tools[flags].tolist() for flags in examples.judged.T]
    looked = (features.detector_id, features.max_boxes, features.min_confidence, features.exact, features.depth)
    views = [fingerprint(image_id, looked) for image_id in photos.get_column("view", default=photos["image_id"])]
    drawn_ids, rows = box_ids(drawn.boxes, "enrolled"), []
    boxes_in: list[tuple[int, str | None, int | None]] = [
        (int(drawn.photo[box]), tool, int(drawn_ids[box])) for box, tool in marks
    ]
    bare = sorted(set(range(len(photos))) - {photo for photo, _, _ in boxes_in})
    described, time = photos.select(PHOTO).rows(), now()
    boxes_in += [(photo, None, None) for photo in bare]
    for photo, tool, box_id in boxes_in:
        identity = (tool, views[photo], box_id, sorted(judged[photo]))
        rows.append((fingerprint(*identity), *identity, *described[photo], time))
    ranks = np.arange(len(seen)) - seen.starts[seen.photo] + 1
    boxes = []
    for encoder in features.encoders:
        boxes.append(_box_rows(views, seen, encoder.id, box_ids(seen.boxes, "proposed", ranks), ranks))
        boxes.append(_box_rows(views, drawn, encoder.id, drawn_ids, None)[[box for box, _ in marks]])
    return Enrolments(pl.DataFrame(rows, schema=ENROLMENTS.schema, orient="row"), pl.concat(boxes))


def _box_rows(
    views: Sequence[str], boxes: Candidates, encoder: str, ids: np.ndarray, ranks: np.ndarray | None
) -> pl.DataFrame:
    if not len(boxes):
        return pl.DataFrame(schema=ENROLLED_BOXES.schema)
    embedded = boxes.embeddings[encoder]
    columns = {
        "view_id": np.array(views)[boxes.photo],
        "encoder": encoder,
        "box_id": ids,
        "rank": ranks,
        **dict(zip(COORDINATES, boxes.boxes.T, strict=True)),
        "confidence": boxes.confidence,
        "vector": embedded.vectors.astype(np.float16).astype(np.float32),
        "scale": embedded.scale,
        "shift": embedded.shift,
    }
    return pl.DataFrame(columns).cast(ENROLLED_BOXES.schema)


def _candidates(
    views: pl.DataFrame, rows: pl.DataFrame, encoders: Sequence[str], names: tuple[str, ...], detected: bool
) -> Candidates:
    by_encoder = {encoder: rows.filter(encoder=encoder) for encoder in encoders}
    boxes = by_encoder[encoders[0]]
    return Candidates(
        np.bincount(boxes["photo"].to_numpy(), minlength=len(views)),
        views.select("width", "height").cast(pl.Float32).to_numpy(),
        boxes.select(COORDINATES).to_numpy(order="c"),
        boxes["tool"].to_numpy().astype(np.intp),
        names,
        boxes["confidence"].to_numpy(),
        detected,
        {encoder: embeddings_in(part) for encoder, part in by_encoder.items()},
    )


def embeddings_in(rows: pl.DataFrame) -> Embeddings:
    vectors = rows["vector"].explode().to_numpy().reshape(len(rows), -1) if len(rows) else np.zeros((0, 0), np.float32)
    return Embeddings(vectors, rows["scale"].to_numpy(), rows["shift"].to_numpy())
