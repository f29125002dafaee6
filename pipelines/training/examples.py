"""Gathers a dataset's judged pairs, with their stored features, for training."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl
from duckdb import DuckDBPyConnection

from ...domain.errors import AffordexError
from ...domain.tasks import TaskEntry
from ...models.training import Examples
from ...queries.connection import connect, fetch
from ...queries.metadata import of_photos
from ...store.catalogue import FeatureSettings
from ...store.tables import Store
from ..retrieval.candidates import Chunk, image_names, stored_chunks


@dataclass(frozen=True)
class TrainingData:
    photos: pl.DataFrame
    """Names the photos of `examples`, in order."""
    examples: Examples

    def where(self, chosen: pl.Series) -> "TrainingData":
        return TrainingData(self.photos.filter(chosen), self.examples.take(chosen.arg_true().to_numpy()))


def labelled_data(
    store: Store,
    dataset: str,
    settings: FeatureSettings,
    entries: Mapping[str, TaskEntry],
    wordings: tuple[tuple[TaskEntry, ...], ...] = (),
    photo_ids: Collection[str] | None = None,
) -> Iterator[TrainingData]:
    """The pairs of these tasks: once for the photos that are built, once for those known by their labels alone."""
    connection = connect(store)
    tasks = pl.DataFrame({"task": list(entries)}, schema={"task": pl.String}).with_row_index("t")
    pairs = of_photos(fetch(connection, "scoring/pairs", dataset=dataset), photo_ids).join(tasks, "task")
    photos = fetch(connection, "scoring/scorable", dataset=dataset, boxes="true").join(pairs, "photo_id", "semi")
    preferred = fetch(connection, "scoring/preferred", dataset=dataset).join(tasks, "task")

    for (built,), part in sorted(photos.group_by(pl.col("image_id").is_not_null()), key=lambda group: group[0]):
        true = whole_chunk(store, connection, dataset, settings, part, "true")
        judged = pairs.join(true.photos.with_row_index("p"), "photo_id")
        liked = preferred.join(true.boxes.with_row_index("n"), ["photo_id", "box_id"])
        examples = Examples(
            tuple(entries.values()),
            _flags(judged["t"], judged["p"], (len(tasks), len(true.photos))),
            true.candidates,
            _flags(liked["t"], liked["n"], (len(tasks), len(true.boxes))),
            whole_chunk(store, connection, dataset, settings, part, "detected").candidates if built else None,
            image_names(true.photos).to_numpy(),
            wordings,
        )
        yield TrainingData(true.photos, examples)


def whole_chunk(
    store: Store,
    connection: DuckDBPyConnection,
    dataset: str,
    settings: FeatureSettings,
    photos: pl.DataFrame,
    source: str,
) -> Chunk:
    """All of `photos` as one chunk. Training leaves none out, so an unfinished build is refused."""
    chunk = next(stored_chunks(store, connection, dataset, settings, photos, source, size=len(photos)), None)
    if not chunk or len(chunk.photos) < len(photos):
        raise AffordexError(f"The build of the dataset {dataset!r} is unfinished. Run it again first.")
    return chunk


def _flags(rows: pl.Series, columns: pl.Series, shape: tuple[int, int]) -> np.ndarray:
    flags = np.zeros(shape, bool)
    flags[rows.to_numpy(), columns.to_numpy()] = True
    return flags
