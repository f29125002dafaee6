"""Peak memory of `score`, `evaluate` and `export` as runs grow, and what three changed labels add to a store.

python benchmarks/runs_speed.py [PHOTOSxTASKS ...]
"""

import json
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from affordex import connect
from affordex.features.labels import read_labels
from affordex.features.labels.coco_classes import COCO_IDS
from affordex.pipelines.ingest.labels import tie_to_photos, write_label_set
from affordex.pipelines.ingest.photo_rows import PhotoRows
from affordex.pipelines.runs.matches import rematch_runs
from affordex.store.catalogue import Dataset, listed
from affordex.store.schemas import MATCHES
from affordex.store.tables import Store
from build_speed import peak_gigabytes
from setting import data_folder
from synthetic import FOLDER, linked_copy, synthetic_store
from timing import AFFORDEX, within

SIZES = ("1000x80", "5000x80", "1000x1200")
PHOTOS, BOXES, LABELS_A_PHOTO = 10_000, 100, 7


def coco_labels(store: Path, photos: int, tasks: int) -> dict[str, list[dict]]:
    """The best boxes of some photos, as labels of random tasks. Each of these photos is judged on every task."""
    phrases = (data_folder() / "coco-tasks/task-phrases.txt").read_text().splitlines()
    names = list(dict.fromkeys([*COCO_IDS.values(), *phrases]))[:tasks]
    connection = connect(store)
    images = connection.sql("select file_name as id, file_name, width, height from photos order by all").pl()[:photos]
    query = "select file_name as image_id, [x, y, w, h] as bbox from boxes join photos using (photo_id) where rank <= ?"
    boxes = connection.sql(f"{query} order by all", params=[LABELS_A_PHOTO]).pl()[: photos * LABELS_A_PHOTO]
    boxes = boxes.with_columns(category_id=np.random.default_rng(0).integers(tasks, size=len(boxes)))
    return {
        "images": images.to_dicts(),
        "annotations": boxes.with_row_index("id", 1).to_dicts(),
        "categories": [{"id": id, "name": name} for id, name in enumerate(names)],
    }


def import_labels(folder: Path, document: dict[str, list[dict]]) -> None:
    """As a build does, less the embedding of labelled boxes, which takes hours and which no job here reads."""
    (file := folder.with_name("labels.json")).write_text(json.dumps(document))
    store, labels = Store.open(folder), read_labels(file)
    entries, kept = PhotoRows(store, "default"), listed(store, Dataset)["default"]
    labels = tie_to_photos(labels, entries, {entry.file_name: entry.photo_id for entry in entries.listed()}, ())
    entries.commit()
    change = write_label_set(store, "default", kept.label_set, labels, file.name)
    tasks = tuple(labels.categories["task"])
    listed(store, Dataset).publish("default", replace(kept, label_set=change.label_set, tasks=tasks))
    rematch_runs(store, "default")


def show_peak(*command: object) -> float:
    started = time.perf_counter()
    peak = peak_gigabytes(AFFORDEX, *command)
    print(f"  {command[0]}: {peak:.2f} GB at most, {time.perf_counter() - started:.0f} s", flush=True)
    return peak


def large_run(photos: int, tasks: int, folder: Path) -> None:
    store = linked_copy(synthetic_store(PHOTOS, BOXES)[0].root, folder / "store")
    import_labels(store, labels := coco_labels(store, photos, tasks))
    print(f"{photos:,} photos x {tasks:,} tasks")
    show_peak("score", "--store", store)
    show_peak("evaluate", "zero-shot", "--store", store)
    show_peak("export", "zero-shot", "--out", folder / "run.parquet", "--store", store)

    def matches() -> int:
        return Store.open(store).scan(MATCHES).select(pl.len()).collect().item()

    before = matches()
    for label in labels["annotations"][:: len(labels["annotations"]) // 3][:3]:
        label["bbox"][2] *= 0.9
    import_labels(store, labels)
    print(f"  three changed labels add {matches() - before:,} rows to the {before:,} of `matches`")


def views(folder: Path) -> None:
    stores = (synthetic_store(photos, BOXES)[0].root for photos in (1000, PHOTOS))
    few, many = (
        peak_gigabytes(AFFORDEX, "export", "--views", "--out", folder / store.parent.name, "--store", store)
        for store in stores
    )
    within("Peak memory of `export --views` at 10,000 photos", many, "that at 1,000", few, "GB")


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    for size in sys.argv[1:] or (*SIZES, "views"):
        with tempfile.TemporaryDirectory(dir=FOLDER) as scratch:
            photos, _, tasks = size.partition("x")
            large_run(int(photos), int(tasks), Path(scratch)) if tasks else views(Path(scratch))
