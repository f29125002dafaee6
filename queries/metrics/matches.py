"""Makes the rows of the table `matches`: the outcomes of the predictions that touch a label."""

import numpy as np
import polars as pl

from ...domain.boxes import COORDINATES, iou
from .greedy import SIZES, Overlaps, match

MAX_DETECTIONS = 100
POOR_BOX_IOU = 0.1
OVERLAPS_AT_ONCE = 200_000
PAIR = ["task", "photo_id"]
LISTS = ["box_id", *COORDINATES, "score", "selected"]
OUTCOMES = ["hit", "ignored", "duplicate", "wrong object", "poor box", "background"]


def match_rows(predictions: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
    """`predictions` has a row for each pair, with its `match_set` and its boxes as lists, best first.

    `labels` are in the order of their file, with `difficult`. Each pair also gets a row without an outcome, which says
    that it was matched.
    """
    pairs = predictions.select("match_set", *PAIR)
    labels = labels.join(pairs.with_row_index("pair"), PAIR, maintain_order="left").sort("pair", maintain_order=True)
    counts = predictions["score"].list.len().to_numpy().astype(np.int64)
    boxes = pl.DataFrame([predictions[name].explode(empty_as_null=False) for name in LISTS])
    pair = np.repeat(np.arange(len(pairs)), counts)
    rank = np.arange(len(boxes)) - (np.cumsum(counts) - counts)[pair]
    detection, truth, overlap = _overlaps(boxes, pair, labels, len(pairs))
    detection, truth, overlap = (column[rank[detection] < MAX_DETECTIONS] for column in (detection, truth, overlap))

    # From here on, only the predictions that are more than plain background.
    areas = (boxes["w"] * boxes["h"]).to_numpy()
    kept = ((areas < SIZES[0, 0]) | (areas > SIZES[0, 1])) & (rank < MAX_DETECTIONS)
    kept[detection] = True
    detection = (np.cumsum(kept) - 1)[detection]
    boxes, pair, rank, areas = boxes.filter(kept), pair[kept], rank[kept], areas[kept]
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
        "box_id",
        "score",
        "selected",
        *own.drop("area"),
        area=own["area"].fill_null(pl.Series(areas)),
        iou=best,
        outcome=pl.Series(OUTCOMES).gather(outcome),
        tie_order=rank,
        hits=matched.hits,
        ignored=matched.ignored,
    )
    return pl.concat([scored.hstack(pairs[pair]), pairs], how="diagonal").with_columns(positive_photo=None)


def _as_in_voc(detection: np.ndarray, difficult: np.ndarray, overlap: np.ndarray) -> np.ndarray:
    """Which overlaps count: those with difficult labels if one of these fits the prediction best, else the others."""
    if not difficult.any():
        return ~difficult
    best = np.zeros((2, detection.max() + 1))
    np.maximum.at(best, (difficult.astype(np.intp), detection), overlap)
    return difficult == (best[1] > best[0])[detection]


def _overlaps(
    boxes: pl.DataFrame, pair: np.ndarray, labels: pl.DataFrame, pairs: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Prediction, label and IoU, wherever the two are of one pair and overlap enough to matter."""
    per_pair = np.bincount(labels["pair"].to_numpy(), minlength=pairs)
    counts, first = per_pair[pair], (np.cumsum(per_pair) - per_pair)[pair]
    ours, theirs = (np.stack([frame[side].to_numpy() for side in COORDINATES]) for frame in (boxes, labels))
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
