"""Searches of a million boxes beside a plain one: filtered, taught, marked, trained, and for names outside the bank.

Arguments choose among the parts: speed, recall, real (recall on real photos) and forget.
"""

import random
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from pathlib import Path

import affordex
import numpy as np
from affordex.domain.places import cache_root
from affordex.features.labels.coco_tasks import TASKS
from affordex.features.language.requests import bank_entries
from affordex.models.zero_shot.shortlist import unlisted
from affordex.pipelines.knowledge.entries import task_entries
from affordex.pipelines.retrieval.index import current_index
from affordex.pipelines.retrieval.marks import with_marks
from affordex.pipelines.retrieval.ranking import standing
from affordex.pipelines.scorers import load_scorer
from affordex.store.catalogue import Dataset, listed
from affordex.store.marks import Mark, keep_mark
from affordex.store.photos import usable_photos
from affordex.store.tables import Store
from setting import benchmark_store, data_folder
from synthetic import FOLDER, linked_copy, real_photos, synthetic_store
from timing import median_seconds, seconds, within

TOP = 100
TOOLS = ("hammer", "ratchet", "adjustable wrench", "tongue-and-groove pliers")
MARKED = ("something to sit on", "cut a wire", "drink some water", "carry things", "eat lunch")
RARE = "pannier,stemware,tabouret,brogue,tureen,flatware,crockery,backsplash,banquette,pedestrian,snowsuit,crudites"
MODELS = (("labels", "context", "labels"), ("photos", "context", "photos"), ("taskclip", "taskclip", "photos"))
"""The name, the scorer, and the dataset that it learns from."""
COLOURED = ("the red car", "a white plate", "the black chair", "a blue bottle", "the yellow pliers")


@dataclass(frozen=True)
class Kind:
    name: str
    requests: list[str]
    options: dict = field(default_factory=dict)


def kinds() -> Iterator[Kind]:
    phrases = (data_folder() / "coco-tasks/task-phrases.txt").read_text().lower().splitlines()
    plain = [entry.task for entry in bank_entries(random.Random(0).sample(phrases, 20)) if entry.objects]
    yield Kind("Plain", plain[5:])
    yield Kind("With tools enrolled, for other things", plain[:5], {"model": "tools"})
    yield Kind("With tools enrolled, for those", [*TOOLS, "drive these nails", "grip a pipe"], {"model": "tools"})
    yield Kind("With marks", list(MARKED))
    for number, model in enumerate(("labels", "photos")):
        yield Kind(f"With a context model trained on {model}", [*TASKS.values()][number::2], {"model": model})
    yield Kind("With a taskclip model", [*TASKS.values()][:4], {"model": "taskclip"})
    yield Kind(
        "For a name outside the bank", [entry.task for entry in bank_entries(RARE.split(",")) if unlisted(entry)]
    )
    yield Kind("For a colour", list(COLOURED))


def taught(original: Path, dataset: str) -> Store:
    """A copy of a store, with tools, trained models and marks."""
    if not (copy := FOLDER / f"taught-{dataset}").exists():
        shutil.rmtree(draft := FOLDER / "teaching", ignore_errors=True)
        linked_copy(original, draft)
        for teach in (add_models, add_tools, add_marks):
            teach(draft, dataset)
        draft.rename(copy)
    return Store.open(copy)


def add_models(store: Path, dataset: str) -> None:
    """All know COCO-Tasks' test labels. Two have also seen the real photos that the synthetic stores are made of."""
    labels, real = data_folder() / "coco-tasks/annotations/*_test.json", FOLDER / "real-store"
    for name, photos in (("labels", None), ("photos", real_photos(FOLDER / "real", 48))):
        affordex.build(photos, store=real, dataset=name, labels=labels)
    for name, scorer, learned in MODELS:
        affordex.train(scorer, learned, name=name, store=real, replace=True)
        affordex.export_model(name, file := FOLDER / f"{name}.safetensors", store=real, overwrite=True)
        affordex.import_model(file, store=store)


def add_tools(store: Path, dataset: str) -> None:
    """Four, from three photos each."""
    affordex.build(store=store, dataset="tools", labels=data_folder() / "tools/bench/enroll.json")
    boxes = affordex.connect(store).sql("from labels join photos using (dataset, photo_id) order by file_name").pl()
    for tool in TOOLS:
        own = boxes.filter(dataset="tools", task=tool).unique("file_name", maintain_order=True)[::4][:3]
        files = [data_folder() / "tools/bench/images" / Path(name).name for name in own["file_name"]]
        affordex.enroll(files, tool, boxes=own["x", "y", "w", "h"].rows(), model="tools", store=store, dataset=dataset)


