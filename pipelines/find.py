"""Answers one task: the boxes that suit it best, in a dataset or in one photo. It changes no table."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from ..domain.boxes import COORDINATES
from ..domain.errors import AffordexError, UsageError
from ..domain.places import located
from ..domain.tasks import TaskEntry, task_name
from ..features.inputs import input_kind
from ..features.photos import BadPhoto, Photo
from ..models.scorer import Scorer
from ..models.shortlist import answerable
from ..models.zero_shot import ZeroShot
from ..queries.connection import connect
from ..store.catalogue import Dataset, FeatureSettings, Listed, Model, listed
from ..store.photos import built_photos
from ..store.tables import Location, Store
from .candidates import Chunk, fresh_chunk, stored_chunks
from .index import current_index
from .knowledge import task_entries
from .scorers import NamedScorer, enrolled_name, load_scorer
from .settings import IMPORTED, choose_settings, recipe_of
from .stages import PLAIN, Stages


@dataclass(frozen=True)
class Match:
    path: str
    photo_id: str | None
    """None for a photo that is in no dataset."""
    box_id: int
    x: float
    y: float
    w: float
    h: float
    score: float
    reason: str


@dataclass(frozen=True)
class Answer:
    entry: TaskEntry
    """What was known of the task."""
    model: str
    photos: int
    """How many were searched."""
    matches: list[Match]
    """Best first. Empty when nothing suits."""
    depth: bool = False
    """The photos are depth maps."""


def find(
    text: str,
    *,
    store: Location = None,
    dataset: str | None = None,
    photo: str | Path | None = None,
    model: str | NamedScorer | None = None,
    top: int = 10,
    depth: bool = False,
    llm: str | None = None,
    stages: Stages = PLAIN,
) -> Answer:
    """Searches `dataset`, or the one `photo`, which needs no store. Without either: `default`, or the only dataset."""
    task = task_name(text)
    if dataset and photo:
        raise UsageError("Give --dataset or --photo, not both.")
    if top < 1:
        raise UsageError("--top is 1 or more.")
    source = Store.at(store) if photo else Store.open(store)
    datasets = listed(source, Dataset)
    name = dataset or searched_dataset(datasets)
    if photo:
        settings = settings_for_photos(source, model if isinstance(model, str) else None, datasets.get(name), depth)
    else:
        settings = datasets[name].features
    scorer = load_scorer(source, model, settings)
    entry = task_entries(source, [task], keep=False, llm=llm)[task]
    if photo:
        chunks = [_photo_chunk(located(photo).expanduser().resolve(), settings)]
        searched, matches = best_matches(scorer.scorer, entry, chunks, top)
    elif isinstance(scorer.scorer, ZeroShot) and answerable(entry) and not isinstance(model, NamedScorer):
        index = current_index(source, name, settings, stages)
        searched, matches = (
            int(index.live.sum()),
            best_matches(index.scorer, entry, index.shortlist(entry, top), top)[1],
        )
    else:
        chunks = stored_chunks(source, connect(source), name, settings, built_photos(source, name), "detected")
        searched, matches = best_matches(scorer.scorer, entry, chunks, top)
    if not searched:
        raise AffordexError(f"The dataset {name!r} has no built photos to search.")
    return Answer(entry, scorer.name, searched, matches, settings.depth)


def searched_dataset(datasets: Listed[Dataset]) -> str:
    """The dataset that is meant when none is named: the only one, else `default`."""
    return next(iter(datasets.entries)) if len(datasets.entries) == 1 else "default"


def settings_for_photos(
    store: Store, model: str | None, dataset: Dataset | None, depth: bool = False
) -> FeatureSettings:
    """How to look at a photo that no dataset has: as the model was trained, else as the dataset was built."""
    trained = listed(store, Model).get(model or enrolled_name(depth))
    if trained and trained.features:
        settings = trained.features
    else:
        settings = dataset.features if dataset and dataset.features.detector != IMPORTED else choose_settings()
    return replace(settings, depth=depth or settings.depth)


def read_as_photo(path: Path, depth: bool) -> Photo:
    try:
        return input_kind(depth).read(path)
    except BadPhoto as cause:
        raise AffordexError(f"{path} cannot be used as a {'depth map' if depth else 'photo'}: {cause}.") from None


def best_matches(scorer: Scorer, entry: TaskEntry, chunks: Iterable[Chunk], top: int) -> tuple[int, list[Match]]:
    """How many photos there were, and the best of the boxes that the scorer selects in them."""
    searched, best = 0, []
    for chunk in chunks:
        searched += len(chunk.photos)
        if not len(chunk.candidates):
            continue
        scores = scorer.score(chunk.candidates, entry)
        selected = np.flatnonzero(scores.selected)
        for index in selected[np.argsort(-scores.score[selected], kind="stable")[:top]].tolist():
            photo, box = (
                chunk.photos.row(int(chunk.candidates.photo[index]), named=True),
                chunk.boxes.row(index, named=True),
            )
            x, y, w, h = (box[side] for side in COORDINATES)
            score = float(scores.score[index])
            best.append(Match(photo["path"], photo["photo_id"], box["box_id"], x, y, w, h, score, scores.reason(index)))
        best = sorted(best, key=lambda match: (-match.score, match.path))[:top]
    return searched, best


def _photo_chunk(path: Path, settings: FeatureSettings) -> Chunk:
    chunk = fresh_chunk([read_as_photo(path, settings.depth)], recipe_of(settings))
    return replace(chunk, photos=chunk.photos.with_columns(path=pl.lit(str(path)), photo_id=None))
