"""Kills jobs at random moments, resumes each, and compares the store with one that was never disturbed.

python benchmarks/kills.py [KILLS]
"""

import contextlib
import itertools
import multiprocessing
import random
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from affordex.domain.errors import AffordexError
from affordex.pipelines.build import build
from affordex.pipelines.enroll import enroll
from affordex.pipelines.ingest.batches import BATCH_PHOTOS
from affordex.pipelines.score import score
from affordex.pipelines.tasks import set_task
from affordex.pipelines.upkeep.compact import compact
from affordex.pipelines.upkeep.forget import forget
from affordex.pipelines.upkeep.verify import verify
from kills_contents import contents, differing, doubled
from kills_world import Blocks, Colours, blocks, draw_folder, write_labels
from PIL import Image

ALL_OR_NOTHING = ("labels", "runs", "predictions", "matches", "models", "enrolments")


class Counted(Blocks):
    """Adds a byte to a file for each photo that it is shown."""

    def __init__(self, store: Path) -> None:
        self.file = store.with_suffix(".detected")

    def detect(self, image: Image.Image) -> tuple[list, list, list]:
        with self.file.open("ab") as file:
            file.write(b".")
        return super().detect(image)


def _build(store: Path, labels: str) -> None:
    folder = store.parent
    build(folder / "photos", store=store, labels=folder / labels, detector=Counted(store), encoders=[Colours()])


def _enroll(store: Path, tool: str) -> None:
    photos = [store.parent / "photos" / f"{seed}.png" for seed in range(3)]
    enroll(photos, tool, boxes=[blocks(seed)[tool] for seed in range(3)], model="tools", store=store)


def _forget(store: Path) -> None:
    # A kill may come after the last commit, and then there is no such photo.
    with contextlib.suppress(AffordexError):
        forget("photo", str(store.parent / "photos" / "0.png"), store=store)


JOBS: list[tuple[str, Callable[[Path], Any]]] = [
    ("build", lambda store: _build(store, "some.json")),
    ("score", lambda store: score(store=store, model="clip")),
    ("enroll", lambda store: _enroll(store, "red")),
    ("build", lambda store: _build(store, "all.json")),
    ("enroll", lambda store: _enroll(store, "blue")),
    ("score", lambda store: score(store=store, model="clip")),
    ("forget", _forget),
    ("compact", lambda store: compact(store, grace_hours=0)),
]


def _serve(pipe: Connection) -> None:
    pipe.send(None)
    while True:
        number, store = pipe.recv()
        JOBS[number][1](store)
        pipe.send(None)


class Worker:
    def __init__(self) -> None:
        spawn = multiprocessing.get_context("spawn")
        self._pipe, theirs = spawn.Pipe()
        self._process = spawn.Process(target=_serve, args=[theirs], daemon=True)
        self._process.start()
        theirs.close()
        self._pipe.recv()

    def run(self, number: int, store: Path, seconds: float | None = None) -> bool:
        """False if the job was killed, after `seconds`."""
        self._pipe.send((number, store))
        if not self._pipe.poll(seconds):
            self.kill()
            return False
        self._pipe.recv()
        return True

    def kill(self) -> None:
        self._process.kill()
        self._process.join()


@dataclass
class Outcome:
    kills: Counter[str] = field(default_factory=Counter)
    stores: int = 0
    most_redone: int = 0
    """Photos that were detected twice because of one kill."""
    faults: list[str] = field(default_factory=list)


def run(folder: Path, kills: int, photos: int, seed: int = 0) -> Outcome:
    seeds = draw_folder(folder / "photos", range(photos))
    write_labels(folder / "some.json", dict(itertools.islice(seeds.items(), photos - photos // 8)), ("red",))
    write_labels(folder / "all.json", seeds)
    worker, calm = Worker(), _new_store(folder / "calm")
    states, seconds, detected = [contents(calm, ALL_OR_NOTHING)], [], []
    for number in range(len(JOBS)):
        started, before = time.perf_counter(), _detected(calm)
        worker.run(number, calm)
        seconds.append(time.perf_counter() - started)
        detected.append(_detected(calm) - before)
        states.append(contents(calm, ALL_OR_NOTHING))

    outcome, chance, end = Outcome(), random.Random(seed), contents(calm)
    while outcome.kills.total() < kills:
        store = _new_store(folder / f"store-{outcome.stores}")
        for number, (name, _) in enumerate(JOBS):
            before, moment = _detected(store), chance.uniform(0, seconds[number])
            if worker.run(number, store, moment if outcome.kills.total() < kills else None):
                continue
            outcome.kills[name] += 1
            # Forgetting takes a commit in each table, so only its end is compared.
            shown = contents(store, () if name == "forget" else ALL_OR_NOTHING)
            for view in set(differing(shown, states[number])) & set(differing(shown, states[number + 1])):
                outcome.faults.append(f"{store.name}: {view} was half written after a kill in job {number}")
            worker = Worker()
            worker.run(number, store)
            outcome.most_redone = max(outcome.most_redone, _detected(store) - before - detected[number])
        outcome.faults += [f"{store.name}: {view} differs" for view in differing(contents(store), end)]
        outcome.faults += [f"{store.name}: {table} has a doubled key" for table in doubled(store)]
        outcome.faults += [f"{store.name}: {finding.problem}" for finding in verify(store).findings]
        outcome.stores += 1
    worker.kill()
    if outcome.most_redone > BATCH_PHOTOS:
        outcome.faults.append(f"A resume detected {outcome.most_redone} photos again, which is more than a batch")
    return outcome


def _new_store(store: Path) -> Path:
    """With entries of its own for the tasks, so that no job loads a text model to look them up."""
    for task in ("red", "blue"):
        set_task(task, objects=[task], attributes=[task], store=store)
    return store


def _detected(store: Path) -> int:
    return file.stat().st_size if (file := Counted(store).file).exists() else 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        result = run(Path(temporary).resolve(), int(sys.argv[1]) if sys.argv[1:] else 200, photos=320)
    print(f"{result.kills.total()} kills in {result.stores} stores: {dict(result.kills)}")
    print(f"At most {result.most_redone} photos were detected again after a kill. A batch has {BATCH_PHOTOS}.")
    print(*result.faults or ["Every store ended with the same rows as the undisturbed one, each key once."], sep="\n")
    sys.exit(bool(result.faults))
