"""Accuracy of enrolment and of marks on the tool photos: `python benchmarks/tools.py [PART]...`.

The parts are coverage, three_photos, ranking, other_requests, marks and paper. Photos are built once, into the
benchmarks' store.
"""

import functools
import sys
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import polars as pl
from affordex.domain.boxes import iou
from affordex.domain.tasks import TaskEntry
from affordex.features.encoders import Encoder
from affordex.features.labels.wordings import read_wordings
from affordex.features.language.requests import bank_entries
from affordex.models import hd
from affordex.models.candidates import Candidates
from affordex.models.hd.marks import Marked, WithMarks
from affordex.models.scorer import Scorer
from affordex.models.training import Examples
from affordex.models.zero_shot import ZeroShot
from affordex.pipelines.build import build
from affordex.pipelines.enrol_labels import labelled_enrolments
from affordex.pipelines.enrolment.rows import Enrolments
from affordex.pipelines.ingest.settings import encoders_of
from affordex.pipelines.training.examples import labelled_data
from affordex.store.catalogue import Dataset, listed
from affordex.store.tables import Store
from setting import QUICK_ENCODERS, benchmark_store, data_folder

ROWS = [("darktable-enroll", "darktable-test"), ("bench-enroll", "bench-test")]
ACROSS = [("bench-all", "darktable-test"), ("darktable-all", "bench-test")]
QUICK = ("darktable-enroll-quick", "darktable-test-quick")
CODE = "zq-13"
DRAWS = 5
OTHER_REQUESTS = [
    "wrench",
    "pliers",
    "tool",
    "hand",
    "loosen a nut",
    "pull out a nail",
    "open a paint can",
    "grip a wire",
    "what hits nails?",
    "something to pry with",
]


@functools.cache
def built(name: str) -> Dataset:
    photos, split, *quick = name.split("-")
    folder, chosen = data_folder() / "tools" / photos, QUICK_ENCODERS if quick else []
    build(folder / "images", store=benchmark_store(), dataset=name, labels=folder / f"{split}.json", encoders=chosen)
    return listed(Store.open(benchmark_store()), Dataset)[name]


@functools.cache
def entry(text: str) -> TaskEntry:
    return bank_entries([text])[0]


@functools.cache
def enrolments(name: str) -> Enrolments:
    entries = {task: entry(task) for task in built(name).tasks}
    return labelled_enrolments(Store.open(benchmark_store()), [name], built(name).features, entries)


@functools.cache
def examples(name: str) -> Examples:
    entries = {task: entry(task) for task in built(name).tasks}
    return next(labelled_data(Store.open(benchmark_store()), name, built(name).features, entries)).examples


@functools.cache
def overlaps(name: str, tool: str) -> list[np.ndarray]:
    """For each photo, the IoU of its detected boxes with its labelled boxes of the tool."""
    test = examples(name)
    assert test.detected
    own = test.preferred[built(name).tasks.index(tool)]
    truth = (test.true.boxes[own & (test.true.photo == photo)] for photo in range(len(test.images)))
    return [
        iou(boxes[:, None], true[None])
        for boxes, true in zip(np.split(test.detected.boxes, test.detected.starts[1:]), truth, strict=True)
    ]


def tools_of(rows: Enrolments) -> list[str]:
    return sorted(set(rows.marks["tool"].drop_nulls()))


def derive(rows: Enrolments, dataset: str = ROWS[0][0], **settings: str | float) -> Scorer:
    chosen, own = hd.Settings(**settings), encoders(dataset)
    return hd.load(hd.derive(rows.support([encoder.id for encoder in own], {}), own, chosen), own, chosen)


def encoders(dataset: str = ROWS[0][0]) -> list[Encoder]:
    return encoders_of(built(dataset).features)


def mean_ap(scorer: Scorer, test: str, words: Mapping[str, str], without: Collection[int] = ()) -> float:
    """mAP@0.5 over the tools of `words` that the test set has. `affordex score` gives the same.

    `without` leaves some photos out, by index.
    """
    candidates, values = examples(test).detected, []
    for tool, text in words.items():
        if not (
            total := sum(photo.shape[1] for place, photo in enumerate(overlaps(test, tool)) if place not in without)
        ):
            continue
        score, hits = scorer.score(candidates, entry(text)).score, np.zeros(len(candidates), bool)
        for start, photo in zip(candidates.starts, overlaps(test, tool), strict=True):
            free = np.ones(photo.shape[1], bool)
            for box in np.argsort(-score[start : start + len(photo)], kind="stable"):
                if (photo[box] * free).max(initial=0) >= 0.5:
                    free[(photo[box] * free).argmax()], hits[start + box] = False, True
        order = np.argsort(-score, kind="stable")
        found = hits[order[~np.isin(candidates.photo[order], list(without))]].cumsum()
        precision = np.maximum.accumulate((found / np.arange(1, len(found) + 1))[::-1])[::-1]
        values.append(np.append(precision, 0)[np.searchsorted(found / total, np.linspace(0, 1, 101))].mean())
    return 100 * float(np.mean(values))


def by_name(rows: Enrolments) -> dict[str, str]:
    return {tool: tool for tool in tools_of(rows)}


def by_purpose(rows: Enrolments) -> dict[str, str]:
    return {tool: text for tool, text in read_wordings(data_folder() / "tools/purposes.csv") if tool in tools_of(rows)}


