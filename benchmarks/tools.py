"""Accuracy of the `hd` scorer on the tool photos: `python benchmarks/tools.py [PART]...`.

The parts are coverage, ranking, decisions, lenient (decisions at a lower threshold) and paper. Photos are built once,
into the benchmarks' store.
"""

import functools
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from affordex.domain.boxes import iou
from affordex.domain.tasks import TaskEntry
from affordex.features.labels.wordings import read_wordings
from affordex.features.language.attributes import bank_entries
from affordex.models import hd
from affordex.models.scorer import Scorer
from affordex.models.training import Examples
from affordex.pipelines.build import build
from affordex.pipelines.enrol_labels import labelled_enrolments
from affordex.pipelines.enrolment.rows import Enrolments
from affordex.pipelines.ingest.settings import encoders_of
from affordex.pipelines.training.examples import labelled_data
from affordex.store.catalogue import Dataset, listed
from affordex.store.tables import Store
from setting import benchmark_store, data_folder

ROWS = [("darktable-enroll", "darktable-test"), ("bench-enroll", "bench-test")]
ACROSS = [("bench-all", "darktable-test"), ("darktable-all", "bench-test")]
ENCODERS = {"both encoders": lambda encoder: True, "regions alone": lambda encoder: not encoder.crops}


@functools.cache
def built(name: str) -> Dataset:
    photos, split = name.split("-")
    folder = data_folder() / "tools" / photos
    build(folder / "images", store=benchmark_store(), dataset=name, labels=folder / f"{split}.json")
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


def derive(rows: Enrolments, encoders: str = "both encoders", **settings: str | float) -> Scorer:
    kept = [encoder for encoder in encoders_of(built("darktable-enroll").features) if ENCODERS[encoders](encoder)]
    chosen = hd.Settings(**settings)
    return hd.load(hd.derive(rows.lessons([encoder.id for encoder in kept], {}), kept, chosen), kept, chosen)


def mean_ap(scorer: Scorer, test: str, words: Mapping[str, str]) -> float:
    """mAP@0.5 over the tools of `words` that the test set has. `affordex score` gives the same."""
    candidates, values = examples(test).detected, []
    for tool, text in words.items():
        if not (total := sum(photo.shape[1] for photo in overlaps(test, tool))):
            continue
        score, hits = scorer.score(candidates, entry(text)).score, np.zeros(len(candidates), bool)
        for start, photo in zip(candidates.starts, overlaps(test, tool), strict=True):
            free = np.ones(photo.shape[1], bool)
            for box in np.argsort(-score[start : start + len(photo)], kind="stable"):
                if (photo[box] * free).max(initial=0) >= 0.5:
                    free[(photo[box] * free).argmax()], hits[start + box] = False, True
        found = hits[np.argsort(-score, kind="stable")].cumsum()
        precision = np.maximum.accumulate((found / np.arange(1, len(found) + 1))[::-1])[::-1]
        values.append(np.append(precision, 0)[np.searchsorted(found / total, np.linspace(0, 1, 101))].mean())
    return 100 * float(np.mean(values))


def by_name(rows: Enrolments) -> dict[str, str]:
    return {tool: tool for tool in tools_of(rows)}


def by_purpose(rows: Enrolments) -> dict[str, str]:
    return {tool: text for tool, text in read_wordings(data_folder() / "tools/purposes.csv") if tool in tools_of(rows)}


def few_photos(rows: Enrolments, count: int, seed: int) -> Enrolments:
    """`count` photos of each tool, with that tool's boxes alone, as `affordex enroll --box` takes them."""
    random, parts = np.random.default_rng(seed), []
    for tool in tools_of(rows):
        own = rows.marks.filter(tool=tool)
        names = random.permutation(sorted(set(own["file_name"])))[:count].tolist()
        parts.append(own.filter(pl.col("file_name").is_in(names)))
    return as_shown(rows, pl.concat(parts))


def as_shown(rows: Enrolments, marks: pl.DataFrame) -> Enrolments:
    return replace(rows, marks=marks.with_columns(pl.col("judged").list.head(0)))


def report(label: str, models: Sequence[tuple[Scorer, Enrolments]], test: str) -> None:
    """By name; then by name and by purpose over the tools that have a purpose."""
    figures = [
        [mean_ap(scorer, test, words) for words in (by_name(rows), {t: t for t in by_purpose(rows)}, by_purpose(rows))]
        for scorer, rows in models
    ]
    name, part, purpose = np.mean(figures, axis=0)
    print(f"{label:58} {name:5.1f}   by purpose {purpose:5.1f} of {part:5.1f} ({purpose / part:.0%})", flush=True)


def coverage() -> None:
    for name in ("bench-enroll", "bench-test", "darktable-test"):
        best = np.concatenate([photo.max(0) for tool in built(name).tasks for photo in overlaps(name, tool)])
        print(f"{name}: the boxes cover {(best >= 0.5).mean():.1%} of {len(best)} labels at IoU 0.5")


def ranking() -> None:
    dark = enrolments("darktable-enroll")
    codes = {tool: f"zq-{7 * number + 13}" for number, tool in enumerate(tools_of(dark))}
    for encoders in ENCODERS:
        print(encoders)
        for train, test in [*ROWS, *ACROSS]:
            report(f"  {train} -> {test}", [(derive(enrolments(train), encoders), enrolments(train))], test)
        draws = [few_photos(dark, 5, seed) for seed in range(5)]
        report("  5 photos a tool, 5 draws", [(derive(rows, encoders), rows) for rows in draws], "darktable-test")
        renamed = dark.marks.with_columns(
            pl.col("tool").replace(codes), pl.col("judged").list.eval(pl.element().replace(codes))
        )
        figure = mean_ap(derive(replace(dark, marks=renamed), encoders), "darktable-test", codes)
        print(f"{'  renamed to codes':58} {figure:5.1f}")


def decisions(threshold: float = hd.Settings.threshold) -> None:
    rows, test = enrolments("darktable-enroll"), "darktable-test"
    tools = list(by_purpose(rows))
    pairs = [[a, b] for a in tools for b in tools if a < b]
    others = {tuple(pair): rows.marks.filter(~pl.col("tool").is_in([*pair, "hand"])) for pair in pairs}
    two = [rows.marks.filter(pl.col("tool").is_in(pair)) for pair in pairs]
    cases = {
        "all tools": [rows],
        "2 tools, each of 6 pairs": [as_shown(rows, marks) for marks in two],
        "2 tools, from photos with no other tool": [
            as_shown(rows, marks.join(other, "view_id", "anti"))
            for marks, other in zip(two, others.values(), strict=True)
        ],
    }
    for encoders in ENCODERS:
        print(encoders)
        for label, models in cases.items():
            scorers = [derive(model, encoders, threshold=threshold) for model in models]
            for how, words in (("name", by_name), ("purpose", by_purpose)):
                outcomes = [
                    first_answers(scorer, test, words(model)) for scorer, model in zip(scorers, models, strict=True)
                ]
                there, answered, right = np.hstack(outcomes)
                print(
                    f"  {label:40} by {how:8} right {right[there].mean():6.1%} of {there.sum()}, "
                    f"answered {answered[~there].mean():5.1%} of {(~there).sum()} without it"
                )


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
            report(f"  {train} -> {test}", [(derive(enrolments(train), **settings), enrolments(train))], test)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (coverage, ranking, decisions, paper)}
    parts["lenient"] = functools.partial(decisions, 0.35)
    for part in sys.argv[1:] or parts:
        parts[part]()
