"""The search index of a dataset. It is derived from the tables, follows them, and may be deleted."""

import functools
import itertools
import shutil
import threading
import uuid
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import polars as pl

from ...domain.files import atomic
from ...domain.ids import fingerprint
from ...domain.tasks import TaskEntry
from ...models import code_id
from ...models.zero_shot import ZeroShot
from ...models.zero_shot.shortlist import photo_worth
from ...queries.connection import connect
from ...store.catalogue import FeatureSettings
from ...store.photos import usable_photos
from ...store.schemas import EMBEDDINGS, PHOTOS
from ...store.tables import Store
from ..ingest.settings import encoders_of
from ..stages import PLAIN, Stages
from .candidates import Chunk, stored_chunks
from .segments import Segment

# Raise this when the segments' files change.
REVISION = 1
SEGMENT_BOXES = 250_000
SAVED_FROM_BOXES = 2_000
"""Fewer boxes than this are recognised faster than they are worth saving."""
MOST_SMALL_SEGMENTS = 8
PHOTOS_A_MATCH, SPARE_PHOTOS = 6, 60
KEY = ["photo_id", "image_id"]

_updating = threading.Lock()


@dataclass(frozen=True)
class Index:
    scorer: ZeroShot
    segments: list[Segment]
    photos: list[pl.DataFrame]
    """For each segment's photos, their rows now. `path` is null for one that has since been edited or forgotten."""
    live: np.ndarray

    def shortlist(self, entry: TaskEntry, top: int) -> Iterator[Chunk]:
        """The photos that hold the task's best `top` boxes."""
        if not self.segments:
            return
        worth = np.concatenate([photo_worth(s.candidates, s.postings, entry) for s in self.segments]) * self.live
        # A score depends on the rest of its photo too, so spare photos go along.
        hopeful = np.flatnonzero(worth)
        count = min(PHOTOS_A_MATCH * top + SPARE_PHOTOS, len(hopeful))
        best = np.sort(hopeful[np.argpartition(-worth[hopeful], count - 1)[:count]])
        start = 0
        for segment, photos in zip(self.segments, self.photos, strict=True):
            places = best[(best >= start) & (best < start + len(photos))] - start
            start += len(photos)
            if len(places):
                yield segment.chunk(places, photos, self.scorer)


def current_index(store: Store, dataset: str, settings: FeatureSettings, stages: Stages = PLAIN) -> Index:
    """The dataset's index, after adding the photos that it lacks. A process keeps it until the tables change."""
    with _updating:
        state = (store.stamp(PHOTOS), store.stamp(EMBEDDINGS))
        kept = _kept(store, dataset, settings)
        if kept.state != state:
            kept.index, kept.state = _updated(store, dataset, settings, stages), state
        assert kept.index
        return kept.index


def index_folder(store: Store, dataset: str) -> Path:
    return store.derived / "index" / fingerprint(dataset)


@dataclass
class _Kept:
    state: object = None
    index: Index | None = None


@functools.lru_cache(8)
def _kept(store: Store, dataset: str, settings: FeatureSettings) -> _Kept:
    return _Kept()


def _updated(store: Store, dataset: str, settings: FeatureSettings, stages: Stages) -> Index:
    scorer, photos = ZeroShot(encoders_of(settings)), usable_photos(store, dataset)
    folder = index_folder(store, dataset) / fingerprint(asdict(settings), code_id(), REVISION)
    segments = _load(folder)
    lacking = photos.join(pl.concat([photos.clear().select(KEY), *(s.photos for s in segments.values())]), KEY, "anti")
    unsaved = []
    if len(lacking):
        for segment in _recognised(store, dataset, settings, lacking, scorer, stages):
            if len(segment.box_ids) >= SAVED_FROM_BOXES and (saved := _save(folder, segment)):
                segments[saved] = Segment.load(saved)
            else:
                unsaved.append(segment)
        _merge_small(folder, segments)
    parts = [*segments.values(), *unsaved]
    if not parts:
        return Index(scorer, [], [], np.zeros(0, bool))
    # Two processes may have indexed the same photo at once. The first copy answers.
    rows = pl.concat([part.photos for part in parts]).join(photos, KEY, "left", maintain_order="left")
    live = rows.select(pl.col("path").is_not_null() & pl.struct(KEY).is_first_distinct()).to_series().to_numpy()
    ends = [0, *itertools.accumulate(len(part.photos) for part in parts)]
    return Index(scorer, parts, [rows[start:end] for start, end in itertools.pairwise(ends)], live)


def _recognised(
    store: Store, dataset: str, settings: FeatureSettings, photos: pl.DataFrame, scorer: ZeroShot, stages: Stages
) -> Iterator[Segment]:
    waiting, done = [], 0
    stages.progress("Indexing", 0, len(photos))
    for chunk in stored_chunks(store, connect(store), dataset, settings, photos, "detected"):
        waiting.append(Segment.of(chunk, scorer))
        done += len(chunk.photos)
        stages.progress("Indexing", done, len(photos))
        if sum(len(part.box_ids) for part in waiting) >= SEGMENT_BOXES:
            yield Segment.joined(waiting)
            waiting = []
    if waiting:
        yield Segment.joined(waiting)


def _load(folder: Path) -> dict[Path, Segment]:
    segments = {}
    for path in sorted(folder.glob("*.segment")):
        try:
            segments[path] = Segment.load(path)
        except (OSError, KeyError, ValueError, EOFError, pl.exceptions.PolarsError):
            # It is damaged, or another process is merging it away. Its photos are indexed again.
            shutil.rmtree(path, ignore_errors=True)
    return segments


def _save(folder: Path, segment: Segment) -> Path | None:
    """None where the store cannot be written. The segment then lives in memory."""
    try:
        with atomic(path := folder / f"{uuid.uuid4().hex}.segment") as draft:
            draft.mkdir()
            segment.save(draft)
        for outdated in set(folder.parent.iterdir()) - {folder}:
            shutil.rmtree(outdated, ignore_errors=True)
    except OSError:
        return None
    return path


def _merge_small(folder: Path, segments: dict[Path, Segment]) -> None:
    small = [path for path, segment in segments.items() if len(segment.box_ids) < SEGMENT_BOXES // 2]
    if len(small) > MOST_SMALL_SEGMENTS and (
        saved := _save(folder, Segment.joined([segments[path] for path in small]))
    ):
        segments[saved] = Segment.load(saved)
        for path in small:
            del segments[path]
            shutil.rmtree(path, ignore_errors=True)
