"""A million stored vectors: loading them beside Polars, and "more like this" beside faiss' exact search.

Arguments choose among the parts: load, similar, and real (recall on the photos of the accuracy benchmarks).
"""

import sys
from functools import partial
from pathlib import Path

import affordex
import faiss
import numpy as np
import polars as pl
from affordex.domain.boxes import COORDINATES, iou
from affordex.store.schemas import EMBEDDINGS
from build_speed import peak_gigabytes
from setting import benchmark_store
from synthetic import synthetic_store
from timing import faster, median_seconds, seconds, within

TOP = 100
EXAMPLES = 20
SCRIPTS = {
    "loading": "import sys, affordex; affordex.load_features('regions', store=sys.argv[1])",
    "streaming": "import sys, affordex; sum(1 for _ in affordex.stream_features('regions', store=sys.argv[1]))",
}


def load() -> None:
    store, _ = synthetic_store(10_000, 100)
    # These go first, since a child's peak is at least that of its parent.
    peaks = {name: peak_gigabytes(sys.executable, "-c", script, store.root) for name, script in SCRIPTS.items()}
    files, ours = store.files(EMBEDDINGS), partial(affordex.load_features, "regions", store=store.root)
    matrix = ours().vectors.nbytes / 2**30
    [(encoder,)] = affordex.connect(store).sql("select encoder_id('regions')").fetchall()
    peers = {
        "Polars on those files": partial(pl.read_parquet, files),
        "Polars on that encoder's rows": pl.scan_parquet(files).filter(encoder=encoder).collect,
    }
    took = median_seconds([ours] * 3)
    for peer, read in peers.items():
        within("Loading a million vectors", took, peer, median_seconds([read] * 3))
    for name, peak in peaks.items():
        within(f"Peak memory of {name} them, whole process", peak, "the matrix", matrix, "GB")


def similar(store: Path, dataset: str, encoder: str) -> None:
    boxes, vectors = affordex.load_features(encoder, store=store, dataset=dataset)
    flat = faiss.IndexFlatIP(vectors.shape[1])
    flat.add(vectors)
    rows = np.random.default_rng(0).choice(np.flatnonzero(boxes["rank"] <= 10), EXAMPLES).tolist()
    search = partial(affordex.similar, store=store, dataset=dataset, encoder=encoder, top=TOP)
    searches = [partial(search, *boxes["photo_id", "box_id"].row(row)) for row in rows]
    print(f"The first search by {encoder}, which may make the index: {seconds(searches[0]):.1f} s")

    work, ours = f"More like this, over {len(boxes):,} boxes", median_seconds(searches)
    faster(work, ours, "faiss", median_seconds(partial(flat.search, vectors[[row]], TOP) for row in rows))
    names = boxes["file_name"].gather(rows)
    filtered = (partial(each, where=f"file_name <= '{name}'") for each, name in zip(searches, names, strict=True))
    within("The same with a new filter", median_seconds(filtered), "a plain one", ours)

    found = 0
    for row, each in zip(rows, searches, strict=True):
        [cosines], [nearest] = flat.search(vectors[[row]], 20 * TOP)
        # Two detectors' boxes on one object may share a region's vector. The earlier one stands for it.
        nearest = nearest[np.lexsort((nearest, -cosines))]
        best = one_box_an_object(boxes[np.append(row, nearest[nearest != row])])[1 : TOP + 1]
        found += len({(match.photo_id, match.box_id) for match in each().matches}.intersection(best))
    print(f"Of faiss' top {TOP} objects for {EXAMPLES} examples: {found} of {TOP * EXAMPLES} found", flush=True)


def one_box_an_object(ranked: pl.DataFrame) -> list[tuple[str, int]]:
    """The keys of the boxes that overlap no earlier one of their photo."""
    places, photos = ranked.select(COORDINATES).to_numpy(), ranked["photo_id"].rank("dense").to_numpy()
    same = (photos[:, None] == photos) & (iou(places[:, None], places[None]) > 0.5)
    return ranked["photo_id", "box_id"].filter(~np.tril(same, -1).any(1)).rows()


if __name__ == "__main__":
    parts = {
        "load": load,
        "similar": lambda: similar(synthetic_store(10_000, 100)[0].root, "default", "regions"),
        "real": lambda: [similar(benchmark_store(), "coco-test", encoder) for encoder in ("regions", "dinov2")],
    }
    for name in sys.argv[1:] or ["load", "similar"]:
        parts[name]()
