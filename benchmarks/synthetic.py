"""Large stores for speed benchmarks. Their embeddings are those of 48 real photos, with noise."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from affordex.domain.ids import content_id, fingerprint
from affordex.domain.times import now
from affordex.features.hypervectors import encode
from affordex.features.images.folders import list_photos
from affordex.pipelines.build import build
from affordex.store.catalogue import Dataset, listed
from affordex.store.photos import usable_photos
from affordex.store.schemas import EMBEDDINGS, PHOTOS, PROPOSALS
from affordex.store.tables import Store
from setting import benchmark_store, data_folder

FOLDER = benchmark_store().with_name(f"{benchmark_store().name}-synthetic")
WITH_PIXELS = 10_000
"""In a store of more photos than this, the files hold no picture."""
NOISE = 0.15
BOXES_A_COMMIT = 25_000


def real_photos(folder: Path, count: int, skip: int = 0) -> Path:
    """Fills a folder with everyday scenes and workbench photos, two to one."""
    scenes, tools = (sorted((data_folder() / name / "images").iterdir()) for name in ("coco-tasks", "tools/bench"))
    mixed = [photo for three in zip(scenes[::2], scenes[1::2], tools[::-1], strict=False) for photo in three]
    folder.mkdir(parents=True, exist_ok=True)
    for photo in mixed[skip : skip + count]:
        shutil.copyfile(photo, folder / photo.name)
    return folder


def synthetic_store(photos: int, boxes: int) -> tuple[Store, Path]:
    """A store whose dataset `default` has that many photos, and their folder."""
    home = FOLDER / f"{photos}x{boxes}"
    if not listed(Store.at(home / "store"), Dataset).get("default"):
        shutil.rmtree(home, ignore_errors=True)
        _fill(Store.at(home / "store"), home / "photos", photos, boxes)
    return Store.open(home / "store"), home / "photos"


def linked_copy(store: Path, target: Path) -> Path:
    """A store's files never change, so hard links make a copy that can be written to."""
    return shutil.copytree(store, target, copy_function=os.link)


def _fill(store: Store, folder: Path, photos: int, boxes: int) -> None:
    build(real_photos(FOLDER / "real", 48), store=FOLDER / "real-store")
    real = Store.open(FOLDER / "real-store")
    originals = usable_photos(real, "default").sort("file_name").select("path", "width", "height", original="image_id")
    proposals = real.scan(PROPOSALS).collect().rename({"image_id": "original"})
    used = proposals.select("original", pl.col("box_id").list.head(boxes).list.concat(0)).explode("box_id")
    embeddings = real.scan(EMBEDDINGS).collect().rename({"image_id": "original"}).join(used, used.columns, "semi")

    folder.mkdir(parents=True)
    contents = [Path(path).read_bytes() if photos <= WITH_PIXELS else b"" for path in originals["path"]]
    image_ids = []
    for number in range(photos):
        # Bytes after a JPEG's end make it another file with the same picture.
        content = contents[number % len(contents)] + str(number).encode()
        (folder / f"{number:07}.jpg").write_bytes(content)
        image_ids.append(content_id(content))
    files = list_photos(folder)
    rows = pl.DataFrame(files).hstack(originals.drop("path")[np.arange(photos) % len(originals)])
    rows = rows.with_columns(
        photo_id=pl.Series([fingerprint(file.path) for file in files]),
        image_id=pl.Series(image_ids),
    )
    random = np.random.default_rng(0)
    for part in rows.select("original", "image_id").iter_slices(BOXES_A_COMMIT // boxes):
        store.append(PROPOSALS, part.join(proposals, "original"))
        copies = part.join(embeddings, "original", maintain_order="left").partition_by("encoder")
        store.append(EMBEDDINGS, pl.concat(_with_noise(own, random) for own in copies))
    empty = dict.fromkeys(("source_id", "stage", "message"))
    fixed = {"dataset": pl.lit("default"), "revision": 1, "labelled": False, "added_at": now(), "updated_at": now()}
    store.append(PHOTOS, rows.with_columns(**empty, **fixed))
    settings = replace(listed(real, Dataset)["default"].features, max_boxes=boxes)
    listed(store, Dataset).publish("default", Dataset(settings))


def _with_noise(rows: pl.DataFrame, random: np.random.Generator) -> pl.DataFrame:
    vectors = rows["vector"].explode().to_numpy().reshape(len(rows), -1)
    vectors = vectors + random.standard_normal(vectors.shape, np.float32) * (NOISE / vectors.shape[1] ** 0.5)
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float16).astype(np.float32)
    bits = pl.Series([row.tobytes() for row in encode(vectors)])
    return rows.with_columns(vector=pl.Series(vectors).arr.to_list(), bits=bits)
