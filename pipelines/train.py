"""The training job: a named model from the judged pairs and stored features of some datasets."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from ..domain.errors import AffordexError, UsageError, unknown
from ..domain.ids import fingerprint
from ..domain.tasks import TaskEntry
from ..models import BUILT_IN, LEARNERS, SCORERS, code_id
from ..models.folds import WHOLE
from ..queries.metadata import Filter
from ..store.catalogue import Model, Run, listed, require_free, update
from ..store.schemas import WEIGHTS
from ..store.tables import Location, Store
from .damage import reports_damage
from .enrol_labels import enrol_labels
from .ingest.settings import encoders_of
from .knowledge.entries import entry_id, task_entries
from .retrieval.candidates import image_names
from .score import score
from .stages import PLAIN, Stages
from .training.examples import TrainingData, labelled_data
from .training.folds import assign_folds, without_fold
from .training.marks import marked_data
from .training.plan import Plan, plan_training
from .training.settings import parse_settings
from .training.weights import FOLDS, save_weights, training_names, weights_key

MAX_SEED = 2**31 - 1


@dataclass(frozen=True)
class TrainSummary:
    model: str
    scorer: str
    tasks: int
    pairs: int
    """For `hd`, the examples that were enrolled."""
    seconds: float
    already_done: bool = False
    held_out: tuple[str, ...] = ()
    without_preferred: tuple[str, ...] = ()
    """Tasks that were not learned, since no box is preferred for them."""
    runs: tuple[str, ...] = ()
    """With folds, one for each dataset that was split."""
    task_ap: pl.DataFrame = field(default_factory=pl.DataFrame)
    """Those runs' rows of the view `task_ap`."""


@reports_damage
def train(
    scorer: str,
    datasets: str | Sequence[str] = ("default",),
    *,
    name: str,
    store: Location = None,
    folds: int | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    hold_out: Sequence[str] = (),
    where: Filter | None = None,
    purposes: str | Path | None = None,
    replace: bool = False,
    llm: str | None = None,
    stages: Stages = PLAIN,
) -> TrainSummary:
    """Trains on every pair, or on those whose photos meet `where`.

    With `folds`, also writes a run in which each photo's model never saw it.
    """
    started = time.perf_counter()
    datasets = list(dict.fromkeys([datasets] if isinstance(datasets, str) else datasets))
    _check_call(scorer, datasets, name, folds, seed, hold_out)
    if SCORERS[scorer].learns_from == "enrolments":
        if where is not None:
            raise UsageError(f"{scorer} enrols every label, and takes no --where.")
        done = enrol_labels(
            datasets,
            name=name,
            store=store,
            purposes=purposes,
            preset=preset,
            settings=settings or {},
            replace=replace,
            llm=llm,
            stages=stages,
        )
        return TrainSummary(done.model, scorer, len(done.tools), done.examples, done.seconds)

    source, kind = Store.open(store), SCORERS[scorer].module
    chosen = parse_settings(kind.Settings, kind.PRESETS, preset, settings)
    plan = stages.call("check labels", plan_training, source, datasets, hold_out, purposes, kind.NEEDS_PHOTOS, where)
    fold_of = assign_folds(source, plan.photos, folds, seed) if folds else {}
    split = plan.photos.filter(image_names(plan.photos).is_in(list(fold_of)))["dataset"].unique(maintain_order=True)
    split = [dataset for dataset in split if plan.datasets[dataset].label_set]
    if folds and not split:
        raise AffordexError("--folds measures a model against labels, and marks are none. Drop --folds.")
    runs = {f"{name}-{dataset}" if place else name: dataset for place, dataset in enumerate(split)}
    texts = [*plan.tasks, *(text for others in plan.tasks.values() for text in others)]
    entries = stages.call("look up tasks", task_entries, source, texts, keep=True, llm=llm)

    recorded = msgspec.to_builtins(chosen) | {FOLDS: folds or 0, "hold_out": plan.held_out}
    recorded = msgspec.json.decode(msgspec.json.encode(recorded))
    label_sets = {dataset: kept.label_set or "" for dataset, kept in plan.datasets.items()}
    ids = {text: entry_id(entry) for text, entry in entries.items()}
    inputs = (plan.photos.select("photo_id", "basis").rows(), plan.tasks, plan.features and asdict(plan.features))
    key = fingerprint(scorer, code_id(), recorded, seed, label_sets, ids, *inputs, *plan.marks.rows(), *fold_of.items())
    holder, shown = listed(source, Model).get(name), listed(source, Run).entries
    require_free(name, holder, bool(holder and holder.key == key), replace)
    for run in runs.keys() & shown.keys():
        require_free(run, shown[run], shown[run].model_key == key, replace)

    model = next((model for model in listed(source, Model).entries.values() if model.key == key), None)
    already_done = model is not None
    if model is None:
        data = stages.call("read features", _data, source, plan, entries)
        # A call that was interrupted goes on with the folds that it lacks.
        kept = set(source.scan(WEIGHTS).select("model_key").collect().to_series())
        parts = {fold: without_fold(data, fold_of, fold) for fold in range(folds or 0)} | {WHOLE: data}
        if not all(any(part.examples.preferred.any() for part in fold) for fold in parts.values()):
            raise AffordexError("One fold would hold out every preferred box. Label more photos, or drop --folds.")
        for fold, part in parts.items():
            if weights_key(key, fold) not in kept:
                stage = "train" if fold == WHOLE else f"train fold {fold + 1}"
                stages.call(stage, _fit, source, key, fold, scorer, part, plan, chosen, seed, stages)
        seconds, tasks = time.perf_counter() - started, tuple(plan.tasks)
        classes = _classes(data)
        model = Model(key, scorer, recorded, seed, label_sets, plan.features, tasks, classes, ids, plan.pairs, seconds)

    def claim(before: Model | None) -> Model | None:
        require_free(name, before, bool(before and before.key == key), replace)
        return model

    update(source, Model, name, claim)

    boxes = "detected" if plan.features else "true"
    options = {"model": name, "boxes": boxes, "where": where, "replace": replace, "llm": llm, "stages": stages}
    scored = [score(dataset, store=source.root, run=run, **options).task_ap for run, dataset in runs.items()]
    return TrainSummary(
        model=name,
        scorer=scorer,
        tasks=len(plan.tasks),
        pairs=plan.pairs,
        seconds=time.perf_counter() - started,
        already_done=already_done,
        held_out=plan.held_out,
        without_preferred=plan.without_preferred,
        runs=tuple(runs),
        task_ap=pl.concat(scored) if scored else pl.DataFrame(),
    )


