"""What the fast build costs in mAP@0.5 against `--exact`, paired over photos of the COCO-Tasks sample.

python benchmarks/exact_accuracy.py [EVERY]    takes each EVERY-th photo; 1 takes all 695
"""

import json
import sys
import tempfile
from pathlib import Path

from affordex.app.progress import ShownStages
from affordex.pipelines.build import build
from affordex.pipelines.compare import compare
from affordex.pipelines.score import score
from affordex.pipelines.train import train
from setting import benchmark_store, data_folder

MAX_BOXES = 30


def write_sample(annotations: Path, every: int, folder: Path) -> None:
    files = {file.name: json.loads(file.read_text()) for file in annotations.glob("*_test.json")}
    kept = set(sorted({image["id"] for labels in files.values() for image in labels["images"]})[::every])
    for name, labels in files.items():
        labels["images"] = [image for image in labels["images"] if image["id"] in kept]
        labels["annotations"] = [box for box in labels["annotations"] if box["image_id"] in kept]
        (folder / name).write_text(json.dumps(labels))


def main(every: int, labels: Path) -> None:
    coco, store = data_folder() / "coco-tasks", benchmark_store()
    write_sample(coco / "annotations", every, labels)
    datasets = [f"coco-{every}-exact", f"coco-{every}-fast"]
    options = {"store": store, "labels": labels, "detector": "detr", "max_boxes": MAX_BOXES, "stages": ShownStages()}
    # The fast build goes first, since it would take exact features as done.
    build(coco / "images", dataset=datasets[1], **options)
    photos = build(coco / "images", dataset=datasets[0], exact=True, **options).photos
    build(store=store, dataset="coco-train", labels=coco / "annotations/*_train.json")
    train("context", ["coco-train"], name="context-labels", store=store, replace=True)
    for model in ("zero-shot", "context-labels"):
        runs = [score(name, store=store, model=model, run=f"{model}-{name}", replace=True).run for name in datasets]
        both = compare(runs, store=store)
        change, low, high = (100 * figure for figure in both.difference(runs[1]))
        exact = 100 * both.mean(runs[0])[0]
        print(f"{model}, {photos} photos: exact {exact:.1f}; fast {change:+.1f} ({low:+.1f} to {high:+.1f})")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(int(sys.argv[1]) if sys.argv[1:] else 5, Path(scratch))
