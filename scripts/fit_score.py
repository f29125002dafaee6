"""Fits the coefficients of `zero-shot`, stage by stage, and writes `models/zero_shot/coefficients.json`.

python scripts/fit_score.py

It reads the tuning half of the test data: object boxes of COCO and LVIS, the tools' `enroll` photos, and the requests.
The six coefficients of the stage `answer`, and no others, also see that half of COCO-Tasks' preferences.
"""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))

import numpy as np
import torch
from affordex.domain.boxes import iou
from affordex.domain.tasks import TaskEntry, task_name
from affordex.features.encoders import encoder_named
from affordex.features.language.bank import COMMON_LOGIT, bank
from affordex.features.language.bank.names import family, named
from affordex.features.language.bank.vectors import bank_vectors
from affordex.features.language.requests import LEAST_WEIGHT, bank_entries, understand
from affordex.models.candidates import Candidates
from affordex.models.overlaps import suppressed
from affordex.models.zero_shot import ZeroShot
from affordex.models.zero_shot.coefficients import FITTED
from affordex.models.zero_shot.conditions import place_features
from affordex.models.zero_shot.evidence import ROLES, mixing_stage
from affordex.models.zero_shot.recognition import (
    class_features,
    hypotheses,
    object_features,
    stage_of,
)
from affordex.models.zero_shot.scorer import answer_features, fit_features, fit_probability
from affordex.models.zero_shot.suitability import suitability
from affordex.models.zero_shot.vocabulary import parents, prior_logits
from affordex.queries import connect
from answers import photos_of
from fitting import Rows, fit_logistic, keep, minimise, save
from request_data import Asked, built, lvis_requests, requests_in
from scipy.optimize import brentq
from scipy.special import expit, logit
from setting import benchmark_store

ENCODERS = [encoder_named(name) for name in ("regions", "clip", "siglip")]
FALSE_ANSWERS = 0.025
"""The threshold is the lowest at which no more than this share of absent names gets an answer."""
UNANSWERABLE_WEIGHT = 0.15
"""Each question is also asked of a photo without its answer, which counts this much."""
LEAST_FIRST = 0.05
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


def main() -> None:
    coco = labelled("coco-test", True, 1)
    others = [
        labelled("lvis", True, 3),
        *(labelled(f"{series}-enroll", None, 1.5) for series in ("darktable", "bench")),
    ]
    fit_mixing([coco, *others])
    # With classes hidden from DETR, COCO's complete labels also tell how far to trust the encoders alone.
    sets = [coco, hidden(coco, 0), hidden(coco, 1), *others]
    for encoders in (ENCODERS, ENCODERS[1:2]):
        fit_objects(sets if len(encoders) > 1 else [coco, *others], encoders)
        fit_logistic(stage_of("class", encoders), [class_rows(photos, encoders) for photos in (coco, *others[1:])])
    scorer, asked = ZeroShot(ENCODERS), [one for one in requests_in("photos") if one.file in coco.files]
    fit_logistic("fit", [rows for photos in sets for rows in fit_rows(scorer, photos)])
    questions = [one for one in asked if one.kind == "question"]
    fit_logistic("answer", [*answer_rows(scorer, coco, questions), *task_rows(scorer, coco)])
    fit_logistic("place", [place_rows(scorer, coco.one(one.file), one) for one in asked if one.kind == "position"])
    FITTED["first answer"], FITTED["selection"] = {"offset": 0.0}, {"threshold": 0.0}
    fit_first_answers(scorer, coco, asked)
    false = [
        scorer.score(photos.one(one.file), entry_of(one.text)).score.max()
        for photos, requests in ((coco, asked), (others[0], lvis_requests()))
        for one in requests
        if one.kind == "absent" and one.file in photos.files
    ]
    FITTED["selection"] = {"threshold": round(float(np.quantile(false, 1 - FALSE_ANSWERS)), 2)}
    save()


def labelled(dataset: str, tuning: bool | None, weight: float) -> Photos:
    chunk = photos_of(built(dataset), tuning=tuning)
    files, boxes = chunk.photos["file_name"].to_list(), chunk.candidates
    if dataset == "lvis":
        judged = [(one.file, one.text, one.right) for one in lvis_requests() if one.file in files]
    else:
        query = """
            select file_name, class, list(distinct [x, y, w, h])
            from labels join photos using (dataset, photo_id) where dataset = ? group by all
        """
        found = {
            (file, name): own for file, name, own in connect(benchmark_store()).execute(query, [dataset]).fetchall()
        }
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


