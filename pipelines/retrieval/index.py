"""The search index of a dataset. It is derived from the tables, follows them, and may be deleted."""

import contextlib
import functools
import shutil
import threading
import uuid
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from ...domain.boxes import COORDINATES
from ...domain.errors import AffordexError
from ...domain.files import atomic
from ...domain.ids import fingerprint
from ...features.detectors import known_classes
from ...features.encoders import Embeddings
from ...features.runtime.threads import cores, in_threads
from ...models import code_id
from ...models.candidates import Candidates, concatenated
from ...models.scorer import Findings, Survey
from ...models.zero_shot import ZeroShot
from ...models.zero_shot.recognition import Recognition
from ...queries.connection import connect
from ...store.catalogue import EncoderSetting, FeatureSettings, Model, listed
from ...store.photos import usable_photos
from ...store.schemas import EMBEDDINGS, PHOTOS
from ...store.tables import Store
from ..ingest.settings import encoders_of
from ..stages import PLAIN, Stages
from .candidates import Chunk, OnDemand, stored_chunks
from .segments import UNREADABLE, Segment, findings_name
from .vectors import Gathered, Vectors

# Raise this when the segments' files change.
REVISION = 2
SEGMENT_BOXES = 100_000
CHUNK_BOXES = 25_000
SAMPLE_STEP = 13
SAVED_FROM_BOXES = 2_000
"""Fewer boxes than this are recognised faster than they are worth saving."""
MOST_SMALL_SEGMENTS = 8
KEY = ["photo_id", "image_id"]

_updating = threading.Lock()


@dataclass(frozen=True, eq=False)
class Index:
    """Its rows are the boxes of one segment after another."""

    store: Store
    settings: FeatureSettings
    segments: list[Segment]
    photos: pl.DataFrame
    """For each indexed photo, its row now. `path` is null for one that has since been edited or deleted."""
    live: np.ndarray
    """A flag for each photo: it may answer."""
    boxes: Candidates
    box_ids: np.ndarray
    stages: Stages = PLAIN
    findings: tuple[Survey, Sequence[Findings | None]] | None = None
    """What a model made of each segment that has boxes."""

    def among(self, photo_ids: Collection[str] | None) -> "Index":
        """Only these photos may answer. None stands for all."""
        if photo_ids is None:
            return self
        return replace(self, live=self.live & self.photos["photo_id"].is_in(list(photo_ids)).to_numpy())

    def unsurveyed(self, model_key: str, survey: Survey) -> int:
        """How many boxes lack the model's findings."""
        name = findings_name(model_key, survey.name)
        return sum(len(segment.box_ids) for segment in self.segments if name not in segment.findings)

    def surveyed(self, model_key: str, survey: Survey) -> "Index":
        """With a model's findings. It looks at each segment once, and the segment keeps the result."""
        name, look, start, found = findings_name(model_key, survey.name), survey.look, 0, []
        for segment in self.segments:
            end = start + len(segment.box_ids)
            if not (own := segment.findings.get(name)) and end > start:
                self.stages.progress(activity := "Indexing for the model", start, len(self.boxes))
                parts = [(look(chunk.candidates), len(chunk.boxes)) for chunk in self.chunks(np.arange(start, end))]
                current = [model.key for model in listed(self.store, Model).entries.values()]
                own = segment.keep_findings(name, Findings.joined(parts), current)
                self.stages.progress(activity, end, len(self.boxes))
            found.append(own)
            start = end
        return replace(self, findings=(survey, found))

    def each(self, encoder: EncoderSetting, measure: Callable[[Segment, Vectors], np.ndarray]) -> np.ndarray:
        """One value for each row, from the vectors of its segment."""
        parts = list(zip(self.segments, self._vectors(encoder, self.segments), strict=True))
        values = zip(self.segments, in_threads(lambda part: measure(*part), parts, cores()), strict=True)
        return np.concatenate([own[: len(segment.box_ids)] for segment, own in values])

    def worth(self) -> np.ndarray:
        """For each row of a surveyed index, what the best of its findings is worth, or 0."""
        assert self.findings
        (survey, kept), worth, start = self.findings, np.zeros(len(self.boxes), np.float32), 0
        for segment, found in zip(self.segments, kept, strict=True):
            if found:
                np.maximum.at(worth[start:], found.rows, survey.worth(found.columns).astype(np.float32, copy=False))
            start += len(segment.box_ids)
        return worth

    def best(self, values: np.ndarray, count: int) -> np.ndarray:
        """The rows of live photos that have the highest finite values, ascending."""
        # They are no lower than the best of a sample, which rules out most rows in one pass.
        sample = values[::SAMPLE_STEP][self.live[self.boxes.photo[::SAMPLE_STEP]]]
        floor = np.partition(sample, -count)[-count] if count < len(sample) else -np.inf
        rows = np.flatnonzero(values >= max(floor, np.finfo(values.dtype).min))
        rows = rows[self.live[self.boxes.photo[rows]]]
        return np.sort(rows[np.argpartition(values[rows], -count)[-count:]]) if count < len(rows) else rows

    def chunks(self, rows: np.ndarray) -> Iterator[Chunk]:
        """As `chunk`, in pieces of bounded size that split no photo."""
        photos = self.boxes.photo[rows]
        parts = np.split(rows, photos.searchsorted(photos[CHUNK_BOXES::CHUNK_BOXES]))
        return (self.chunk(part) for part in parts if len(part))

    def chunk(self, rows: np.ndarray) -> Chunk:
        """Some rows, ascending, ready for any scorer. An encoder's vectors are fetched only if it reads them."""
        places, counts = np.unique(self.boxes.photo[rows], return_counts=True)
        photos, encoders = self.photos[places], {encoder.id: encoder for encoder in self.settings.encoders}
        parts = list(zip(self.segments, _split(rows, [len(each.box_ids) for each in self.segments]), strict=True))
        wholes = zip(self.segments, _split(places, [len(each.photos) for each in self.segments]), strict=True)
        wholes = [(segment, len(segment.box_ids) + own) for segment, own in wholes]

        def embedded(name: str, parts: list[tuple[Segment, np.ndarray]] = parts) -> Embeddings:
            segments, rows = zip(*(part for part in parts if len(part[1])), strict=True)
            return Gathered.of(self._vectors(encoders[name], segments), rows)

        candidates = Candidates(
            counts,
            self.boxes.sizes[places],
            self.boxes.boxes[rows],
            self.boxes.classes[rows],
            self.boxes.class_names,
            self.boxes.confidence[rows],
            embeddings=OnDemand(encoders, embedded),
            whole_photos=OnDemand([e.id for e in encoders.values() if e.crops], lambda e: embedded(e, wholes).vectors),
            images=photos["image_id"].to_numpy(),
            known_classes=known_classes(self.settings.detector_id),
        )
        known = Recognition.joined([segment.known[own] for segment, own in parts])
        ZeroShot(encoders_of(self.settings)).recognition(candidates, known)
        if self.findings:
            survey, kept = self.findings
            taken = [(found[own], len(own)) for found, (_, own) in zip(kept, parts, strict=True) if found]
            candidates.shared(survey.look, lambda: Findings.joined(taken))
        boxes = pl.DataFrame({"box_id": self.box_ids[rows], **dict(zip(COORDINATES, candidates.boxes.T, strict=True))})
        return Chunk(photos, boxes, candidates)

    def _vectors(self, encoder: EncoderSetting, segments: Sequence[Segment]) -> list[Vectors]:
        if lacking := [segment for segment in segments if not segment.has_vectors(encoder)]:
            self.stages.progress(activity := f"Indexing the vectors of {encoder.name}", 0, len(lacking))
            for done, segment in enumerate(lacking, 1):
                segment.vectors(self.store, encoder)
                self.stages.progress(activity, done, len(lacking))
        return [segment.vectors(self.store, encoder) for segment in segments]


