"""Shows and corrects what is known of tasks. A correction is a new revision, so each can be undone."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from ..domain.errors import AffordexError, UsageError
from ..domain.tasks import TaskEntry, task_name
from ..features.labels.csv_files import as_text
from ..features.language.llm import chosen_llm
from ..features.language.questions import reword
from ..features.language.requests import bank_entries, lookup_id
from ..queries.connection import connect, fetch
from ..store.catalogue import Dataset, listed
from ..store.tables import Location, Store
from .knowledge.entries import BANK, USER, as_entry, revisions, save_entries, task_entries
from .knowledge.replies import answers
from .output.files import check_output, writing

Objects = Sequence[str] | Mapping[str, float | None]

NEXT_WEIGHT = 0.8
"""An object without a weight has this share of the weight before it."""
SET, UNDO = "set", "undo"


def list_tasks(store: Location = None) -> pl.DataFrame:
    """Each stored task with its source, its best objects, its number of attributes and its time."""
    return fetch(connect(store), "status/task_list")


def show_task(text: str, *, store: Location = None, llm: str | None = None) -> TaskEntry:
    """The entry that `find` and `score` would use. It needs no store."""
    task = task_name(text)
    return task_entries(Store.at(store), [task], keep=False, llm=llm)[task]


def task_history(text: str, *, store: Location = None) -> pl.DataFrame:
    rows = revisions(Store.open(store), [task_name(text)])
    if rows.is_empty():
        raise AffordexError(f"The store has no entry for {task_name(text)!r}. `affordex task list` shows what it has.")
    return rows.select("revision", "source", "objects", "attributes", "created_at")


def set_task(
    text: str,
    *,
    store: Location = None,
    objects: Objects = (),
    attributes: Sequence[str] = (),
    add: Objects = (),
    remove: Sequence[str] = (),
) -> TaskEntry:
    """Makes the user's own entry out of the present one.

    `objects`, best first, and `attributes` each replace their list. `add` puts objects in, with weight 1 unless
    told, and `remove` takes objects or attributes out. What is not mentioned stays.
    """
    task, target = task_name(text), Store.at(store)
    if not (objects or attributes or add or remove):
        raise UsageError("Say what to change, with --object, --attribute, --add or --remove.")
    given, added = _weights(objects, NEXT_WEIGHT), _weights(add, None)
    looks = [_phrase(attribute) for attribute in attributes]
    if not (given and looks):
        present = task_entries(target, [task], keep=False, llm="")[task]
        given = given or dict(zip(present.objects, present.weights, strict=True))
        looks = looks or list(present.attributes)
    weights = added | {name: weight for name, weight in given.items() if _phrase(name) not in added}
    gone = {_phrase(phrase) for phrase in remove}
    if absent := sorted(gone - {_phrase(phrase) for phrase in [*weights, *looks]}):
        raise AffordexError(f"{absent[0]!r} is not in the entry of {task!r}. `affordex task show` lists what is.")
    names = sorted((name for name in weights if _phrase(name) not in gone), key=lambda name: -weights[name])
    if not names:
        raise UsageError(f"The task {task!r} would have no object. Name one with --object.")
    kept = tuple(dict.fromkeys(look for look in looks if _phrase(look) not in gone))
    entry = TaskEntry(task, tuple(names), tuple(weights[name] for name in names), kept, USER)
    save_entries(target, [entry], SET)
    return entry


def undo_task(text: str, *, store: Location = None) -> TaskEntry:
    """Takes back the latest correction that still stands, and returns the entry as it then is."""
    task, target = task_name(text), Store.open(store)
    corrections: list[TaskEntry] = []
    for row in revisions(target, [task]).iter_rows(named=True):
        if row["source"] != USER:
            corrections.clear()
        elif row["origin"] == UNDO:
            corrections.pop()
        elif corrections[-1:] != [as_entry(row)]:
            corrections.append(as_entry(row))
    if len(corrections) < 2:
        return reset_task(task, store=store)
    save_entries(target, [corrections[-2]], UNDO)
    return corrections[-2]


def reset_task(text: str, *, store: Location = None, to_bank: bool = False) -> TaskEntry:
    """Takes back all corrections, and with `to_bank` an LLM's entry too. Its replies stay stored."""
    task, target = task_name(text), Store.open(store)
    rows = revisions(target, [task])
    if not to_bank and rows["source"].last() != USER:
        raise AffordexError(f"The task {task!r} has no correction to take back.")
    before = rows.filter(pl.col("source") != USER).tail(1).rows(named=True)
    if before and before[0]["source"] != BANK and not to_bank:
        entry, origin = as_entry(before[0]), before[0]["origin"]
    else:
        entry, origin = bank_entries([task])[0], lookup_id()
    save_entries(target, [entry], origin, overrule=True)
    return entry


def reword_tasks(
    texts: Sequence[str] = (),
    *,
    dataset: str = "default",
    store: Location = None,
    llm: str | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> pl.DataFrame:
    """An LLM's synonym of each task, or of the dataset's, as `task` and `text`. `out` gets the CSV for `--wording`."""
    model, target = chosen_llm(llm), Store.at(store) if texts else Store.open(store)
    if not model:
        raise UsageError("Rewording needs an LLM: give --llm MODEL, or set AFFORDEX_LLM.")
    file = check_output(out, target, overwrite) if out else None
    tasks = list(dict.fromkeys(map(task_name, texts or listed(target, Dataset)[dataset].tasks)))
    if not tasks:
        raise AffordexError(f"The dataset {dataset!r} has no tasks. Name some.")
    rows = pl.DataFrame({"task": tasks, "text": answers(target, model, [reword(task) for task in tasks])})
    if file:
        with writing(file) as draft:
            rows.select(as_text(pl.all())).write_csv(draft, include_bom=True)
    return rows


def _weights(objects: Objects, next_weight: float | None) -> dict[str, float]:
    weights: dict[str, float] = {}
    if isinstance(objects, str):
        raise UsageError("Give the objects as a list of names.")
    default = 1.0
    for name, weight in (objects if isinstance(objects, Mapping) else dict.fromkeys(objects)).items():
        if weight is not None and not 0 < weight <= 1:
            raise UsageError(f"A weight is above 0 and at most 1, and {name!r} has {weight:g}.")
        weight = weights.setdefault(_phrase(name), default if weight is None else float(weight))
        default = max(round(weight * next_weight, 4), 0.01) if next_weight else 1.0
    return weights


def _phrase(text: str) -> str:
    try:
        return task_name(text)
    except UsageError:
        raise UsageError(f"An object or attribute is a few words, and {text[:40]!r} is not.") from None