def add_marks(store: Path, dataset: str) -> None:
    """Six for each of some requests, on boxes from all over their rankings."""
    images = dict(usable_photos(Store.open(store), dataset)["photo_id", "image_id"].rows())
    for task in MARKED:
        found = affordex.find(task, store=store, dataset=dataset, top=1200, min_score=0.05).matches
        for match, verdict in zip(found[:: len(found) // 6], ["wrong", "right", "right"] * 2, strict=False):
            photo, box = str(match.photo_id), (match.box_id, match.x, match.y, match.w, match.h)
            keep_mark(Store.open(store), Mark(dataset, task, photo, images[photo], *box, verdict))


def speed(store: Store) -> None:
    """Each request is new to the process. The index has every encoder's vectors, as it does after some use."""
    index = current_index(store, "default", listed(store, Dataset)["default"].features)
    for segment, encoder in product(index.segments, index.settings.encoders):
        segment.vectors(store, encoder)
    # An earlier run has left the vectors of these requests' names.
    for folder in cache_root().glob("texts-*/"):
        shutil.rmtree(folder)
    find, times = partial(affordex.find, store=store.root, dataset="default", top=TOP), {}
    for kind in (every := list(kinds())):
        first = seconds(partial(find, kind.requests[0], **kind.options))
        searches = [partial(find, request, **kind.options) for request in kind.requests[1:]]
        times[kind.name] = median_seconds(searches)
        within(kind.name, times[kind.name], "a plain search", times["Plain"])
        print(f"  The first search took {first:.1f} s, and one asked again {median_seconds(searches):.3f} s")
    again = median_seconds(partial(find, request) for request in every[0].requests)
    filters = (f"file_name < '{number * 500:07}'" for number in range(1, 100))
    filtered = median_seconds(partial(find, request, where=next(filters)) for request in every[0].requests)
    within("With a new filter, and a known request", filtered, "that request alone", again)


def best_standings(store: Store, dataset: str) -> dict[tuple[str, str], np.ndarray]:
    """For each kind and request, the highest standings of all the selected boxes: proper things, then stand-ins."""
    settings, asked = listed(store, Dataset)[dataset].features, []
    index = current_index(store, dataset, settings)
    for kind in kinds():
        scorer = load_scorer(store, kind.options.get("model"), settings)
        for task, entry in task_entries(store, kind.requests, keep=False).items():
            asked.append((kind.name, with_marks(store, scorer, settings, task, dataset).scorer, entry, []))
    for chunk in index.chunks(index.boxes.rows_of(np.flatnonzero(index.live))):
        for _, scorer, entry, parts in asked:
            scores = scorer.score(chunk.candidates, entry)
            parts.append(standing(scores.score, scores.selected, scores.stand_ins)[scores.selected])
    return {(name, entry.task): np.sort(np.concatenate(parts))[-TOP:] for name, _, entry, parts in asked}


def recall(store: Store, dataset: str) -> None:
    best = best_standings(store, dataset)
    for top, kind in product((TOP, 10), kinds()):
        found, wanted = 0, [best[kind.name, request][-top:] for request in kind.requests]
        for request, standings in zip(kind.requests, wanted, strict=True):
            matches = affordex.find(request, store=store.root, dataset=dataset, top=top, **kind.options).matches
            # Sums in another order may change a score's last digits.
            found += sum(match.standing >= standings[0] - 1e-6 for match in matches)
        print(f"{kind.name}, top {top}: {found} of an exhaustive scoring's {sum(map(len, wanted))}", flush=True)


def forget(store: Store) -> None:
    copy = linked_copy(store.root, FOLDER / "forgetting")
    try:
        find = partial(affordex.find, "cup", store=copy, dataset="default")
        took = seconds(partial(affordex.forget, "photo", str(find().matches[0].photo_id), store=copy))
        print(f"`forget photo` takes {took:.1f} s, and the first search after it {seconds(find):.2f} s")
    finally:
        shutil.rmtree(copy)


def million() -> Store:
    return taught(synthetic_store(10_000, 100)[0].root, "default")


if __name__ == "__main__":
    parts = {
        "speed": lambda: speed(million()),
        "forget": lambda: forget(million()),
        "recall": lambda: recall(million(), "default"),
        "real": lambda: recall(taught(benchmark_store(), "coco-test"), "coco-test"),
    }
    for name in sys.argv[1:] or ["speed", "forget", "recall"]:
        parts[name]()
