"""Four processes build overlapping folders and score them, while one compacts and one reads.

python benchmarks/races.py [PHOTOS_A_FOLDER]
"""

import multiprocessing
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

from affordex.pipelines.build import build
from affordex.pipelines.score import score
from affordex.pipelines.tasks import set_task
from affordex.pipelines.upkeep.compact import compact
from affordex.pipelines.upkeep.verify import verify
from affordex.queries import connect
from kills_contents import contents, differing, doubled
from kills_world import MODELS, draw_folder, write_labels

WRITERS = 4
PAUSE_SECONDS = 0.5
# An import has two labels a photo. An image's commit embeds three boxes and the whole, its two labels, or both.
TORN = """
select
    (select count(*) % (2 * $photos) from labels)
    + (select count(*) from (select 1 from embeddings group by image_id having count(*) not in (4, 6)))
    + (select count(*) from (select 1 from predictions group by run, task, photo_id having count(*) <> 3))
"""


@dataclass(frozen=True)
class Outcome:
    photos: int
    embeddings: int
    compactions: int
    queries: int
    faults: list[str]


def write(store: Path, writer: int) -> None:
    """Three writers build each folder: into a shared dataset, with and without labels, and into their own."""
    first, second, third = (store.parent / f"folder-{(writer + step) % WRITERS}" for step in range(3))
    build(first, store=store, dataset="shared", labels=first.with_suffix(".json"), **MODELS)
    build(second, store=store, dataset="shared", **MODELS)
    score("shared", store=store, model="clip")
    build(third, store=store, dataset=f"own-{writer}", **MODELS)


def keep_compacting(store: Path) -> int:
    count = 0
    while not store.with_suffix(".done").exists():
        compact(store)
        count += 1
        time.sleep(PAUSE_SECONDS)
    return count


def run(folder: Path, photos: int) -> Outcome:
    for number in range(WRITERS):
        # Neighbours also have a third of their bytes in common, under other names.
        start = number * (photos - photos // 3)
        seeds = draw_folder(folder / f"folder-{number}", range(start, start + photos))
        write_labels(
            folder / f"folder-{number}.json", {f"folder-{number}/{name}": seed for name, seed in seeds.items()}
        )
    calm, raced = folder / "calm", folder / "raced"
    for store in (calm, raced):
        for task in ("red", "blue"):
            set_task(task, objects=[task], attributes=[task], store=store)
    for writer in range(WRITERS):
        write(calm, writer)

    faults, queries = [], 0
    with ProcessPoolExecutor(WRITERS + 1, mp_context=multiprocessing.get_context("spawn")) as pool:
        compactor = pool.submit(keep_compacting, raced)
        writers = [pool.submit(write, raced, writer) for writer in range(WRITERS)]
        try:
            while wait(writers, PAUSE_SECONDS).not_done:
                queries += 1
                if connect(raced).execute(TORN, {"photos": photos}).fetchall() != [(0,)]:
                    faults.append("A query saw part of a commit")
        finally:
            raced.with_suffix(".done").touch()
        for job in writers:
            job.result()
    # A run scores the pairs that there were when it began.
    for store in (calm, raced):
        score("shared", store=store, model="clip")
    found = contents(raced)
    faults += [f"{view} differs" for view in differing(found, contents(calm))]
    faults += [f"{table} has a doubled key" for table in doubled(raced)]
    faults += [finding.problem for finding in verify(raced).findings]
    return Outcome(len(found["photos"]), len(found["embeddings"]), compactor.result(), queries, faults)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        result = run(Path(temporary).resolve(), int(sys.argv[1]) if sys.argv[1:] else 500)
    print(f"{result.photos:,} photos and {result.embeddings:,} embeddings from {WRITERS} writers,")
    print(f"beside {result.compactions} compactions and {result.queries} queries.")
    print(*result.faults or ["The same rows as one process leaves: no key lost or doubled."], sep="\n")
    sys.exit(bool(result.faults))
