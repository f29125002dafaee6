"""Each scorer on 14 tasks, over many photos at once and photo by photo; and the whole job over 10,000 photos."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from affordex.domain.tasks import TaskEntry
from affordex.models.candidates import Candidates
from affordex.models.scorer import Scorer
from affordex.pipelines.knowledge.entries import task_entries
from affordex.pipelines.retrieval.candidates import stored_chunks
from affordex.pipelines.score import score
from affordex.pipelines.scorers import load_scorer
from affordex.pipelines.train import train
from affordex.queries import connect
from affordex.store.catalogue import Dataset, listed
from affordex.store.photos import usable_photos
from affordex.store.tables import Store
from request_data import built
from setting import benchmark_store
from synthetic import FOLDER, linked_copy, synthetic_store
from timing import faster, seconds

DATASET = "coco-test"


def ask(scorer: Scorer, parts: list[Candidates], entries: list[TaskEntry]) -> None:
    for part in parts:
        for entry in entries:
            scorer.score(part, entry)


def main(scratch: Path) -> None:
    built(DATASET)
    store = Store.open(linked_copy(benchmark_store(), scratch / "real"))
    kept = listed(store, Dataset)[DATASET]
    entries = list(task_entries(store, kept.tasks, keep=False).values())
    chunk = next(
        stored_chunks(store, connect(store), DATASET, kept.features, usable_photos(store, DATASET), "detected")
    )
    photos = np.flatnonzero(chunk.candidates.counts)
    for name in ("clip", "zero-shot", "context", "taskclip", "hd"):
        if name not in ("clip", "zero-shot"):
            train(name, [DATASET], name=f"timed-{name}", store=store.root)
        scorer = load_scorer(store, name if name in ("clip", "zero-shot") else f"timed-{name}", kept.features).scorer
        ask(scorer, [chunk.candidates.take(photos[:32])], entries)
        together = seconds(partial(ask, scorer, [chunk.candidates.take(photos)], entries))
        apart = seconds(partial(ask, scorer, [chunk.candidates.take(one) for one in photos[:, None]], entries))
        faster(f"`{name}`, {len(entries)} tasks over {len(photos)} photos", together, "photo by photo", apart)

    large = linked_copy(synthetic_store(10_000, 100)[0].root, scratch / "large")
    taken = seconds(partial(score, store=large, model="zero-shot", tasks=kept.tasks))
    print(f"`affordex score`, {len(entries)} tasks over 10,000 photos of 100 boxes, `zero-shot`: {taken:.0f} s")


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
        main(Path(folder))
