"""Prints how often the default settings answer people's requests rightly.

python benchmarks/answers.py            on the half of each file that nothing was tuned on
python benchmarks/answers.py --tuning   on the other half, with each wrong answer
"""

import sys
from collections.abc import Iterator, Sequence

import numpy as np
from affordex.domain.boxes import iou
from affordex.domain.tasks import task_name
from affordex.features.language.grammar import RELATIONS
from affordex.features.language.requests import bank_entries
from affordex.models.zero_shot.coefficients import logistic
from affordex.models.zero_shot.conditions import relation_features
from affordex.pipelines.compare import compare
from affordex.pipelines.retrieval.candidates import Chunk
from affordex.pipelines.retrieval.ranking import Match, Wanted, answer
from affordex.pipelines.score import score
from affordex.pipelines.scorers import load_scorer
from affordex.pipelines.training.examples import whole_chunk
from affordex.queries.connection import connect, fetch
from affordex.store.catalogue import Dataset, listed
from affordex.store.tables import Store
from relation_data import related
from request_data import Asked, built, is_for_tuning, lvis_requests, requests_in
from setting import benchmark_store, data_folder

BINS = 5


def photos_of(dataset: str, boxes: str = "detected", tuning: bool | None = None) -> Chunk:
    """All of a dataset's photos, or one half of them."""
    store = Store.open(benchmark_store())
    photos = fetch(connect(store), "scoring/scorable", dataset=dataset, boxes=boxes)
    photos = photos.filter([tuning in (None, is_for_tuning(name)) for name in photos["file_name"]])
    return whole_chunk(store, connect(store), dataset, listed(store, Dataset)[dataset].features, photos, boxes)


def first_answers(
    dataset: str, boxes: str, asked: Sequence[Asked], tuning: bool
) -> Iterator[tuple[Asked, Match | None]]:
    store, chunk = Store.open(benchmark_store()), photos_of(dataset, boxes, tuning)
    scorer = load_scorer(store, "zero-shot", listed(store, Dataset)[dataset].features)
    for place, name in enumerate(chunk.photos["file_name"]):
        photo = chunk.take(np.array([place]))
        for one in (one for one in asked if one.file == name):
            yield (
                one,
                next(iter(answer(scorer, bank_entries([task_name(one.text)])[0], [photo], Wanted(1)).matches), None),
            )


def library_answers(tuning: bool) -> Iterator[tuple[Asked, Match]]:
    """Each of COCO's names is sought in all the photos, and each photo that answers gives its first answer."""
    store, chunk = Store.open(benchmark_store()), photos_of("coco-test", tuning=tuning)
    scorer = load_scorer(store, "zero-shot", listed(store, Dataset)["coco-test"].features)
    truth, files = objects_in("coco-test"), dict(chunk.photos["photo_id", "file_name"].rows())
    for name in sorted({name for _, name in truth}):
        matches = answer(scorer, bank_entries([name])[0], [chunk], Wanted(len(chunk.boxes))).matches
        for file, match in {files[match.photo_id]: match for match in reversed(matches)}.items():
            yield Asked(file, name, "name", truth.get((file, name), np.zeros((0, 4)))), match


def objects_in(dataset: str) -> dict[tuple[str, str], np.ndarray]:
    """The labelled boxes, by file and class."""
    query = """
        select file_name, class, list(distinct [x, y, w, h])
        from labels join photos using (dataset, photo_id) where dataset = ? group by all
    """
    rows = connect(benchmark_store()).execute(query, [dataset]).fetchall()
    return {(file, name): np.float32(own) for file, name, own in rows}


def is_right(asked: Asked, match: Match | None) -> bool:
    if not match:
        return not len(asked.right)
    return bool((iou(np.float32([match.x, match.y, match.w, match.h]), asked.right) >= 0.5).any())


def calibration_gap(answers: Sequence[tuple[Asked, Match | None]]) -> float:
    """The expected calibration error of first answers, over equal ranges of score."""
    scores, hits = np.array([(match.score, is_right(asked, match)) for asked, match in answers if match]).T
    return np.abs(np.bincount(np.minimum(scores * BINS, BINS - 1).astype(int), scores - hits)).sum() / len(scores)


def show_answers(title: str, answers: Sequence[tuple[Asked, Match | None]]) -> None:
    for kind in dict.fromkeys(asked.kind for asked, _ in answers):
        own = [(is_right(asked, match), match is None) for asked, match in answers if asked.kind == kind]
        right, silent = np.mean(own, axis=0)
        margin = 1.96 * np.sqrt(right * (1 - right) / len(own))
        print(f"{f'{title}, {kind}':36}{right:6.1%} right (+-{margin:.1%}), {silent:6.1%} silent, of {len(own)}")
    print(f"{f'{title}, gap of score and hits':36}{calibration_gap(answers):6.1%}", flush=True)


def show_map(title: str, dataset: str, tuning: bool | None, **options: object) -> None:
    store = benchmark_store()
    run = score(dataset, store=store, model="zero-shot", replace=True, **options).run  # pyright: ignore
    photos = connect(store).execute("select photo_id, file_name from photos where dataset = ?", [dataset]).fetchall()
    half = [photo_id for photo_id, name in photos if tuning in (None, is_for_tuning(name))]
    value, low, high = (100 * figure for figure in compare([run], store=store, photo_ids=half).mean(run))
    print(f"{title:36}{value:5.1f} mAP@0.5 ({low:.1f} to {high:.1f})", flush=True)


def show_relations(tuning: bool) -> None:
    pairs = related(tuning)
    for relation in dict.fromkeys(RELATIONS.values()):
        holds, said = pairs.holds(relation), logistic(relation, relation_features(pairs.boxes, pairs.anchors)) >= 0.5
        balanced = (said[holds].mean() + 1 - said[~holds].mean()) / 2
        print(f"{f'Relations, {relation}':36}{balanced:6.1%} balanced accuracy")


def main(tuning: bool) -> None:
    for title, dataset, boxes, asked in (
        ("scenes.csv", "scenes", "true", requests_in("scenes")),
        ("photos.csv", "coco-test", "detected", requests_in("photos")),
        ("LVIS", "lvis", "detected", lvis_requests()),
    ):
        answers = list(first_answers(built(dataset), boxes, asked, tuning))
        show_answers(title, answers)
        for one, match in answers if tuning else ():
            if not is_right(one, match):
                print(
                    f"  {one.kind} {one.file} {one.text!r}:",
                    match and f"{match.score:.2f} {match.reason}",
                    file=sys.stderr,
                )
    show_answers("A library", list(library_answers(tuning)))
    show_relations(tuning)
    show_map("LVIS, by name", "lvis", tuning)
    show_map("COCO-Tasks", "coco-test", tuning)
    show_map("COCO-Tasks, both halves", "coco-test", None)
    show_map("COCO-Tasks, reworded", "coco-test", tuning, wording=data_folder() / "coco-tasks/tasks.csv")
    darktable = built("darktable-enroll" if tuning else "darktable-test")
    show_map("darktable, by purpose", darktable, None, wording=data_folder() / "tools/purposes.csv")
    show_map("darktable, by name", darktable, None)


if __name__ == "__main__":
    main("--tuning" in sys.argv)
