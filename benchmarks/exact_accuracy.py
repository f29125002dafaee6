"""What the default build costs in mAP@0.5 against `--exact`, on this processor and with AVX2 only.

python benchmarks/exact_accuracy.py [EVERY]    takes each EVERY-th photo of the COCO-Tasks sample; 1 takes all 695
"""

import json
import sys
import tempfile
from pathlib import Path

import affordex
from affordex.features.encoders import default_encoders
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


def scored(name: str, labels: Path, *options: str, settings: tuple[str, ...] = ()) -> Path:
    """A store of its own, since a fast build would take another's features as done. It has a run of each model."""
    coco, store = data_folder() / "coco-tasks", Path(f"{benchmark_store()}-{name}")
    run("env", *settings, AFFORDEX, "build", coco / "images", "--labels", labels, "--store", store, *ENCODERS, *options)
    affordex.build(store=store, dataset="train", labels=coco / "annotations/*_train.json")
    affordex.train("context", ["train"], name="context", store=store, replace=True)
    for model in MODELS:
        affordex.score("default", store=store, model=model, replace=True)
    return store


def main(every: int, folder: Path) -> None:
    (labels := folder / "labels").mkdir()
    write_sample(data_folder() / "coco-tasks/annotations", every, labels)
    exact = scored(f"exact-{every}", labels, "--exact")
    for name, settings in (("fast", ()), ("avx2", AVX2_ONLY)):
        store = scored(f"{name}-{every}", labels, settings=settings)
        for model in MODELS:
            affordex.export(model, out=(results := folder / f"{name}-{model}.json"), format="coco", store=store)
            affordex.import_predictions(results, run=results.stem, store=exact, replace=True)
            both = affordex.compare([model, results.stem], store=exact)
            change, low, high = (100 * figure for figure in both.difference(results.stem))
            base = 100 * both.mean(model)[0]
            print(f"{model}: exact {base:.1f}; {name} {change:+.1f} ({low:+.1f} to {high:+.1f})", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(int(sys.argv[1]) if sys.argv[1:] else 5, Path(scratch))
