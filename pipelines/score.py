"""The scoring job: a model's predictions on a dataset, for the pairs that are new."""

import functools
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl
from duckdb import DuckDBPyConnection

from ..domain.errors import AffordexError, UsageError
from ..domain.ids import fingerprint
from ..domain.tasks import TaskEntry, task_name
from ..features.labels.wordings import read_wordings
from ..models import code_id
from ..models.zero_shot.names import cache_names
from ..queries.connection import bounded, connect, fetch, stream
from ..queries.metadata import Filter, of_photos, required_photos
from ..store.catalogue import Dataset, Run, listed
from ..store.forgetting import finish_forgetting
from ..store.schemas import PREDICTIONS
from ..store.tables import Location, Store
from .damage import reports_damage
from .ingest.settings import encoders_of
from .knowledge.entries import entry_id, task_entries
from .retrieval.candidates import Chunk, stored_chunks
from .runs.average_precision import task_ap
from .runs.portable import portable_scorer
from .runs.predictions import PAIR, claim_name, pairs_to_score, prediction_rows, publish_run
from .scorers import DEFAULT_MODEL, NamedScorer
from .stages import PLAIN, Stages
from .training.weights import seen_in_training

CHUNK_PHOTOS = 128
PAIRS_A_COMMIT = 4096
LARGE_RUN = 10_000
"""From this many pairs, memory matters more than the second that a later request needs to load a network again."""

Boxes = Literal["detected", "true"]


@dataclass(frozen=True)
class ScoreSummary:
    run: str
    dataset: str
    model: str
    tasks: int
    scored: int
    """Pairs that this call scored."""
    already_done: int
    unbuilt: int
    """Pairs left out because their photo's build is unfinished."""
    unknown_tasks: tuple[str, ...]
    task_ap: pl.DataFrame
    """The run's rows of the view `task_ap`. Empty without labels."""
    seconds: float


@reports_damage
def score(
    dataset: str = "default",
    *,
    store: Location = None,
    model: str | NamedScorer | None = None,
    run: str | None = None,
    tasks: Sequence[str] = (),
    wording: str | Path | None = None,
    where: Filter | None = None,
    boxes: Boxes = "detected",
    keep_top: int = 100,
    replace: bool = False,
    llm: str | None = None,
    stages: Stages = PLAIN,
) -> ScoreSummary:
    """Scores the dataset's pairs, or every photo for a task that has none, and matches them with the labels.

    With `where`, it scores and evaluates only the photos that meet it. A later call can add the rest to the run.
    """
    started, source = time.perf_counter(), Store.open(store)
    if boxes not in ("detected", "true") or keep_top < 1:
        raise UsageError("--boxes is detected or true, and --keep-top is 1 or more.")
    finish_forgetting(source)
    kept = listed(source, Dataset)[dataset]
    if boxes == "true" and not kept.label_set:
        raise AffordexError(f"The dataset {dataset!r} has no labels, so it has no true boxes.")
    words = _wording(dataset, kept, tasks, wording)
    connection, chosen = bounded(connect(source)), required_photos(source, [dataset], where)
    photos = of_photos(fetch(connection, "scoring/scorable", dataset=dataset, boxes=boxes), chosen)
    if photos.is_empty():
        raise AffordexError(f"The dataset {dataset!r} has no built photos. Build some, or score with --boxes true.")
    has_photos = photos["image_id"].is_not_null().any()
    scorer = portable_scorer(source, model, kept.features, has_photos)

    reworded = {task: text for task, text in words.items() if wording}
    key = fingerprint(dataset, scorer.key, code_id(), asdict(kept.features), boxes, keep_top, reworded)
    name = run or _default_name(source, scorer.name, dataset, boxes, wording)
    holder = listed(source, Run).get(name)
    # The default run follows its model to a new version. The old revision stays in history.
    follows = not run and _asks_alike(holder, words, (dataset, scorer.name, kept.features, boxes, keep_top))
    before = holder if follows else claim_name(name, holder, key, replace)
    # A run only grows: tasks that it was asked before are kept up to date.
    words = {**(before.wording if before else {}), **words}
    known = stages.call("look up tasks", task_entries, source, list(words.values()), keep=True, llm=llm)
    entries = {task: known[text] for task, text in words.items()}
    ids = {task: entry_id(entry) for task, entry in entries.items()}
    if scorer.name.startswith(DEFAULT_MODEL) and has_photos and len(photos) * len(entries) >= LARGE_RUN:
        stages.call("embed names", cache_names, encoders_of(kept.features), list(entries.values()))
    pairs = _pairs(connection, dataset, photos, ids)
    new, written = stages.call("skip what is done", pairs_to_score, source, key, pairs)

    revision, scored = written + bool(len(new)), 0
    if len(new):
        wanted = photos.join(new.select(pl.col("photo_id").unique().cast(pl.String)), "photo_id", "semi")
        chunks = stored_chunks(source, connection, dataset, kept.features, wanted, boxes, CHUNK_PHOTOS)
        stages.progress("Scoring", 0, len(new))
        for rows in stages.map(
            "score", functools.partial(score_batch, scorer, entries, keep_top), _batches(chunks, new)
        ):
            stages.call("commit", source.append, PREDICTIONS, rows.with_columns(run_key=pl.lit(key), revision=revision))
            scored += len(rows)
            stages.progress("Scoring", scored, len(new))
    connection.close()
    all_tasks = bool(before and before.all_tasks) or not (tasks or wording)
    result = Run(key, dataset, scorer.name, scorer.key, kept.features, boxes, keep_top, words, all_tasks, revision, ids)
    stages.call("match and publish", publish_run, source, name, result, replace or follows, stages)
    return ScoreSummary(
        run=name,
        dataset=dataset,
        model=scorer.name,
        tasks=len(words),
        scored=scored,
        already_done=len(pairs) - len(new),
        unbuilt=len(new) - scored,
        unknown_tasks=tuple(entry.task for entry in entries.values() if not entry.objects),
        task_ap=stages.call("evaluate", task_ap, source, name, chosen, stages=stages),
        seconds=time.perf_counter() - started,
    )