def _check_call(
    scorer: str, datasets: Sequence[str], name: str, folds: int | None, seed: int, hold_out: Sequence[str]
) -> None:
    if scorer not in LEARNERS:
        raise UsageError(str(unknown("scorer to train", scorer, LEARNERS)))
    if not datasets or not name.strip():
        raise UsageError("Training needs a --dataset and a --name.")
    if name in BUILT_IN:
        raise UsageError(f"{name} is the name of a built-in model. Choose another --name.")
    if folds is not None and folds < 2:
        raise UsageError("--folds is 2 or more.")
    if not 0 <= seed <= MAX_SEED:
        raise UsageError(f"--seed is from 0 to {MAX_SEED}.")
    if SCORERS[scorer].learns_from == "enrolments" and (folds or hold_out):
        raise UsageError(f"{scorer} enrols every label, and takes neither --folds nor --hold-out.")


def _data(store: Store, plan: Plan, entries: Mapping[str, TaskEntry]) -> list[TrainingData]:
    tasks = {task: entries[task] for task in plan.tasks}
    photo_ids = set(plan.photos["photo_id"])
    wordings = tuple(tuple(entries[text] for text in texts) for texts in plan.tasks.values())
    return [
        part
        for dataset, kept in plan.datasets.items()
        for gather in (labelled_data, marked_data)
        for part in gather(store, dataset, kept.features, tasks, wordings if any(wordings) else (), photo_ids)
    ]


def _fit(
    store: Store,
    key: str,
    fold: int,
    scorer: str,
    data: Sequence[TrainingData],
    plan: Plan,
    settings: Any,
    seed: int,
    stages: Stages,
) -> None:
    def progress(activity: str, done: int, total: int) -> None:
        stages.progress(activity if fold == WHOLE else f"Fold {fold + 1}: {activity}", done, total)

    encoders = encoders_of(plan.features) if plan.features else []
    weights = SCORERS[scorer].module.train([part.examples for part in data], encoders, settings, seed, progress)
    save_weights(
        store,
        weights_key(key, fold),
        weights,
        training_names(pl.concat((part.photos for part in data), how="diagonal")),
    )


def _classes(data: Sequence[TrainingData]) -> tuple[str, ...]:
    boxes = [boxes for part in data for boxes in (part.examples.true, part.examples.detected) if boxes is not None]
    return tuple(sorted({name for candidates in boxes for name in candidates.class_names} - {""}))
