"""AP of 1.26 million predictions, which is COCO-Tasks' size, beside pycocotools and hotcoco."""

import contextlib
import io
import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

import hotcoco
import numpy as np
from affordex.pipelines.build import build
from affordex.pipelines.evaluate import evaluate, import_predictions
from affordex.pipelines.runs.matches import with_matches
from affordex.store.catalogue import Run, listed
from affordex.store.tables import Store
from pycocotools import coco, cocoeval
from timing import faster, median_seconds, seconds

TASKS, PHOTOS, PREDICTIONS = 14, 900, 100
REPEATS = 3


def write_case(folder: Path) -> None:
    """About one label a pair, as in COCO-Tasks, and a few predictions near each."""
    random, labels, results = np.random.default_rng(0), [], []
    for image in range(1, PHOTOS + 1):
        for task in range(1, TASKS + 1):
            boxes = np.hstack([random.uniform(0, 400, (PREDICTIONS, 2)), random.uniform(10, 200, (PREDICTIONS, 2))])
            scores, pair = random.random(PREDICTIONS) ** 4, {"image_id": image, "category_id": task}
            for place, box in enumerate(boxes[: random.poisson(1.1)].round(2).tolist()):
                labels.append({"id": len(labels) + 1, **pair, "bbox": box, "area": box[2] * box[3], "iscrowd": 0})
                near = slice(50 + 3 * place, 53 + 3 * place)
                boxes[near], scores[near] = box + random.normal(0, 0.08 * min(box[2:]), (3, 4)), random.random(3)
            rows = zip(boxes.round(2).tolist(), scores.round(5).tolist(), strict=True)
            results += [{**pair, "bbox": box, "score": score} for box, score in rows]
    images = [{"id": id, "file_name": f"{id}.jpg", "width": 640, "height": 640} for id in range(1, PHOTOS + 1)]
    categories = [{"id": id, "name": f"task {id}"} for id in range(1, TASKS + 1)]
    (folder / "labels.json").write_text(json.dumps({"images": images, "annotations": labels, "categories": categories}))
    (folder / "results.json").write_text(json.dumps(results))


def peer(truth_of: Any, evaluation_of: Any, folder: Path) -> tuple[float, float, float]:
    """Seconds to load, seconds to evaluate, and AP."""
    with contextlib.redirect_stdout(io.StringIO()):
        truth, made = truth_of(str(folder / "labels.json")), []
        loading = seconds(lambda: made.append(truth.loadRes(str(folder / "results.json"))))
        evaluation = evaluation_of(truth, made[0], "bbox")
        evaluating = seconds(lambda: (evaluation.evaluate(), evaluation.accumulate(), evaluation.summarize()))
    return loading, evaluating, evaluation.stats[0]


def main(folder: Path) -> None:
    write_case(folder)
    store = folder / "store"
    build(store=store, labels=folder / "labels.json")
    importing = seconds(lambda: import_predictions(folder / "results.json", run="theirs", store=store))
    measuring = median_seconds([lambda: evaluate(["theirs"], store=store)] * REPEATS)

    def match_again() -> None:
        shutil.rmtree(store / "matches")
        with_matches(source := Store.open(store), listed(source, Run)["theirs"])

    matching = median_seconds([match_again] * REPEATS)
    ap = evaluate(["theirs"], store=store)["ap"].mean()
    for name, *classes in (("pycocotools", coco.COCO, cocoeval.COCOeval), ("hotcoco", hotcoco.COCO, hotcoco.COCOeval)):
        loading, evaluating, their_ap = peer(*classes, folder)
        faster("Match 1.26 million predictions, commit, and AP", matching + measuring, name, evaluating)
        faster("The same from a JSON file", importing + measuring, name, loading + evaluating)
        print(f"  AP differs by {abs(ap - their_ap):.0e}; AP from stored matches takes {measuring:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