def hidden(photos: Photos, half: int) -> Photos:
    """As if the detector knew only every other one of its classes. The rest are the ones that are judged."""
    gone = photos.boxes.known_classes[half::2]
    names = tuple("" if name in gone else name for name in photos.boxes.class_names)
    boxes = replace(photos.boxes, class_names=names, known_classes=photos.boxes.known_classes[1 - half :: 2])
    return replace(photos, boxes=boxes, truth={name: own for name, own in photos.truth.items() if name in gone})


def overlap(boxes: np.ndarray, right: np.ndarray) -> np.ndarray:
    return iou(boxes[:, None], right.reshape(1, -1, 4)).max(1, initial=0)


def members(name: str) -> np.ndarray:
    return np.isin(np.arange(len(bank())), family(named(name)[0]))


def entry_of(text: str) -> TaskEntry:
    return bank_entries([task_name(text)])[0]


def balance(photos: Photos, name: str) -> float:
    """A common class, such as `person`, would otherwise decide all."""
    return photos.weight * min((30 / max((photos.truth[name] >= 0.5).sum(), 1)) ** 0.5, 1)


def fit_mixing(sets: Sequence[Photos]) -> None:
    """Softmax regression over the bank, on the boxes that fit an object. COCO, LVIS and the tools count alike."""
    rows = [
        (min(number, 2), photos, name, row)
        for number, photos in enumerate(sets)
        for name, own in photos.truth.items()
        for row in np.flatnonzero(own >= 0.6)[:40]
    ]
    counts = Counter((source, name) for source, _, name, _ in rows)
    weights, sources = (
        np.array([counts[source, name] ** -0.5 for source, _, name, _ in rows]),
        np.array([row[0] for row in rows]),
    )
    weights = torch.tensor(weights / np.bincount(sources, weights)[sources])
    flags = {name: members(name) for _, name in counts}
    wanted = torch.tensor(np.stack([flags[name] for _, _, name, _ in rows]))
    logits = [
        torch.tensor(
            np.vstack(
                [photos.boxes.embeddings[e.id][row : row + 1].logits(bank_vectors(e)) for _, photos, _, row in rows]
            )
        )
        for e in ENCODERS
    ]
    common = torch.tensor([COMMON_LOGIT * item.common for item in bank()])
    is_kind, towards_parent = torch.tensor(parents() != np.arange(len(bank()))), logits[0][:, parents()] - logits[0]

    def fit(inputs: Sequence[torch.Tensor], prior: torch.Tensor, seen: torch.Tensor) -> torch.Tensor:
        stacked, mix = torch.stack([each[seen] for each in inputs], -1), torch.ones(len(inputs), requires_grad=True)

        def loss() -> torch.Tensor:
            # The floor keeps a few mislabelled boxes from flattening all the others.
            right = ((stacked @ mix + prior).softmax(1) * wanted[seen]).sum(1) + 1e-3
            return -(weights[seen] * right.log()).sum()

        minimise([mix], loss)
        return mix.detach()

    mix = fit([*logits, towards_parent, is_kind.float().expand_as(logits[0])], common, logits[-1].any(1))
    keep("kinds", ["parent's share of the regions", "prior"], torch.stack([mix[-2] / mix[0], mix[-1]]))
    logits[0] += mix[-2] / mix[0] * towards_parent
    for combination in range(1, 2 ** len(ROLES)):
        used = [bit for bit in range(len(ROLES)) if combination >> bit & 1]
        seen = torch.stack([logits[bit].any(1) for bit in used]).all(0)
        mix = fit([logits[bit] for bit in used], torch.tensor(prior_logits()), seen)
        keep(mixing_stage(combination), [ROLES[bit] for bit in used], mix)


def fit_objects(sets: Sequence[Photos], encoders: Sequence) -> None:
    parts = []
    for photos in sets:
        seen = hypotheses(encoders, photos.boxes)[0]
        features = dict(object_features(photos.boxes, seen, seen))
        if len(encoders) > 1:
            # The regions say the same, in a way that holds for any detector's boxes.
            del features["log confidence without class"]
        for name, own in photos.truth.items():
            chosen = members(name)[seen.objects] & ~np.isnan(own)[:, None]
            parts.append(Rows.of(features, chosen, own >= 0.5, seen.shares, balance(photos, name)))
    fit_logistic(stage_of("object", encoders), parts)