def three_photos_of(rows: Enrolments, tool: str, seed: int, name: str = CODE) -> Enrolments:
    """Three photos of one tool, with that tool's boxes alone, as `affordex enroll --box` takes them."""
    own = rows.marks.filter(tool=tool)
    files = np.random.default_rng(seed).permutation(sorted(set(own["file_name"])))[:3].tolist()
    shown = own.filter(pl.col("file_name").is_in(files)).with_columns(pl.col("judged").list.head(0), tool=pl.lit(name))
    return replace(rows, marks=shown)


def report(label: str, scorer: Scorer, rows: Enrolments, test: str) -> None:
    name, purpose = (mean_ap(scorer, test, words) for words in (by_name(rows), by_purpose(rows)))
    chosen = [
        (scorer.score(examples(test).detected, entry(tool)).selected, tool)
        for tool in tools_of(rows)
        if tool in built(test).tasks
    ]
    hits = np.concatenate(
        [
            np.concatenate([photo.max(1, initial=0) for photo in overlaps(test, tool)])[own] >= 0.5
            for own, tool in chosen
        ]
    )
    print(
        f"{label:40} mAP {name:5.1f}, by purpose {purpose:5.1f}; precision over all tools {hits.mean():.1%}", flush=True
    )


def coverage() -> None:
    for name in ("bench-enroll", "bench-test", "darktable-test"):
        best = np.concatenate([photo.max(0) for tool in built(name).tasks for photo in overlaps(name, tool)])
        print(f"{name}: the boxes cover {(best >= 0.5).mean():.1%} of {len(best)} labels at IoU 0.5")


def three_photos() -> None:
    for train, test in [*ROWS, QUICK]:
        draws = [
            (tool, derive(three_photos_of(enrolments(train), tool, seed), train))
            for tool in by_purpose(enrolments(train))
            for seed in range(DRAWS)
        ]
        figure = np.mean([mean_ap(scorer, test, {tool: CODE}) for tool, scorer in draws])
        there, answered, right = np.hstack([first_answers(scorer, test, {tool: CODE}) for tool, scorer in draws])
        print(
            f"One tool under a code, three photos of {train}: AP {figure:.1f}; first answer right "
            f"{right[there].mean():.1%} of {there.sum()}; "
            f"answered {answered[~there].mean():.1%} of {(~there).sum()} without it",
            flush=True,
        )


def ranking() -> None:
    for train, test in [*ROWS, *ACROSS]:
        report(f"{train} -> {test}", derive(enrolments(train)), enrolments(train), test)


def first_ten(scorer: Scorer, boxes: Candidates, text: str) -> np.ndarray:
    scores = scorer.score(boxes, entry(text))
    order = np.argsort(-scores.score, kind="stable")
    return order[scores.selected[order]][:10]


def other_requests() -> None:
    """A tool is taught under a code. An answer is still given if a selected box shows the same object."""
    boxes, rows, kept = examples("darktable-test").detected, enrolments("darktable-enroll"), []
    purposes = read_wordings(data_folder() / "tools/purposes.csv")
    texts = [*(text for pair in purposes for text in pair), *OTHER_REQUESTS]
    for tool in by_purpose(rows):
        taught = derive(three_photos_of(rows, tool, 0))
        for text in texts:
            after = np.flatnonzero(taught.score(boxes, entry(text)).selected)
            for box in first_ten(ZeroShot(encoders()), boxes, text):
                kept.append(
                    (iou(boxes.boxes[after[boxes.photo[after] == boxes.photo[box]]], boxes.boxes[box]) > 0.5).any()
                )
    print(f"Of {len(kept)} first answers to {len(texts)} other requests, {np.mean(kept):.1%} are still given")


def marks(test: str = "darktable-test") -> None:
    """The ten best boxes for a tool's purpose, near misses included, are marked truthfully."""
    boxes, plain, figures = examples(test).detected, ZeroShot(encoders()), []
    for tool, text in by_purpose(enrolments("darktable-enroll")).items():
        rows = np.sort(np.argsort(-plain.score(boxes, entry(text)).score, kind="stable")[:10])
        right = np.concatenate([photo.max(1, initial=0) for photo in overlaps(test, tool)])[rows] >= 0.5
        photos = np.unique(boxes.photo[rows])
        seen = boxes.take(photos)
        marked = Marked.of(seen, np.searchsorted(boxes.rows_of(photos), rows), right, encoders())
        figures.append(
            [
                mean_ap(scorer, test, {tool: text}, set(photos))
                for scorer in (plain, WithMarks(plain, {text: marked}.get))
            ]
        )
        print(f"  {tool}: {right.sum()} ticks, AP {figures[-1][0]:.1f} -> {figures[-1][1]:.1f}")
    print("Ten marks, on the unmarked photos: mAP {:.1f} -> {:.1f}".format(*np.mean(figures, axis=0)))


def first_answers(scorer: Scorer, test: str, words: Mapping[str, str]) -> np.ndarray:
    """For each tool and photo: whether it is there, whether there is an answer, and whether the first is right."""
    candidates, outcomes = examples(test).detected, []
    for tool, text in words.items():
        scores = scorer.score(candidates, entry(text))
        offered = np.split(np.where(scores.selected, scores.score, -1), candidates.starts[1:])
        for score, photo in zip(offered, overlaps(test, tool), strict=True):
            answered = score.max() >= 0
            outcomes.append((photo.shape[1] > 0, answered, answered and photo[score.argmax()].max(initial=0) >= 0.5))
    return np.array(outcomes).T


def paper() -> None:
    for preset, settings in hd.PRESETS.items():
        print(preset)
        for train, test in [*ROWS, *ACROSS]:
            report(f"  {train} -> {test}", derive(enrolments(train), **settings), enrolments(train), test)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (coverage, three_photos, ranking, other_requests, marks, paper)}
    for part in sys.argv[1:] or parts:
        parts[part]()
