"""The photos behind a figure: judged pairs, each with its truth, what some runs predicted, and the AP that it costs."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import polars as pl

from ...domain.errors import unknown
from ...queries.connection import connect, fetch
from ...store.catalogue import Run, listed
from ...store.schemas import CATALOGUE, PHOTOS
from ...store.tables import Store
from ..compare import PHOTO
from .gallery import Box, ShownPhoto, row_as

Kind = Literal["hit", "not selected", "missed", "wrong object", "confusion", "poor box", "duplicate", "background"]
"""An outcome in `matches`, a hit that the model did not select, or a wrong box on another task's label."""
CASE = ["task", *PHOTO]
PAIR = ["run", "task", "photo_id"]
NEGLIGIBLE = 1e-9
"""Less AP than this is a rounding error."""


@dataclass(frozen=True)
class Truth(Box):
    name: str | None
    preferred: bool
    missed: bool


@dataclass(frozen=True)
class Prediction(Box):
    name: str | None
    score: float
    selected: bool
    outcome: str
    kind: Kind
    cost: float
    """The AP that its task loses by it. A hit has a cost where wrong boxes outrank it."""
    reached: float | None
    """The task's recall before this box. None after the last hit."""
    other_tasks: list[str]
    """For a confusion: the tasks whose labels it lies on."""
    passed_over_for: Literal["score", "another box in its photo", "not its score"] | None
    """For a hit that was not selected: all selected boxes score higher, or else one in its photo, or neither."""


@dataclass(frozen=True)
class Attempt:
    run: str
    truths: list[Truth]
    predictions: list[Prediction]
    """Best first: the hits, the selected boxes, and the wrong ones that outrank a hit."""
    counts: dict[Kind, int]
    costs: dict[Kind, float]


@dataclass(frozen=True)
class Case:
    task: str
    file_name: str
    photo: ShownPhoto | None
    """None where the labels name a file that is missing."""
    namesake: int
    """Tells photos of one name apart."""
    attempts: list[Attempt]
    """One for each run."""


@dataclass(frozen=True)
class CasePage:
    cases: list[Case]
    total: int


@dataclass(frozen=True)
class KindCount:
    run: str
    task: str
    kind: Kind
    count: int
    selected: int
    cost: float
    """A task's costs sum to 1 - AP."""


