"""`affordex train hd`: enrols every labelled box of some datasets."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from dataclasses import replace as replaced
from pathlib import Path
from typing import Any

from ..domain.errors import AffordexError, UsageError
from ..domain.tasks import TaskEntry
from ..features.labels.wordings import read_wordings
from ..models import hd
from ..store.catalogue import Dataset, FeatureSettings, Model, listed, require_free
from ..store.tables import Location, Store
from .enrolment.models import check_model_name, empty_model, keyed, revise
from .enrolment.rows import Enrolments, enrolment_rows
from .ingest.settings import require_same_features
from .knowledge.entries import task_entries
from .stages import PLAIN, Stages
from .training.examples import labelled_data
from .training.marks import marked_data, marked_tasks
from .training.settings import parse_settings


@dataclass(frozen=True)
class LabelsEnrolled:
    model: str
    tools: tuple[str, ...]
    examples: int
    """Labelled boxes."""
    seconds: float


def enrol_labels(
    datasets: Sequence[str],
    *,
    name: str,
    store: Location = None,
    purposes: str | Path | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    replace: bool = False,
    llm: str | None = None,
    stages: Stages = PLAIN,
) -> LabelsEnrolled:
    """Makes an `hd` model with a tool for each task that has a preferred box. It opens no photo.

    `purposes` is a CSV with the columns `task` and `text`. A tool that it does not list has the bank's purposes.
    """
    started, target = time.perf_counter(), Store.open(store)
    check_model_name(name)
    chosen = parse_settings(hd.Settings, hd.PRESETS, preset, settings)
    if not datasets:
        raise UsageError("Name one or more datasets with --dataset.")
    known = listed(target, Dataset)
    kept = {dataset: known[dataset] for dataset in sorted(datasets)}
    features = kept[min(kept)].features
    marked = {dataset: marked_tasks(target, dataset) for dataset in kept}
    for dataset, entry in kept.items():
        if not entry.label_set and not marked[dataset]:
            raise AffordexError(f"The dataset {dataset!r} has no labels. Build it with --labels, or use `enroll`.")
        require_same_features(f"The dataset {min(kept)!r}", features, repr(dataset), entry.features)
    said = read_wordings(Path(purposes)) if purposes else []
    tasks = [task for dataset, entry in kept.items() for task in (*entry.tasks, *marked[dataset])]
    if said and not {task for task, _ in said} & set(tasks):
        raise AffordexError(f"No task in {purposes} is among those of the labels: {', '.join(sorted(set(tasks)))}.")
    entries = stages.call("look up tasks", task_entries, target, tasks, keep=False, llm=llm)
    rows = stages.call("gather examples", labelled_enrolments, target, list(kept), features, entries)
    tools = sorted(set(rows.marks["tool"].drop_nulls()))
    by_tool = {tool: tuple(sorted({text for task, text in said if task == tool})) for tool in tools}
    model = replaced(
        empty_model(features, chosen),
        label_sets={dataset: entry.label_set or "" for dataset, entry in kept.items()},
        enrolments=rows.ids,
        purposes={tool: texts for tool, texts in by_tool.items() if texts},
    )

    def claim(before: Model | None) -> Model:
        require_free(name, before, bool(before and before.key == keyed(model).key), replace)
        return model

    claim(listed(target, Model).get(name))
    stages.call("commit", rows.commit, target)
    stages.call("derive and publish", revise, target, name, claim)
    examples = rows.marks.drop_nulls("tool").n_unique("enrolment_id")
    return LabelsEnrolled(name, tuple(tools), examples, time.perf_counter() - started)


def labelled_enrolments(
    store: Store, datasets: Sequence[str], features: FeatureSettings, entries: Mapping[str, TaskEntry]
) -> Enrolments:
    parts = [
        enrolment_rows(features, part.photos, part.examples)
        for dataset in datasets
        for gather in (labelled_data, marked_data)
        for part in gather(store, dataset, features, entries)
        if part.examples.detected is not None
    ]
    if not any(part.marks["tool"].is_not_null().any() for part in parts):
        raise AffordexError("The scorer hd needs labelled boxes in built photos, and these datasets have none.")
    return Enrolments.of(parts)
