"""What the default build costs in mAP@0.5 against `--exact`, on this processor and with AVX2 only.

python benchmarks/exact_accuracy.py [EVERY]    takes each EVERY-th photo of the COCO-Tasks sample; 1 takes all 695
"""

import json
import sys
import tempfile
from itertools import product
from pathlib import Path

import affordex
from affordex.features.encoders import default_encoders
from affordex.features.runtime.runners import this_processor
from setting import benchmark_store, data_folder
from timing import AFFORDEX, AVX2_ONLY, run

MODELS = ("zero-shot", "context")
# Neither model reads DINOv2.
ENCODERS = [f"--encoder={name}" for name in default_encoders("owlvit+detr") if not name.startswith("dinov2")]


def write_sample(annotations: Path, every: int, folder: Path) -> None:
    files = {file.name: json.loads(file.read_text()) for file in annotations.glob("*_test.json")}
    kept = set(sorted({image["id"] for labels in files.values() for image in labels["images"]})[::every])
    for name, labels in files.items():
        labels["images"] = [image for image in labels["images"] if image["id"] in kept]
        labels["annotations"] = [box for box in labels["annotations"] if box["image_id"] in kept]
        (folder / name).write_text(json.dumps(labels))


def scored(store: Path, labels: Path, *options: str, settings: tuple[str, ...] = ()) -> Path:
    """Builds the sample as a dataset named after its folder, with a run of each model."""
    coco, dataset = data_folder() / "coco-tasks", labels.name
    photos = coco / "images", "--labels", labels, "--dataset", dataset
    run("env", *settings, AFFORDEX, "build", *photos, "--store", store, *ENCODERS, *options)
    affordex.build(store=store, dataset="train", labels=coco / "annotations/*_train.json")
    affordex.train("context", ["train"], name="context", store=store, replace=True)
    for model in MODELS:
        affordex.score(dataset, store=store, model=model, run=f"{dataset}-{model}", replace=True)
    return store


def main(every: int, folder: Path) -> None:
    """A fast build would take another kind's features as done, so each kind has a store of its own."""
    (labels := folder / f"every-{every}").mkdir()
    write_sample(data_folder() / "coco-tasks/annotations", every, labels)
    exact = scored(Path(f"{benchmark_store()}-exact"), labels, "--exact")
    stores = {"fast": scored(benchmark_store(), labels)}
    if this_processor() != "avx2":
        stores["avx2"] = scored(Path(f"{benchmark_store()}-avx2"), labels, settings=AVX2_ONLY)
    for (name, store), model in product(stores.items(), MODELS):
        own, results = f"{labels.name}-{model}", folder / f"{name}-{model}.json"
        affordex.export(own, out=results, format="coco", store=store)
        affordex.import_predictions(results, run=results.stem, dataset=labels.name, store=exact, replace=True)
        both = affordex.compare([own, results.stem], store=exact)
        change, low, high = (100 * figure for figure in both.difference(results.stem))
        print(f"{model}: exact {100 * both.mean(own)[0]:.1f}; {name} {change:+.1f} ({low:+.1f} to {high:+.1f})")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(int(sys.argv[1]) if sys.argv[1:] else 5, Path(scratch))
