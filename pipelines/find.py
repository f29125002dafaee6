"""Answers one task: the boxes that suit it best, in a dataset or in one photo. It changes no table."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from ..domain.errors import AffordexError, UsageError
from ..domain.tasks import task_name
from ..models.scorer import leads_of
from ..queries.connection import connect
from ..queries.metadata import Filter, required_photos
from ..storage.paths import located
from ..store.catalogue import Dataset, listed
from ..store.photos import usable_photos
from ..store.tables import Location, Store
from .damage import reports_damage
from .knowledge.entries import task_entries
from .retrieval.candidates import stored_chunks
from .retrieval.index import current_index
from .retrieval.marks import with_marks
from .retrieval.photo import photo_chunk, read_as_photo, searched_dataset, settings_for_photos
from .retrieval.ranking import Answer, Wanted, answer
from .retrieval.shortlist import search
from .scorers import NamedScorer, load_scorer
from .stages import PLAIN, Stages


@reports_damage
def find(
    text: str,
    *,
    store: Location = None,
    dataset: str | None = None,
    photo: str | Path | None = None,
    where: Filter | None = None,
    model: str | NamedScorer | None = None,
    top: int = 10,
    min_score: float | None = None,
    near_misses: bool = False,
    depth: bool = False,
    llm: str | None = None,
    stages: Stages = PLAIN,
) -> Answer:
    """Searches `dataset`, or the one `photo`, which needs no store. Without either: `default`, or the only dataset.

    `where` narrows a dataset by its photos' metadata. `min_score` takes the place of the model's own threshold.
    `near_misses` also lists the best boxes below it.
    """
    task = task_name(text)
    if photo and (dataset or where is not None):
        raise UsageError("--photo searches that photo alone, and excludes --dataset and --where.")
    wanted = Wanted(top, min_score, near_misses)
    source = Store.at(store) if photo else Store.open(store)
    datasets = listed(source, Dataset)
    name = dataset or searched_dataset(datasets)
    if photo:
        settings = settings_for_photos(source, model if isinstance(model, str) else None, depth)
    else:
        settings = datasets[name].features
    allowed = required_photos(source, [name], where)
    scorer, entry = load_scorer(source, model, settings), task_entries(source, [task], keep=False, llm=llm)[task]
    indexed = not photo and leads_of(scorer.scorer, entry)
    index = current_index(source, name, settings, stages) if indexed else None
    scorer = with_marks(source, scorer, settings, task, name if indexed else None)
    if photo:
        path = located(photo).expanduser().resolve()
        chunks = [photo_chunk(read_as_photo(path, settings.depth), settings, str(path))]
        found = answer(scorer, entry, chunks, wanted)
    elif index and (leads := leads_of(scorer.scorer, entry)):
        found = search(index.among(allowed), scorer, entry, leads, wanted)
    else:
        photos = usable_photos(source, name).filter(allowed is None or pl.col("photo_id").is_in(list(allowed)))
        chunks = stored_chunks(source, connect(source), name, settings, photos, "detected")
        found = answer(scorer, entry, chunks, wanted)
    if not found.photos:
        raise AffordexError(f"The dataset {name!r} has no built photos to search.")
    return replace(found, depth=settings.depth)