def _split(rows: np.ndarray, lengths: list[int]) -> list[np.ndarray]:
    """Ascending rows of parts that lie end to end, as each part's own."""
    starts = np.cumsum([0, *lengths[:-1]])
    return [own - start for own, start in zip(np.split(rows, rows.searchsorted(starts[1:])), starts, strict=True)]


def current_index(store: Store, dataset: str, settings: FeatureSettings, stages: Stages = PLAIN) -> Index:
    """The dataset's index, after adding the photos that it lacks. A process keeps it until the tables change."""
    with _updating:
        state = (store.stamp(PHOTOS), store.stamp(EMBEDDINGS))
        kept = _kept(store, dataset, settings)
        if kept.state != state:
            kept.index, kept.state = _updated(store, dataset, settings, stages), state
        assert kept.index
        return replace(kept.index, stages=stages)


def index_folder(store: Store, dataset: str) -> Path:
    return store.derived / "index" / fingerprint(dataset)


def folders_with(store: Store, dataset: str, photo_ids: Collection[str]) -> list[Path]:
    """All of the dataset's index but the segments that are known to be free of some photos."""
    versions, ids = sorted(index_folder(store, dataset).glob("*")), list(photo_ids)
    segments = {path: each for version in versions for path, each in _load(version).items()}
    free = {path for path, each in segments.items() if not each.photos["photo_id"].is_in(ids).any()}
    return [path for version in versions for path in sorted(version.glob("*")) or [version] if path not in free]


def remove_findings(store: Store, model_keys: Collection[str]) -> None:
    """Removes what some models made of the boxes, in every dataset's index."""
    for key in model_keys:
        for folder in list(store.derived.glob(f"index/*/*/*.segment/{fingerprint(key)}-*")):
            store.remove(folder.relative_to(store.derived.parent).as_posix())


def save_without(folders: Collection[Path], photo_ids: Collection[str]) -> None:
    """Before segments are removed, saves their other photos, so that these need not be recognised again."""
    for path in folders:
        with contextlib.suppress(*UNREADABLE):
            segment = Segment.load(path)
            if len(others := segment.photos["photo_id"].is_in(list(photo_ids)).not_().arg_true()):
                _save(path.parent, segment.take(others.to_numpy().astype(np.intp)))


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
        raise AffordexError(f"The dataset {dataset!r} has no built photos to search.")
    # Two processes may have indexed the same photo at once. The first copy answers.
    rows = pl.concat([part.photos for part in parts]).join(photos, KEY, "left", maintain_order="left")
    live = rows.select(pl.col("path").is_not_null() & pl.struct(KEY).is_first_distinct()).to_series().to_numpy()
    boxes, box_ids = concatenated([part.candidates for part in parts]), np.concatenate([p.box_ids for p in parts])
    return Index(store, settings, parts, rows, live, boxes, box_ids)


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
        except UNREADABLE:
            # It is damaged, or another process is merging it away. Its photos are indexed again.
            shutil.rmtree(path, ignore_errors=True)
    return segments


def _save(folder: Path, segment: Segment) -> Path | None:
    """None where the store cannot be written. The segment then lives in memory."""
    try:
        with atomic(path := folder / f"{uuid.uuid4().hex}.segment") as draft:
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
