"""Runs a build's batches, and keeps its record in the catalogue."""

import functools
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from ...queries.connection import connect, fetch
from ...store.build_locks import running_build
from ...store.catalogue import Build, listed
from ...store.photos import DECODE
from ...store.schemas import TABLES
from ...store.tables import Store
from ..stages import Stages
from .batches import build_batch, commit_batch, plan_batches
from .pace import pace_of
from .photo_rows import PhotoRows


@dataclass
class Progress:
    done: set[str] = field(default_factory=set)
    """The images that were built."""
    unreachable: set[str] = field(default_factory=set)
    """Those whose files could not be reached."""
    embeddings: int = 0
    incomplete: str | None = None
    """Why photos are left to build."""


def unbuilt_photos(store: Store, dataset: str) -> pl.DataFrame:
    """photo_id, image_id and path. A build asks before and after it writes, and with nothing new pays once."""
    return _unbuilt(store, dataset, tuple(map(store.stamp, TABLES)))


@functools.lru_cache(1)
def _unbuilt(store: Store, dataset: str, stamps: object) -> pl.DataFrame:
    return fetch(connect(store), "ingest/unbuilt", dataset=dataset, source=None)


def build_features(record: Build, entries: PhotoRows, vanished: Sequence[str], stages: Stages) -> Progress:
    """`vanished` has the paths that went away before they were first read."""
    store, progress = entries.store, Progress()
    unbuilt = stages.call("skip what is done", unbuilt_photos, store, record.dataset)
    builds, name = listed(store, Build), uuid.uuid4().hex[:12]
    earlier = (build for build in builds.entries.values() if build.dataset == record.dataset)
    last = max(earlier, key=lambda build: build.started_at, default=None)
    if unbuilt.is_empty() and not vanished and not (last and not last.finished_at):
        return progress
    record = replace(
        record, started_at=store.now().isoformat(), to_build=unbuilt["image_id"].n_unique() + len(vanished)
    )
    with running_build(store, name):
        builds.publish(name, record)
        stages.progress("Building", 0, record.to_build)
        batches = plan_batches(store, record.dataset, record.features, unbuilt)
        for built in stages.map("detect and embed", build_batch, batches, pace_of(record.features).side_by_side):
            progress.embeddings += stages.call("commit", commit_batch, store, built)
            for photo_id, image_id, _ in unbuilt.filter(pl.col("image_id").is_in(list(built.failed))).iter_rows():
                entries.change(photo_id, stage=DECODE, message=built.failed[image_id])
            entries.commit()
            progress.done.update(built.done)
            progress.unreachable.update(built.unreachable)
            record = replace(record, built=len(progress.done), failed=record.failed + len(built.failed))
            builds.publish(name, record)
            stages.progress("Building", record.built + record.failed + len(progress.unreachable), record.to_build)
        if paths := [*vanished, *unbuilt.filter(pl.col("image_id").is_in(list(progress.unreachable)))["path"]]:
            progress.incomplete = (
                f"{len(paths):,} of its files went away or changed before they were read, such as {paths[0]}"
            )
        finished_at = None if paths else store.now().isoformat()
        builds.publish(name, replace(record, finished_at=finished_at, incomplete=progress.incomplete))
    return progress