def class_rows(photos: Photos, encoders: Sequence) -> Rows:
    """Tools are none of DETR's classes. They teach when to doubt it: pliers are no toothbrush."""
    boxes = photos.boxes
    own = np.stack([photos.truth.get(name, np.zeros(len(boxes))) for name in boxes.class_names])
    judged = np.isin(boxes.class_names, list(photos.truth))[boxes.classes]
    judged |= np.max(list(photos.truth.values()), axis=0) >= 0.5
    # A hand is labelled as one, and is a person too.
    judged &= boxes.classed & ~(photos.truth.get("hand", np.zeros(len(boxes))) >= 0.5)
    right = own[boxes.classes, np.arange(len(boxes))] >= 0.5
    return Rows.of(class_features(boxes, hypotheses(encoders, boxes)[0]), judged, right, weight=photos.weight)


def fit_rows(scorer: ZeroShot, photos: Photos) -> Iterator[Rows]:
    for name, own in photos.truth.items():
        lead = scorer.leading(photos.boxes, suitability(entry_of(name)))
        chosen = (lead.weight == 1) & (lead.probability > 1e-3) & ~np.isnan(own)
        chosen &= ~suppressed(photos.boxes, lead.probability * lead.weight)
        yield Rows.of(fit_features(photos.boxes, lead), chosen, own >= 0.5, weight=balance(photos, name))


def answer_rows(scorer: ZeroShot, coco: Photos, questions: Sequence[Asked]) -> Iterator[Rows]:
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
    for boxes, one, weight in cases:
        if (entry := entry_of(one.text)).objects and not understand(entry.task).by_name:
            lead = scorer.leading(boxes, suitability(entry))
            fits = fit_probability(boxes, lead)
            right = overlap(boxes.boxes, one.right) >= 0.5
            # A crowd of one class counts for no more than a few objects.
            crowd = np.bincount(lead.objects + 1, fits)[lead.objects + 1].max()
            yield Rows.of(
                answer_features(boxes, lead.weight, fits, lead.stand_in),
                fits > 0.05,
                right,
                fits,
                weight / max(crowd / 3, 1),
            )


def task_rows(scorer: ZeroShot, coco: Photos) -> Iterator[Rows]:
    """COCO-Tasks has the only judgements of stand-ins. It says nothing of boxes on objects that COCO lacks."""
    query = """
        select task, file_name, list([x, y, w, h]), list(preferred)
        from labels join photos using (dataset, photo_id) where dataset = 'coco-test' group by all order by all
    """
    for task, file, judged, preferred in connect(benchmark_store()).execute(query).fetchall():
        if file in coco.files:
            boxes, judged = coco.one(file), np.float32(judged)
            lead = scorer.leading(boxes, suitability(entry_of(task)))
            fits = fit_probability(boxes, lead)
            chosen = (fits > 0.05) & (lead.weight >= LEAST_WEIGHT) & (overlap(boxes.boxes, judged) >= 0.5)
            features = answer_features(boxes, lead.weight, fits, lead.stand_in)
            yield Rows.of(features, chosen, overlap(boxes.boxes, judged[preferred]) >= 0.5, weight=TASK_WEIGHT)


def fit_first_answers(scorer: ZeroShot, coco: Photos, asked: Sequence[Asked]) -> None:
    """One factor on the odds, over the requests of every kind."""
    logits, hits = [], []
    for one in asked:
        boxes = coco.one(one.file)
        score = scorer.score(boxes, entry_of(one.text)).score
        if score.max() >= LEAST_FIRST:
            logits.append(logit(score.max().clip(max=0.999)))
            hits.append(overlap(boxes.boxes, one.right)[score.argmax()] >= 0.5)
    offset = brentq(lambda offset: np.sum(expit(np.array(logits) + offset) - hits), -3, 3)
    FITTED["first answer"] = {"offset": round(offset, 3)}


def place_rows(scorer: ZeroShot, boxes: Candidates, asked: Asked) -> Rows:
    lead = scorer.leading(boxes, suits := suitability(entry_of(asked.text)))
    fits = fit_probability(boxes, lead) * lead.weight
    features = place_features(boxes, fits, str(suits.request.conditions.place))
    return Rows.of(features, fits > 0.05, overlap(boxes.boxes, asked.right) >= 0.5, fits)


if __name__ == "__main__":
    main()
