"""Pairs of objects in the test photos, with the model-labelled relations that hold between them."""

import json
import tomllib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from request_data import is_for_tuning
from setting import data_folder

MIRRORED = {"left of": "right of", "right of": "left of"}


@dataclass(frozen=True)
class Related:
    boxes: np.ndarray
    anchors: np.ndarray
    relations: list[list[str]]
    """How each box lies to its anchor."""

    def holds(self, relation: str) -> np.ndarray:
        return np.array([relation in own for own in self.relations])


def related(tuning: bool) -> Related:
    """Each pair comes both ways round, and mirrored. Of the tools, the `enroll` photos are for tuning."""
    rows = []
    for file, pairs in tomllib.loads(Path(__file__).with_name("relations.toml").read_text()).items():
        labels = json.loads((data_folder() / file).read_text())
        boxes = {box["id"]: box for box in labels["annotations"]}
        for first, second, forth, back in pairs:
            if tuning == ("enroll" in file if "tools" in file else is_for_tuning(str(boxes[first]["image_id"]))):
                a, b = boxes[first]["bbox"], boxes[second]["bbox"]
                rows += [(a, b, forth.split(",")), (b, a, back.split(","))]
    rows += [(mirrored(a), mirrored(b), [MIRRORED.get(each, each) for each in own]) for a, b, own in rows]
    boxes, anchors, relations = zip(*rows, strict=True)
    return Related(np.float32(boxes), np.float32(anchors), list(relations))


def mirrored(box: list[float]) -> list[float]:
    return [-box[0] - box[2], *box[1:]]
