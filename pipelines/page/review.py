"""A run's page: its figures, curves and errors, and for a report the photos behind them too."""

import contextlib
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal, get_args

import polars as pl

from ...domain.times import now
from ...store.catalogue import Run, listed
from ...store.tables import Store
from ..compare import PHOTO, Comparison
from ..output.folder_names import base_name
from .cases import CASE, Case, Kind, KindCount, Outcomes
from .gallery import SMALL, Gallery, NoSuchPhoto, data_url, rows_as

REPORTED_PHOTOS, REPORTED_CASES, REPORTED_OF_A_KIND = 200, 1000, 6
"""Keeps a report small enough to send by mail."""


@dataclass(frozen=True)
class Figure:
    run: str
    task: str | None
    """None for the mean over tasks."""
    metric: Literal["ap50", "ap50_selected", "precision", "recall"]
    value: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Curve:
    run: str
    task: str | None
    precision: list[float]
    """At the recalls 0, 0.01, ... 1."""


@dataclass(frozen=True)
class Coverage:
    run: str
    task: str
    positives: int
    photos_missing: int
    photos_seen_in_training: int


@dataclass(frozen=True)
class Review:
    runs: tuple[str, ...]
    figures: list[Figure]
    differences: list[Figure]
    """Each later run minus the first."""
    curves: list[Curve]
    kinds: list[KindCount]
    coverage: list[Coverage]
    tasks_left_out: tuple[str, ...]
    photos: int
    samples: int
    level: float


@dataclass(frozen=True)
class Report:
    review: Review
    cases: list[Case]
    """The most telling of each run, task and kind."""
    pictures: dict[str, str]
    """Data URLs by `image_id`."""
    complete: bool
    """No case was left out."""
    datasets: list[str]
    made_at: datetime
    unreadable: int
    """How many of its photos have moved, changed or never had a file, and so have no picture."""


def review(comparison: Comparison, outcomes: Outcomes) -> Review:
    curves = comparison.curves.group_by("run", "task", maintain_order=True).agg(pl.col("precision").round(4))
    return Review(
        comparison.runs,
        rows_as(Figure, comparison.figures),
        rows_as(Figure, comparison.differences),
        rows_as(Curve, curves),
        rows_as(KindCount, outcomes.counts()),
        rows_as(Coverage, comparison.task_ap.join(comparison.figures, "task", "semi")),
        comparison.tasks_left_out,
        comparison.photos,
        comparison.samples,
        comparison.level,
    )


def report(comparison: Comparison, store: Store) -> Report:
    outcomes, gallery = Outcomes(store, comparison.runs), Gallery(store)
    ranked = _most_telling(outcomes)
    names = ranked.select(PHOTO).unique(maintain_order=True).head(REPORTED_PHOTOS)
    chosen = ranked.join(names, PHOTO, "semi", maintain_order="left").head(REPORTED_CASES)
    cases, pictures, runs = outcomes.cases(chosen, REPORTED_OF_A_KIND), {}, listed(store, Run)
    for image_id in {case.photo.image_id for case in cases if case.photo}:
        with contextlib.suppress(NoSuchPhoto):
            pictures[image_id] = data_url(gallery.picture(image_id, SMALL))
    unread = {(case.file_name, case.namesake) for case in cases if not (case.photo and case.photo.image_id in pictures)}
    return Report(
        review(comparison, outcomes),
        [_without_folders(*numbered) for numbered in enumerate(cases)],
        pictures,
        complete=len(cases) == len(ranked),
        datasets=sorted({runs[run].dataset for run in comparison.runs}),
        made_at=now(),
        unreadable=len(unread),
    )


def _without_folders(number: int, case: Case) -> Case:
    """Its `number` then tells it from the namesakes of other folders."""
    photo = case.photo and replace(case.photo, file_name=base_name(case.photo.file_name), path=None)
    return replace(case, file_name=base_name(case.file_name), photo=photo, namesake=number)


def _most_telling(outcomes: Outcomes) -> pl.DataFrame:
    """The first of every list, then the second of every list, and so on."""
    lists = [outcomes.behind_difference(run) for run in outcomes.runs[1:]]
    lists += [outcomes.behind(run, kind) for run in outcomes.runs for kind in (None, *get_args(Kind))]
    ranked = pl.concat(cases.with_columns(place=pl.int_range(pl.len()).over("task")) for cases in lists)
    return ranked.sort("place", maintain_order=True).select(CASE).unique(maintain_order=True)
