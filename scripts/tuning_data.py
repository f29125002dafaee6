"""The tuning half of the test data, as the fits of `zero-shot` read it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from affordex.domain.boxes import iou
from affordex.domain.tasks import TaskEntry, task_name
from affordex.features.encoders import encoder_named
from affordex.features.language.bank.names import named
from affordex.features.language.requests import bank_entries
from affordex.models.candidates import Candidates
from affordex.models.zero_shot import ZeroShot
from affordex.models.zero_shot.suitability import suitability
from affordex.pipelines.retrieval.ranking import standing
from affordex.queries import connect
from answers import objects_in, photos_of
from request_data import Asked, built, lvis_requests, requests_in
from setting import benchmark_store

ENCODERS = [encoder_named(name) for name in ("regions", "clip", "siglip")]
SCORER = ZeroShot(ENCODERS)
UNANSWERABLE_WEIGHT = 0.15
"""Each question is also asked of a photo without its answer, which counts this much."""
TASK_WEIGHT = 0.2
"""What a pair of COCO-Tasks counts. There are five times as many of them as of questions."""


@dataclass(frozen=True)
class Photos:
    files: list[str]
    boxes: Candidates
    truth: dict[str, np.ndarray]
    """For each name, each box's IoU with its best object of that name. NaN in a photo that was not judged on it."""
    weight: float

    def one(self, file: str) -> Candidates:
        return self.boxes.shared(file, lambda: self.boxes.take(np.array([self.files.index(file)])))


def labelled(dataset: str, tuning: bool | None, weight: float) -> Photos:
    chunk = photos_of(built(dataset), tuning=tuning)
    files, boxes = chunk.photos["file_name"].to_list(), chunk.candidates
    if dataset == "lvis":
        judged = [(one.file, one.text, one.right) for one in lvis_requests() if one.file in files]
    else:
        found = objects_in(dataset)
        judged = [
            (file, name, np.float32(found.get((file, name), [])))
            for name in sorted({name for _, name in found})
            for file in files
        ]
    truth = {name: np.full(len(boxes), np.nan) for _, name, _ in judged if named(name)}
    for file, name, right in judged:
        if name in truth:
            rows = boxes.rows_of(np.array([files.index(file)]))
            truth[name][rows] = overlap(boxes.boxes[rows], right)
    return Photos(files, boxes, truth, weight)


def overlap(boxes: np.ndarray, right: np.ndarray) -> np.ndarray:
    return iou(boxes[:, None], right.reshape(1, -1, 4)).max(1, initial=0)


def entry_of(text: str) -> TaskEntry:
    return bank_entries([task_name(text)])[0]


def people_asked(coco: Photos, lvis: Photos) -> list[tuple[Candidates, Asked]]:
    """The requests of every kind, each with its photo's boxes."""
    sources = (coco, requests_in("photos")), (lvis, lvis_requests())
    return [(photos.one(one.file), one) for photos, asked in sources for one in asked if one.file in photos.files]


def question_cases(coco: Photos, questions: Sequence[Asked]) -> list[tuple[Candidates, Asked, float]]:
    """A photo's boxes, a question, and what the case counts."""
    random, scenes = np.random.default_rng(0), photos_of(built("scenes"), "true", tuning=True)
    cases = [(coco.one(one.file), one, 1.0) for one in questions]
    for one in questions:
        own = coco.boxes.photo == coco.files.index(one.file)
        hit = overlap(coco.boxes.boxes, one.right) * own
        name = max(coco.truth, key=lambda name: (coco.truth[name] * hit).max())
        lacking = np.flatnonzero(np.bincount(coco.boxes.photo, coco.truth[name] > 0, len(coco.files)) == 0)
        cases.append(
            (coco.one(coco.files[random.choice(lacking)]), replace(one, right=np.zeros((0, 4))), UNANSWERABLE_WEIGHT)
        )
    files = scenes.photos["file_name"].to_list()
    cases += [
        (scenes.candidates.take(np.array([files.index(one.file)])), one, 1.0)
        for one in requests_in("scenes")
        if one.file in files
    ]
    return cases


def task_pairs(coco: Photos) -> list[tuple[str, str, np.ndarray, np.ndarray]]:
    """Of COCO-Tasks: the task, the file, its judged boxes, and the preferred ones."""
    query = """
        select task, file_name, list([x, y, w, h]), list(preferred)
        from labels join photos using (dataset, photo_id) where dataset = 'coco-test' group by all order by all
    """
    pairs = connect(benchmark_store()).execute(query).fetchall()
    return [
        (task, file, np.float32(own), np.float32(own)[best]) for task, file, own, best in pairs if file in coco.files
    ]


def wrong_firsts(cases: Sequence[tuple[Candidates, Asked, float]]) -> float:
    """Silence is right only where nothing suits."""
    suitability.cache_clear()
    right = []
    for boxes, one, _ in cases:
        scores = SCORER.score(boxes, entry_of(one.text))
        first = standing(scores.score, scores.selected, scores.stand_ins).argmax()
        right.append(overlap(boxes.boxes, one.right)[first] >= 0.5 if scores.selected[first] else not len(one.right))
    return 1 - float(np.average(right, weights=[weight for _, _, weight in cases]))
