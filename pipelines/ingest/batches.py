"""Builds the features that a dataset lacks, one committed batch at a time."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import polars as pl

from ...features.extract import Known, extract
from ...features.hypervectors import packed_projection
from ...features.images.inputs import InputKind, input_kind
from ...features.images.photos import BadPhoto, Photo
from ...features.images.signatures import signature
from ...features.runtime.threads import in_threads
from ...queries.connection import connect, fetch
from ...storage.paths import located
from ...store.catalogue import FeatureSettings
from ...store.schemas import EMBEDDINGS, PROJECTIONS, PROPOSALS
from ...store.tables import Store
from .contents import is_absent, save_signatures
from .pace import pace_of
from .settings import recipe_of

BATCH_PHOTOS = 32
PLANNED_PHOTOS = 4096


@dataclass(frozen=True)
class Batch:
    """All that a worker needs to know of some images."""

    settings: FeatureSettings
    paths: Mapping[str, list[str]]
    """By `image_id`: the files with those bytes."""
    proposals: pl.DataFrame
    drawn: pl.DataFrame
    embedded: pl.DataFrame


@dataclass(frozen=True)
class Built:
    proposals: list[pl.DataFrame] = field(default_factory=list)
    embeddings: list[pl.DataFrame] = field(default_factory=list)
    signatures: dict[str, bytes] = field(default_factory=dict)
    done: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    """The cause, by `image_id`."""
    unreachable: list[str] = field(default_factory=list)
    """Images whose file has gone or changed since it was listed."""


def plan_batches(store: Store, dataset: str, settings: FeatureSettings, unbuilt: pl.DataFrame) -> Iterator[Batch]:
    images = unbuilt.group_by("image_id", maintain_order=True).agg("path")
    for planned in images.iter_slices(PLANNED_PHOTOS):
        here = pl.col("image_id").is_in(planned["image_id"].implode())
        proposals = store.scan(PROPOSALS).filter(here, detector=settings.detector_id).collect()
        embedded = store.scan(EMBEDDINGS).filter(here).select("encoder", "image_id", "box_id", "variant").collect()
        drawn = fetch(connect(store), "ingest/true_boxes", dataset=dataset, wanted=planned.select("image_id"))
        for batch in planned.iter_slices(BATCH_PHOTOS * pace_of(settings).batches_a_commit):
            here = pl.col("image_id").is_in(batch["image_id"].implode())
            yield Batch(
                settings, dict(batch.iter_rows()), *(rows.filter(here) for rows in (proposals, drawn, embedded))
            )


def build_batch(batch: Batch) -> Built:
    """Reads the photos and makes their missing features. It touches no store, so it runs on any worker."""
    recipe, built = recipe_of(batch.settings), Built()
    if recipe.exact:
        accepted = pl.col("variant").is_in(["exact", "imported"])
        known = Known(batch.proposals.filter(accepted), batch.drawn, batch.embedded.filter(accepted))
    else:
        known = Known(batch.proposals.filter(redone=False), batch.drawn, batch.embedded)
    for photos in _decoded(batch, built):
        features = extract(photos, recipe, known)
        built.proposals.append(_mark_redone(features.proposals, batch.proposals, ["image_id"]))
        for rows in features.embeddings:
            rows = rows.with_columns(pl.col("vector").arr.to_list())
            built.embeddings.append(_mark_redone(rows, batch.embedded, ["encoder", "image_id", "box_id"]))
        built.done.extend(photo.image_id for photo in photos)
    return built


def commit_batch(store: Store, built: Built) -> int:
    """Counts the embeddings that were new."""
    save_signatures(store, built.signatures)
    if built.proposals:
        store.append(PROPOSALS, pl.concat(built.proposals))
    if not built.embeddings:
        return 0
    sizes = {rows["encoder"][0]: len(rows["vector"][0]) for rows in built.embeddings}
    projections = [(encoder, size, packed_projection(size)) for encoder, size in sizes.items()]
    store.append(PROJECTIONS, pl.DataFrame(projections, schema=PROJECTIONS.schema, orient="row"))
    return store.append(EMBEDDINGS, pl.concat(built.embeddings).sort("encoder", maintain_order=True))


def _mark_redone(rows: pl.DataFrame, stored: pl.DataFrame, key: list[str]) -> pl.DataFrame:
    again = stored.select(key).unique().with_columns(redone=True)
    return rows.join(again, key, "left", maintain_order="left").with_columns(pl.col("redone").fill_null(False))


def _decoded(batch: Batch, built: Built) -> Iterator[list[Photo]]:
    """Groups of photos, each decoded while the one before it is in the models."""
    pace, kind = pace_of(batch.settings), input_kind(batch.settings.depth)
    decoded = in_threads(lambda image: _read(kind, *image, built), batch.paths.items(), pace.readers)
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(pace.next_group, decoded)
        while group := coming.result():
            coming = reader.submit(pace.next_group, decoded)
            yield group


def _read(kind: InputKind, image_id: str, paths: list[str], built: Built) -> Photo | None:
    for path in paths:
        try:
            if (photo := kind.read(located(path))).image_id == image_id:
                built.signatures[image_id] = signature(photo.image)
                return photo
        except BadPhoto as cause:
            if not is_absent(path):
                built.failed[image_id] = str(cause)
                return None
    built.unreachable.append(image_id)
    return None
