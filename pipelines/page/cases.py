"""The photos behind a figure: judged pairs, each with its truth and what some runs predicted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import polars as pl

from ...domain.errors import unknown
from ...queries.connection import connect, fetch
from ...store.catalogue import Run, listed
from ...store.tables import Store
from ..compare import PHOTO
from .gallery import Box, ShownPhoto, row_as

Kind = Literal["hit", "wrong object", "poor box", "duplicate", "background", "not selected", "missed"]
"""A selected box's outcome in `matches`, a hit that the model did not select, or a label that no box found."""
CASE = ["task", *PHOTO]
PAIR = ["run", "task", "photo_id"]
UNSELECTED_SHOWN = 12


@dataclass(frozen=True)
class Truth(Box):
    name: str | None
    preferred: bool
    missed: bool


@dataclass(frozen=True)
class Prediction(Box):
    name: str | None
    score: float
    outcome: str
    kind: Kind | None
    """None for a wrong box that was not selected."""
    reached: float | None
    """The task's recall before this box. None after the last hit."""


@dataclass(frozen=True)
class Attempt:
    run: str
    truths: list[Truth]
    predictions: list[Prediction]


@dataclass(frozen=True)
class Case:
    task: str
    file_name: str
    photo: ShownPhoto | None
    """None where the labels name a file that is missing."""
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


class Outcomes:
    """What became of the boxes and labels of some runs, on the tasks that they share or on one."""

    def __init__(self, store: Store, runs: Sequence[str], task: str | None = None) -> None:
        known = listed(store, Run).entries
        if strange := [run for run in runs if run not in known]:
            raise unknown("run", strange[0], known)
        self.runs, self._connection = list(dict.fromkeys(runs)), connect(store)
        pairs = fetch(self._connection, "metrics/compared_pairs", runs=self.runs)
        self._pairs = pairs.filter(pl.len().over(CASE) == len(self.runs)).drop("positives")
        self._rows = fetch(self._connection, "page/run_outcomes", runs=self.runs, task=task).join(self._pairs, PAIR)

    def counts(self) -> pl.DataFrame:
        """run, task, kind and count."""
        return self._rows.drop_nulls("kind").group_by("run", "task", "kind").len("count").sort("run", "task", "kind")

    def behind(
        self, run: str | None, task: str | None = None, kind: Kind | None = None, recall: float | None = None
    ) -> pl.DataFrame:
        """The cases of one figure, the most telling first.

        With `kind`, those that have one. With `recall`, those whose boxes lead up to that point of the curve.
        Without `run`, those in which the first and the last run make a different number of errors.
        """
        rows = self._rows if task is None else self._rows.filter(task=task)
        wrong = pl.col("kind") != "hit"
        if run is None:
            rows = rows.drop_nulls("kind")
            weight = ((wrong & (pl.col("run") == self.runs[0])).sum().cast(pl.Int64)) - (
                wrong & (pl.col("run") == self.runs[-1])
            ).sum()
            cases = (
                rows.group_by(CASE).agg(weight=weight.abs(), score=pl.col("score").max()).filter(pl.col("weight") > 0)
            )
        else:
            if recall is not None:
                chosen, weight = pl.col("reached") < recall, pl.col("score").filter(pl.col("outcome") != "hit").max()
            elif kind:
                chosen, weight = pl.col("kind") == kind, pl.col("score").max()
            else:
                chosen, weight = pl.col("kind").is_not_null(), wrong.sum()
            cases = rows.filter(chosen, run=run).group_by(CASE).agg(weight=weight, score=pl.col("score").max())
        descending = [True, True, *[False] * len(CASE)]
        return cases.sort("weight", "score", *CASE, descending=descending, nulls_last=True).select(CASE)

    def cases(self, chosen: pl.DataFrame) -> list[Case]:
        """Some rows of `behind`, in full."""
        pairs = self._pairs.join(chosen, CASE, "semi")
        photos, boxes, labels = (
            fetch(self._connection, f"page/case_{what}", wanted=pairs.select(PAIR))
            for what in ("photos", "predictions", "labels")
        )
        rows = self._rows.join(pairs, PAIR, "semi")
        boxes = rows.join(boxes, [*PAIR, "box_id"]).sort("score", "box_id", descending=True)
        boxes = boxes.filter(
            pl.col("kind").is_not_null() | (pl.col("kind").is_null().cum_sum().over(PAIR) <= UNSELECTED_SHOWN)
        )
        missed = rows.filter(outcome="missed").select(*PAIR, "label_id", missed=True)
        labels = labels.join(missed, [*PAIR, "label_id"], "left", maintain_order="left")
        # Other objects matter only where a selected box fell on one.
        mistaken = pl.struct(*PAIR, "label_id").is_in(
            rows.filter(kind="wrong object").select(pl.struct(*PAIR, "label_id")).to_series().implode()
        )
        labels = labels.filter(pl.col("preferred") | mistaken).with_columns(pl.col("missed").fill_null(False))
        truths, predictions = _by_pair(Truth, labels), _by_pair(Prediction, boxes)
        shown = {row["photo_id"]: row_as(ShownPhoto, row) for row in photos.drop_nulls().iter_rows(named=True)}
        ids = {tuple(key): photo_id for *key, photo_id in pairs.select("run", *CASE, "photo_id").iter_rows()}
        cases = []
        for task, name, namesake in chosen.iter_rows():
            keys = [(run, task, ids[run, task, name, namesake]) for run in self.runs]
            attempts = [Attempt(key[0], truths.get(key, []), predictions.get(key, [])) for key in keys]
            cases.append(Case(task, name, next((shown[key[2]] for key in keys if key[2] in shown), None), attempts))
        return cases


def _by_pair(kind: type, rows: pl.DataFrame) -> dict[tuple, list]:
    grouped: dict[tuple, list] = {}
    for row in rows.iter_rows(named=True):
        grouped.setdefault(tuple(row[column] for column in PAIR), []).append(row_as(kind, row, name=row["class"]))
    return grouped
