"""The tables of a store. Rows are only ever appended; docs/store.md describes each column."""

from dataclasses import dataclass
from typing import TypeVar

import polars as pl

FORMAT_VERSION = 1

TIME = pl.Datetime("us", "UTC")
Rows = TypeVar("Rows", pl.DataFrame, pl.LazyFrame)
XYWH = ("x", "y", "w", "h")


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    key: tuple[str, ...]
    """Most selective column first."""
    schema: pl.Schema
    within_key: tuple[str, ...] = ()
    """Where many rows share a key, and are written in one commit: what tells them apart."""
    revision: str | None = None
    """The column of the key that counts a row's revisions. The highest is the current one."""
    owner: str | None = None
    """The column that names what the rows are kept for. They go when nothing else uses that key."""
    of_photos: bool = False
    """Each row is about one `photo_id`, and goes with that photo."""
    row_group: int = 122_880
    row_bytes: int = 0
    """What a row counts for at least when files are merged, where rows may be far larger in memory than on disk."""

    def latest(self, rows: Rows) -> Rows:
        """The latest revision of each of some rows of this table."""
        identity = [column for column in self.key if column != self.revision]
        return rows.sort(str(self.revision)).unique(identity, keep="last")


def _texts(*names: str) -> dict[str, type[pl.String]]:
    return dict.fromkeys(names, pl.String)


