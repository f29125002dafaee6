"""One encoder's stored vectors and hypervectors, as arrays that a search can map from disk."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl
import simsimd

from ...domain.errors import unknown
from ...features import hypervectors
from ...features.encoders import Embeddings
from ...features.encoders.clip_names import DEFAULT_CLIP
from ...store.catalogue import EncoderSetting, FeatureSettings
from ...store.schemas import EMBEDDINGS
from ...store.tables import Store

SCANNED_BITS = 1024
"""A search reads only so many of a hypervector's bits, and then ranks the nearest boxes by their vectors."""
ROWS_AT_ONCE = 512
"""So many vectors fit the processor's cache."""
KEY = ["image_id", "box_id"]


@dataclass(frozen=True, eq=False)
class Vectors:
    """Of the M boxes, among N, that the encoder embedded."""

    places: np.ndarray
    """N rows in the other arrays, or -1."""
    vectors: np.ndarray
    """M x D in float16, which holds the stored values exactly."""
    scale: np.ndarray
    shift: np.ndarray
    bits: np.ndarray

    @staticmethod
    def read(store: Store, encoder: str, keys: pl.DataFrame) -> "Vectors":
        """`keys` has image_id, box_id, and `embedded`. A row that the store has lost gets a scale of 0."""
        wanted, vectors = keys.filter("embedded"), np.zeros((0, 0), np.float16)
        (scale, shift), bits = np.zeros((2, len(wanted)), np.float32), np.zeros((len(wanted), SCANNED_BITS // 8), "u1")
        for file in homes(store, encoder, wanted).partition_by("file"):
            rows = rows_at(store, file, ["vector", "scale", "shift", "bits"])
            at, found = rows["row"].to_numpy(), matrix_of(rows["vector"])
            vectors = vectors if len(vectors) else np.zeros((len(wanted), found.shape[1]), np.float16)
            vectors[at], scale[at], shift[at] = found, rows["scale"], rows["shift"]
            bits[at] = np.frombuffer(b"".join(rows["bits"]), np.uint8).reshape(len(at), -1)[:, : bits.shape[1]]
        return Vectors(_places(keys["embedded"].to_numpy() & bool(len(vectors))), vectors, scale, shift, bits)

    def take(self, rows: np.ndarray) -> "Vectors":
        places = self.places[rows]
        arrays = (array[places[places >= 0]] for array in (self.vectors, self.scale, self.shift, self.bits))
        return Vectors(_places(places >= 0), *arrays)

    def distances(self, examples: np.ndarray) -> np.ndarray:
        """N Hamming distances to the nearest of K x D examples. A box that was not embedded is infinitely far."""
        apart = hypervectors.distance(hypervectors.encode(examples, SCANNED_BITS), self.bits)
        return np.append(apart.min(0), np.float32(np.inf)).take(self.places)

    def logits(self, texts: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """N logits for the likeliest of T x D texts, of which all but `rows` are -inf.

        Hypervectors would blur these, since texts lie far from boxes.
        """
        logits, rows = np.full(len(self.places), -np.inf, np.float32), rows[self.places[rows] >= 0]
        for start in range(0, len(rows), ROWS_AT_ONCE):
            at = self.places[some := rows[start : start + ROWS_AT_ONCE]]
            cosines = simsimd.cdist(self.vectors.take(at, 0), texts.astype(np.float16), "dot", out_dtype="float32")
            logits[some] = self.scale[at] * (np.asarray(cosines).max(1) + self.shift[at])
        return logits


def _places(embedded: np.ndarray) -> np.ndarray:
    return np.where(embedded, embedded.cumsum() - 1, -1).astype(np.int32)


class Gathered(Embeddings):
    """Rows of several `Vectors`. Only those whose vectors are read are fetched, so select rows before reading."""

    def __init__(self, parts: Sequence[Vectors], at: np.ndarray, scale: np.ndarray, shift: np.ndarray) -> None:
        """`at` is N x 2: each row's part, and its place there or -1."""
        self._parts, self._at = parts, at
        vars(self).update(scale=scale, shift=shift)

    @staticmethod
    def of(parts: Sequence[Vectors], rows: Sequence[np.ndarray]) -> "Gathered":
        """Some rows of each part in turn, with zeros for a box that was not embedded."""
        places = np.concatenate([part.places[own] for part, own in zip(parts, rows, strict=True)])
        at = np.column_stack([np.repeat(np.arange(len(parts)), list(map(len, rows))), places])
        return Gathered(parts, at, _fetched([p.scale for p in parts], at), _fetched([p.shift for p in parts], at))

    def __getitem__(self, rows: np.ndarray | slice) -> "Gathered":
        return Gathered(self._parts, self._at[rows], self.scale[rows], self.shift[rows])

    @functools.cached_property
    def vectors(self) -> np.ndarray:  # pyright: ignore[reportIncompatibleVariableOverride]
        return widened(_fetched([part.vectors for part in self._parts], self._at))

    def logits(self, texts: np.ndarray) -> np.ndarray:
        starts = range(0, max(len(self._at), 1), ROWS_AT_ONCE)
        return np.concatenate([Embeddings.logits(self[start : start + ROWS_AT_ONCE], texts) for start in starts])


def _fetched(arrays: Sequence[np.ndarray], at: np.ndarray) -> np.ndarray:
    (parts, places), shape = at.T, max(array.shape[1:] for array in arrays)
    rows = np.empty((len(at), *shape), arrays[0].dtype)
    for start, end in pairwise(np.flatnonzero(np.diff(parts, prepend=-1, append=-1))):
        if len(array := arrays[parts[start]]):
            array.take(places[start:end], 0, rows[start:end], "clip")
    rows[places < 0] = 0
    return rows


def widened(halves: np.ndarray) -> np.ndarray:
    """Finite float16 values as float32. Moving their bits is four times as fast as NumPy's cast, and as exact."""
    bits = halves.view(np.int16).astype(np.int32)
    bits <<= 13
    bits &= ~(0b111 << 28)
    floats = bits.view(np.float32)
    floats *= np.float32(2.0 ** (127 - 15))
    return floats


def homes(store: Store, encoder: str, keys: pl.DataFrame) -> pl.DataFrame:
    """For each `row` of `keys` that the encoder embedded, in order: the key of its embedding, and its `file`."""
    files = store.files(EMBEDDINGS)
    wanted = (pl.col("encoder") == encoder) & pl.col("image_id").is_in(keys["image_id"].unique().implode())
    rows = store.scan(EMBEDDINGS, files, file_column="file").filter(wanted)
    rows = rows.select(*KEY, "encoder", "redone", pl.col("file").cast(pl.Enum(files)))
    rows = rows.join(keys.lazy().select(KEY).with_row_index("row"), KEY).collect(engine="streaming")
    return rows.sort("row", "redone").filter(pl.col("row").is_last_distinct())


def rows_at(store: Store, homes: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
    """Some columns of the embeddings that `homes` finds in one file, each with its `row`."""
    file, encoder, key = *homes.select("file", "encoder").row(0), [*KEY, "redone"]
    rows = store.scan(EMBEDDINGS, [file]).filter(
        pl.col("image_id").is_in(homes["image_id"].unique().implode()), encoder=encoder
    )
    rows = rows.select(*key, *columns).collect()
    # Joining the keys alone spares a copy of the vectors.
    places = rows.select(key).with_row_index("place").join(homes, key, maintain_order="left")
    return (
        rows if places["place"].equals(pl.int_range(len(rows), eager=True)) else rows[places["place"]]
    ).with_columns(places["row"])


def matrix_of(vectors: pl.Series) -> np.ndarray:
    return vectors.to_arrow().flatten().to_numpy().reshape(len(vectors), -1)


def encoder_of(settings: FeatureSettings, name: str) -> EncoderSetting:
    """One of a dataset's encoders, by the short name that `build` takes, or by its id."""
    short = {"clip" if encoder.id == DEFAULT_CLIP else encoder.name: encoder for encoder in settings.encoders}
    if not (found := short.get(name) or next((each for each in settings.encoders if each.id == name), None)):
        raise unknown("encoder of this dataset", name, short)
    return found
