"""Makes the rows of `matches`: each prediction with its outcome, and each label that was missed."""

import numpy as np
import polars as pl

from ...domain.boxes import COORDINATES, iou
from .greedy import Overlaps, match

MAX_DETECTIONS = 100
POOR_BOX_IOU = 0.1
OVERLAPS_AT_ONCE = 200_000
PAIR = ["task", "photo_id"]
LISTS = ["box_id", *COORDINATES, "class", "score", "selected"]
OUTCOMES = ["hit", "ignored", "duplicate", "wrong object", "poor box", "background"]


def match_rows(predictions: pl.DataFrame, labels: pl.DataFrame, photo_order: pl.DataFrame) -> pl.DataFrame:
    """`predictions` has a row for each scored pair that was judged, with its boxes as lists, best first.

    `labels` has the labels of the run's tasks, with `difficult`, and `photo_order` gives each `photo_id` its `place`.
    """
    pairs = (
        pl.concat([predictions.select(PAIR), labels.select(PAIR)]).unique(maintain_order=True).with_row_index("pair")
    )
    labels = labels.join(pairs, PAIR).sort("pair", "label_id")
    positive = pl.col("preferred") & ~pl.col("iscrowd")
    pairs = pairs.join(photo_order, "photo_id", maintain_order="left").with_columns(
        positive_photo=pl.col("pair").is_in(labels.filter(positive)["pair"].implode())
    )
    boxes = predictions.select(pl.col(LISTS).list.head(MAX_DETECTIONS)).with_row_index("pair")
    boxes = boxes.filter(pl.col("score").list.len() > 0).with_columns(rank=pl.int_ranges(pl.col("score").list.len()))
    boxes = boxes.explode([*LISTS, "rank"])

    pair, areas = boxes["pair"].to_numpy().astype(np.int64), (boxes["w"] * boxes["h"]).to_numpy()
    detection, truth, overlap = _overlaps(boxes, labels, len(pairs))
    preferred, crowds = labels["preferred"].to_numpy(), labels["iscrowd"].to_numpy()
    close, counted = overlap >= 0.5, (preferred & ~crowds)[truth]
    edges = close & preferred[truth]
    edges[edges] = _as_in_voc(detection[edges], labels["difficult"].to_numpy()[truth[edges]], overlap[edges])
    overlaps = Overlaps(pair[detection[edges]], detection[edges], truth[edges], overlap[edges])
    matched = match(overlaps, areas, boxes["selected"].to_numpy(), labels["area"].to_numpy(), crowds)

    # A prediction that took no label is explained by the likest one. Later kinds here overwrite earlier ones.
    outcome, label, best = (
        np.full(len(boxes), OUTCOMES.index("background")),
        np.full(len(boxes), -1),
        np.zeros(len(boxes)),
    )
    took = matched.label[detection] == truth
    by_overlap = np.argsort(overlap, kind="stable")
    for name, kind in (
        ("poor box", counted),
        ("wrong object", close & ~preferred[truth]),
        ("duplicate", close & counted),
        ("ignored", took),
        ("hit", took & counted),
    ):
        rows = by_overlap[kind[by_overlap]]
        outcome[detection[rows]], label[detection[rows]], best[detection[rows]] = (
            OUTCOMES.index(name),
            truth[rows],
            overlap[rows],
        )

    own = labels.select(pl.col("label_id", "class", "area").gather(pl.Series(label).replace(-1, None)))
    scored = boxes.select(
        "pair",
        "rank",
        "box_id",
        "score",
        "selected",
        pl.coalesce(own["class"], "class"),
        label_id=own["label_id"],
        area=own["area"].fill_null(pl.Series(areas)),
        iou=best,
        outcome=pl.Series(OUTCOMES).gather(outcome),
        hits=matched.hits,
        ignored=matched.ignored,
    )
    missed = labels.filter(
        positive & ~pl.int_range(pl.len()).is_in(pl.Series(matched.label[matched.label >= 0]).implode())
    )
    missed = missed.select("pair", "label_id", "class", "area", outcome=pl.lit("missed"))
    rows = pl.concat([scored, missed], how="diagonal_relaxed")
    rows = rows.hstack(pairs.drop("pair")[rows["pair"]])
    return rows.with_columns(tie_order=pl.col("place").cast(pl.Int64) * MAX_DETECTIONS + pl.col("rank"))


def _as_in_voc(detection: np.ndarray, difficult: np.ndarray, overlap: np.ndarray) -> np.ndarray:
    """Which overlaps count: those with difficult labels if one of these fits the prediction best, else the others."""
    if not difficult.any():
        return ~difficult
    best = np.zeros((2, detection.max() + 1))
    np.maximum.at(best, (difficult.astype(np.intp), detection), overlap)
    return difficult == (best[1] > best[0])[detection]


def _overlaps(boxes: pl.DataFrame, labels: pl.DataFrame, pairs: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Prediction, label and IoU, wherever the two are of one pair and overlap enough to matter."""
    per_pair = np.bincount(labels["pair"].to_numpy(), minlength=pairs)
    pair = boxes["pair"].to_numpy()
    counts, first = per_pair[pair], (np.cumsum(per_pair) - per_pair)[pair]
    ours, theirs = (frame.select(COORDINATES).to_numpy().T for frame in (boxes, labels))
    crowds, ends = (labels["iscrowd"] & ~labels["difficult"]).to_numpy(), np.cumsum(counts)
    parts = []
    cuts = np.searchsorted(ends, np.arange(OVERLAPS_AT_ONCE, counts.sum(), OVERLAPS_AT_ONCE))
    for rows in np.split(np.arange(len(boxes)), cuts):
        detection = np.repeat(rows, counts[rows])
        truth = np.arange(len(detection)) + np.repeat(
            first[rows] - (np.cumsum(counts[rows]) - counts[rows]), counts[rows]
        )
        overlap = iou(ours.take(detection, axis=1).T, theirs.take(truth, axis=1).T, crowds[truth])
        enough = overlap >= POOR_BOX_IOU
        parts.append((detection[enough], truth[enough], overlap[enough]))
    detection, truth, overlap = (np.concatenate(column) for column in zip(*parts, strict=True))
    return detection, truth, overlap