CATALOGUE = Table(
    "catalogue",
    ("name", "kind", "revision"),
    pl.Schema({**_texts("kind", "name"), "revision": pl.Int32, "entry": pl.String, "created_at": TIME}),
    revision="revision",
)
PHOTOS = Table(
    "photos",
    ("photo_id", "revision"),
    pl.Schema(
        {
            **_texts("dataset", "photo_id"),
            "revision": pl.Int32,
            **_texts("file_name", "source_id", "path", "image_id"),
            **dict.fromkeys(("size", "mtime_ns"), pl.Int64),
            **dict.fromkeys(("width", "height"), pl.Int32),
            "labelled": pl.Boolean,
            **_texts("stage", "message"),
            **dict.fromkeys(("added_at", "updated_at"), TIME),
        }
    ),
    revision="revision",
    of_photos=True,
)
PROPOSALS = Table(
    "proposals",
    ("image_id", "detector", "redone"),
    pl.Schema(
        {
            **_texts("detector", "image_id"),
            "redone": pl.Boolean,
            "variant": pl.String,
            "box_id": pl.List(pl.Int64),
            **dict.fromkeys(XYWH, pl.List(pl.Float32)),
            "class": pl.List(pl.String),
            "confidence": pl.List(pl.Float32),
        }
    ),
    owner="image_id",
)
EMBEDDINGS = Table(
    "embeddings",
    ("image_id", "encoder", "box_id", "redone"),
    pl.Schema(
        {
            **_texts("encoder", "image_id"),
            "box_id": pl.Int64,
            "redone": pl.Boolean,
            "variant": pl.String,
            "vector": pl.List(pl.Float32),
            **dict.fromkeys(("scale", "shift"), pl.Float32),
            "bits": pl.Binary,
        }
    ),
    row_group=8192,
    owner="image_id",
)
OBJECTS = Table(
    "objects",
    ("photo_id", "revision"),
    pl.Schema(
        {
            **_texts("photo_id", "image_id", "basis"),
            "revision": pl.Int32,
            "box_id": pl.List(pl.Int64),
            "object": pl.List(pl.String),
            "probability": pl.List(pl.Float32),
        }
    ),
    revision="revision",
    of_photos=True,
)
SIGNATURES = Table(
    "signatures",
    ("image_id",),
    pl.Schema({"image_id": pl.String, "signature": pl.Binary}),
    row_group=8192,
    owner="image_id",
)
EXIF = Table(
    "exif",
    ("image_id", "gps"),
    pl.Schema(
        {
            "image_id": pl.String,
            "gps": pl.Boolean,
            **_texts("taken_at", "camera"),
            **dict.fromkeys(("gps_latitude", "gps_longitude"), pl.Float64),
        }
    ),
    owner="image_id",
)
METADATA = Table(
    "metadata",
    ("photo_id", "name", "revision"),
    pl.Schema({**_texts("dataset", "photo_id", "name"), "revision": pl.Int32, **_texts("type", "value")}),
    revision="revision",
    of_photos=True,
)
PROJECTIONS = Table(
    "projections", ("encoder",), pl.Schema({"encoder": pl.String, "dimensions": pl.Int32, "signs": pl.Binary})
)
TASK_ENTRIES = Table(
    "task_entries",
    ("task", "revision"),
    pl.Schema(
        {
            "task": pl.String,
            "revision": pl.Int32,
            **_texts("entry_id", "source", "origin"),
            "objects": pl.List(pl.String),
            "weights": pl.List(pl.Float64),
            "attributes": pl.List(pl.String),
            "created_at": TIME,
        }
    ),
    revision="revision",
)
LLM_REPLIES = Table(
    "llm_replies",
    ("request_id",),
    pl.Schema({**_texts("request_id", "model", "step", "task", "prompt", "reply"), "created_at": TIME}),
)
JUDGED = Table(
    "judged",
    ("label_set",),
    pl.Schema({**_texts("label_set", "photo_id"), "tasks": pl.List(pl.String)}),
    within_key=("photo_id",),
    owner="label_set",
    of_photos=True,
)
LABELS = Table(
    "labels",
    ("label_set",),
    pl.Schema(
        {
            **_texts("label_set", "task", "photo_id"),
            **dict.fromkeys(("label_id", "box_id"), pl.Int64),
            **dict.fromkeys(XYWH, pl.Float64),
            "class": pl.String,
            **dict.fromkeys(("preferred", "iscrowd"), pl.Boolean),
            "area": pl.Float64,
            "source_id": pl.String,
        }
    ),
    within_key=("label_id",),
    owner="label_set",
    of_photos=True,
)
PREDICTIONS = Table(
    "predictions",
    ("photo_id", "run_key", "task", "attempt"),
    pl.Schema(
        {
            **_texts("run_key", "task", "photo_id"),
            **dict.fromkeys(("attempt", "revision"), pl.Int32),
            **_texts("basis", "entry_id"),
            "seen_in_training": pl.Boolean,
            "box_id": pl.List(pl.Int64),
            **dict.fromkeys(XYWH, pl.List(pl.Float64)),
            "class": pl.List(pl.String),
            "score": pl.List(pl.Float64),
            "selected": pl.List(pl.Boolean),
        }
    ),
    revision="attempt",
    owner="run_key",
    row_group=1024,
    row_bytes=4096,
    of_photos=True,
)
MATCHES = Table(
    "matches",
    ("match_set",),
    pl.Schema(
        {
            **_texts("match_set", "task", "photo_id"),
            **dict.fromkeys(("box_id", "label_id"), pl.Int64),
            "score": pl.Float64,
            "selected": pl.Boolean,
            "class": pl.String,
            **dict.fromkeys(("area", "iou"), pl.Float64),
            "outcome": pl.String,
            **dict.fromkeys(("tie_order", "hits", "ignored"), pl.Int64),
            "positive_photo": pl.Boolean,
        }
    ),
    within_key=("task", "photo_id", "box_id", "label_id"),
    owner="match_set",
    of_photos=True,
)
WEIGHTS = Table(
    "weights",
    ("model_key",),
    pl.Schema({"model_key": pl.String, "safetensors": pl.Binary, "trained_on": pl.List(pl.String)}),
    owner="model_key",
)
ENROLMENTS = Table(
    "enrolments",
    ("enrolment_id",),
    pl.Schema(
        {
            **_texts("enrolment_id", "tool", "view_id"),
            "box_id": pl.Int64,
            "judged": pl.List(pl.String),
            **_texts("image_id", "file_name", "path"),
            **dict.fromkeys(("width", "height"), pl.Int32),
            "created_at": TIME,
        }
    ),
    owner="enrolment_id",
)
ENROLLED_BOXES = Table(
    "enrolled_boxes",
    ("view_id", "encoder", "box_id"),
    pl.Schema(
        {
            **_texts("view_id", "encoder"),
            "box_id": pl.Int64,
            "rank": pl.Int32,
            **dict.fromkeys((*XYWH, "confidence"), pl.Float32),
            "vector": pl.List(pl.Float32),
            **dict.fromkeys(("scale", "shift"), pl.Float32),
        }
    ),
    row_group=8192,
    owner="view_id",
)
MARKS = Table(
    "marks",
    ("photo_id", "task", "image_id", "box_id", "revision"),
    pl.Schema(
        {
            **_texts("dataset", "task", "photo_id", "image_id"),
            "box_id": pl.Int64,
            "revision": pl.Int32,
            **dict.fromkeys(XYWH, pl.Float64),
            "verdict": pl.String,
            "created_at": TIME,
        }
    ),
    revision="revision",
    of_photos=True,
)

# The catalogue comes first: a reader that opens the tables in this order finds all that it names.
TABLES = (
    CATALOGUE,
    PHOTOS,
    SIGNATURES,
    EXIF,
    METADATA,
    PROPOSALS,
    EMBEDDINGS,
    OBJECTS,
    PROJECTIONS,
    TASK_ENTRIES,
    LLM_REPLIES,
    JUDGED,
    LABELS,
    PREDICTIONS,
    MATCHES,
    WEIGHTS,
    ENROLMENTS,
    ENROLLED_BOXES,
    MARKS,
)