def _batches(chunks: Iterator[Chunk], pairs: pl.DataFrame) -> Iterator[tuple[Chunk, pl.DataFrame]]:
    """Each chunk with its pairs, a few tasks at a time. A pair's `place` is that of its photo in the chunk."""
    for chunk in chunks:
        places = chunk.photos.select(pl.col("photo_id").cast(pairs.schema["photo_id"])).with_row_index("place")
        own = pairs.join(places, "photo_id").cast({pl.selectors.enum(): pl.String}).sort("task", "place")
        for some in own.iter_slices(PAIRS_A_COMMIT):
            yield chunk, some


def score_batch(
    scorer: NamedScorer, entries: Mapping[str, TaskEntry], keep_top: int, batch: tuple[Chunk, pl.DataFrame]
) -> pl.DataFrame:
    """The pairs, with their predictions."""
    chunk, pairs = batch
    asked = pairs.group_by("task", maintain_order=True).agg("place")
    # Tasks that are asked of the same photos share what does not depend on the task.
    part_for: Callable[[tuple[int, ...]], Chunk] = functools.lru_cache(1)(lambda places: chunk.take(np.array(places)))
    rows = []
    for task, places in asked.iter_rows():
        part = chunk if len(places) == len(chunk.photos) else part_for(tuple(places))
        scores = scorer.scorer.score(part.candidates, entries[task]) if len(part.candidates) else None
        rows.append(prediction_rows(part, task, scores, keep_top))
    seen = chunk.photos.select("photo_id", seen_in_training=seen_in_training(scorer.trained_on))
    # Polars can hang when it pickles several chunks that NumPy owns, as it must on a Ray worker.
    return pairs.join(seen, "photo_id", maintain_order="left").hstack(pl.concat(rows).drop(PAIR)).rechunk()


def _wording(dataset: str, kept: Dataset, tasks: Sequence[str], wording: str | Path | None) -> dict[str, str]:
    """The tasks to ask, each with the words to ask it in."""
    names = [task_name(task) for task in tasks]
    if not wording:
        if not (names or kept.tasks):
            raise AffordexError(f"The dataset {dataset!r} has no tasks. Give some with --task, or build with --labels.")
        return {task: task for task in names or kept.tasks}
    words = {}
    for task, text in read_wordings(Path(wording)):
        if words.setdefault(task, text) != text:
            raise AffordexError(f"{wording} has two texts for the task {task!r}. A run asks each task in one way.")
    if missing := [task for task in names if task not in words]:
        raise AffordexError(f"{wording} has no text for the task {missing[0]!r}.")
    if kept.label_set and not set(words) & set(kept.tasks):
        raise AffordexError(f"No task in {wording} is a task of the dataset {dataset!r}: {', '.join(kept.tasks)}.")
    return {task: words[task] for task in names or words}


def _asks_alike(run: Run | None, words: Mapping[str, str], settings: tuple) -> bool:
    if not run or (run.dataset, run.model, run.features, run.boxes, run.keep_top) != settings:
        return False
    return all(run.wording.get(task, text) == text for task, text in words.items())


def _default_name(store: Store, model: str, dataset: str, boxes: str, wording: str | Path | None) -> str:
    """The model's name, and whatever else is needed to tell the run from the plain one."""
    name = "-".join([model, *(["true"] if boxes == "true" else []), *([Path(wording).stem] if wording else [])])
    taken = listed(store, Run).get(name)
    return f"{name}-{dataset}" if taken and taken.dataset != dataset else name


def _pairs(connection: DuckDBPyConnection, dataset: str, photos: pl.DataFrame, ids: Mapping[str, str]) -> pl.DataFrame:
    """task, photo_id, entry_id and basis of each pair to answer, as enums."""
    tasks, photos = (
        rows.select(column.cast(pl.Enum(column.unique())) for column in rows)
        for rows in (pl.DataFrame({"task": list(ids), "entry_id": list(ids.values())}), photos["photo_id", "basis"])
    )
    keys = pl.Schema({"task": tasks.schema["task"], "photo_id": photos.schema["photo_id"]})
    pieces = stream(connection, "scoring/pairs", 100_000, dataset=dataset)
    judged = pl.concat([keys.to_frame(), *(piece.cast(keys, strict=False) for piece in pieces)])
    unjudged = tasks.select("task").join(judged, "task", "anti").join(photos.select("photo_id"), how="cross")
    return pl.concat([judged, unjudged]).join(tasks, "task").join(photos, "photo_id")
