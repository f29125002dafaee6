"""The requests with known answers, as datasets in the benchmarks' store, and their two halves."""

import csv
import json
import re
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from affordex.pipelines.build import build
from setting import benchmark_store, data_folder


@dataclass(frozen=True)
class Asked:
    """One request of one photo."""

    file: str
    text: str
    kind: str
    """scene, question, name, absent or position."""
    right: np.ndarray
    """The boxes that answer it."""


def is_for_tuning(file: str) -> bool:
    """Coefficients and designs are chosen on the photos with even COCO ids. Figures come from the others."""
    return int(re.findall(r"\d+", file)[-1]) % 2 == 0


def requests_in(name: str) -> list[Asked]:
    """The requests of `scenes` or `photos`."""
    boxes = defaultdict(list)
    with (data_folder() / f"requests/{name}.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            own = boxes[row["file"], row["task"], row.get("kind", "scene")]
            if row["x"] and row.get("preferred", "1") == "1":
                own.append([float(row[side]) for side in "xywh"])
    return [Asked(*key, np.float32(own).reshape(-1, 4)) for key, own in boxes.items()]


def lvis_requests() -> list[Asked]:
    """The judged pairs, less those of which some objects have no box."""
    labels = json.loads((data_folder() / "lvis/labels.json").read_text())
    names = {kind["id"]: kind["name"].replace("_", " ") for kind in labels["categories"]}
    asked = []
    for image in labels["images"]:
        boxes = {kind: [] for kind in image["neg_category_ids"]}
        for box in labels["annotations"]:
            if box["image_id"] == image["id"] and box["category_id"] not in image["not_exhaustive_category_ids"]:
                boxes.setdefault(box["category_id"], []).append(box["bbox"])
        asked += [
            Asked(image["file_name"], names[kind], "name" if own else "absent", np.float32(own).reshape(-1, 4))
            for kind, own in boxes.items()
        ]
    return asked


def built(dataset: str) -> str:
    """Builds one of the datasets with default settings, unless it is there."""
    data, options = data_folder(), {"store": benchmark_store(), "dataset": dataset}
    if dataset == "scenes":
        build(labels=data / "requests/scenes.csv", **options)
    elif dataset == "coco-test":
        build(data / "coco-tasks/images", labels=data / "coco-tasks/annotations/*_test.json", **options)
    elif dataset == "lvis":
        with tempfile.TemporaryDirectory() as folder, (labels := Path(folder, "lvis.csv")).open("w", 1) as file:
            rows = ([one.file, one.text, *box] for one in lvis_requests() for box in one.right.tolist() or [[""] * 4])
            csv.writer(file).writerows([["file", "task", *"xywh"], *rows])
            build(data / "lvis/images", labels=labels, **options)
    else:
        series, part = dataset.split("-")
        build(data / f"tools/{series}/images", labels=data / f"tools/{series}/{part}.json", **options)
    return dataset
