"""Answers one task: the boxes that suit it best, in a dataset or in one photo. It changes no table."""

from dataclasses import dataclass
from pathlib import Path

from ..domain.errors import AffordexError, UsageError
from ..domain.tasks import TaskEntry, task_name
from ..models.shortlist import answerable
from ..queries.connection import connect
from ..storage.paths import located
from ..store.catalogue import Dataset, listed
from ..store.photos import usable_photos
from ..store.tables import Location, Store
from .damage import reports_damage
from .knowledge.entries import task_entries
from .retrieval.candidates import stored_chunks
from .retrieval.index import current_index
from .retrieval.photo import photo_chunk, read_as_photo, searched_dataset, settings_for_photos
from .retrieval.ranking import Match, best_matches
from .scorers import NamedScorer, load_scorer
from .stages import PLAIN, Stages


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


@reports_damage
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
        settings = settings_for_photos(source, model if isinstance(model, str) else None, depth)
    else:
        settings = datasets[name].features
    scorer = load_scorer(source, model, settings)
    entry = task_entries(source, [task], keep=False, llm=llm)[task]
    if photo:
        path = located(photo).expanduser().resolve()
        chunks = [photo_chunk(read_as_photo(path, settings.depth), settings, str(path))]
        searched, matches = best_matches(scorer.scorer, entry, chunks, top)
    elif scorer.indexed and answerable(entry):
        index = current_index(source, name, settings, stages)
        searched, matches = (
            int(index.live.sum()),
            best_matches(index.scorer, entry, index.shortlist(entry, top), top)[1],
        )
    else:
        chunks = stored_chunks(source, connect(source), name, settings, usable_photos(source, name), "detected")
        searched, matches = best_matches(scorer.scorer, entry, chunks, top)
    if not searched:
        raise AffordexError(f"The dataset {name!r} has no built photos to search.")
    return Answer(entry, scorer.name, searched, matches, settings.depth)