class Outcomes:
    """What became of the boxes and labels of some runs, on the tasks that they share or on one."""

    def __init__(self, store: Store, runs: Sequence[str], task: str | None = None) -> None:
        known = listed(store, Run).entries
        if strange := [run for run in runs if run not in known]:
            raise unknown("run", strange[0], known)
        self.runs, self._store = tuple(dict.fromkeys(runs)), store
        self._pairs, rows = _outcomes(store, self.runs, (store.stamp(CATALOGUE), store.stamp(PHOTOS)))
        self._rows = rows if task is None else rows.filter(task=task)

    def counts(self) -> pl.DataFrame:
        """The fields of `KindCount`."""
        kinds = self._rows.group_by("run", "task", "kind")
        return kinds.agg(pl.col("selected", "cost").sum(), count=pl.len()).sort("run", "task", "kind")

    def behind(self, run: str, kind: Kind | None = None, recall: float | None = None) -> pl.DataFrame:
        """The cases of one run's figure, those that cost the most AP first.

        With `kind`, those that have one. With `recall`, those whose boxes lead up to that point of the curve, by their
        surest wrong box.
        """
        rows, weight = self._rows.filter(run=run), pl.col("cost").sum()
        if recall is not None:
            rows, weight = rows.filter(pl.col("reached") < recall), pl.col("score").filter(_is_wrong()).max()
        elif kind:
            rows = rows.filter(kind=kind)
        return _ordered(rows.group_by(CASE).agg(weight=weight, score=pl.col("score").max()))

    def behind_difference(self, run: str) -> pl.DataFrame:
        """The cases that cost `run` and the first run different AP, those that add most to the difference first."""
        gain = pl.col("cost").filter(run=self.runs[0]).sum() - pl.col("cost").filter(run=run).sum()
        cases = self._rows.group_by(CASE).agg(weight=gain, score=pl.col("score").max())
        cases = cases.filter(pl.col("weight").abs() > NEGLIGIBLE)
        return _ordered(cases.with_columns(-pl.col("weight")) if cases["weight"].sum() < 0 else cases)

    def cases(self, chosen: pl.DataFrame, most_of_a_kind: int | None = None) -> list[Case]:
        """Some rows of `behind`, in full or with each photo's best few wrong boxes of each kind."""
        pairs, connection = self._pairs.join(chosen, CASE, "semi"), connect(self._store)
        photos, boxes, labels = (
            fetch(connection, f"page/case_{what}", wanted=pairs.select(PAIR))
            for what in ("photos", "predictions", "labels")
        )
        rows = self._rows.join(pairs, PAIR, "semi")
        boxes = rows.join(boxes, [*PAIR, "box_id"]).sort("score", "box_id", descending=True)
        if most_of_a_kind:
            boxes = boxes.filter(~_is_wrong() | (pl.int_range(pl.len()).over(*PAIR, "kind") < most_of_a_kind))
        # Other objects matter only where a box fell on one.
        fates = rows.group_by(*PAIR, "label_id").agg(missed=(pl.col("kind") == "missed").any())
        labels = labels.join(fates, [*PAIR, "label_id"], "left", maintain_order="left")
        labels = labels.filter(pl.col("preferred") | pl.col("missed").is_not_null())
        truths = _by_pair(Truth, labels.with_columns(pl.col("missed").fill_null(False)))
        predictions, kinds = _by_pair(Prediction, boxes), {}
        for *key, kind, count, cost in rows.group_by(*PAIR, "kind").agg(pl.len(), pl.col("cost").sum()).iter_rows():
            counts, costs = kinds.setdefault(tuple(key), ({}, {}))
            counts[kind], costs[kind] = count, cost
        shown = {row["photo_id"]: row_as(ShownPhoto, row) for row in photos.drop_nulls().iter_rows(named=True)}
        ids = {tuple(key): photo_id for *key, photo_id in pairs.select("run", *CASE, "photo_id").iter_rows()}
        cases = []
        for task, name, namesake in chosen.iter_rows():
            keys = [(run, task, ids[run, task, name, namesake]) for run in self.runs]
            attempts = [
                Attempt(key[0], truths.get(key, []), predictions.get(key, []), *kinds.get(key, ({}, {})))
                for key in keys
            ]
            photo = next((shown[key[2]] for key in keys if key[2] in shown), None)
            cases.append(Case(task, name, photo, namesake, attempts))
        return cases


@functools.lru_cache(2)
def _outcomes(store: Store, runs: tuple[str, ...], stamps: object) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The pairs that the runs share, and their rows of the query `run_outcomes`."""
    connection = connect(store)
    pairs = fetch(connection, "metrics/compared_pairs", runs=list(runs))
    pairs = pairs.filter(pl.len().over(CASE) == len(runs)).select(*PAIR, *PHOTO)
    return pairs, fetch(connection, "page/run_outcomes", runs=list(runs)).join(pairs, PAIR)


def _is_wrong() -> pl.Expr:
    return pl.col("outcome") != "hit"


def _ordered(cases: pl.DataFrame) -> pl.DataFrame:
    # Rounding keeps the order of equal sums, however their terms were added.
    keys = [pl.col("weight").round(12), "score", *CASE]
    return cases.sort(keys, descending=[True, True, *[False] * len(CASE)], nulls_last=True).select(CASE)


def _by_pair(kind: type, rows: pl.DataFrame) -> dict[tuple, list]:
    grouped: dict[tuple, list] = {}
    for row in rows.iter_rows(named=True):
        grouped.setdefault(tuple(row[column] for column in PAIR), []).append(row_as(kind, row, name=row["class"]))
    return grouped
