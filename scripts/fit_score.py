"""Fits the coefficients of `zero-shot`, stage by stage, and writes `models/zero_shot/coefficients.json`.

python scripts/fit_score.py

It reads the tuning half of the test data: object boxes of COCO and LVIS, the tools' `enroll` photos, and the requests.
Here only the stage `answer` also sees that half of COCO-Tasks' preferences. Run `fit_selection.py` next.
"""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))

import numpy as np
import torch
from affordex.features.language.bank import bank
from affordex.features.language.bank.names import family, named
from affordex.features.language.bank.vectors import bank_vectors
from affordex.features.language.requests import LEAST_WEIGHT, understand
from affordex.models.candidates import Candidates
from affordex.models.overlaps import overlaps, suppressed
from affordex.models.zero_shot.coefficients import FITTED, logistic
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
from affordex.models.zero_shot.vocabulary import object_vectors, parents, prior_logits
from fitting import Rows, choose, fit_logistic, keep, minimise, save
from request_data import Asked, requests_in
from tuning_data import (
    ENCODERS,
    SCORER,
    TASK_WEIGHT,
    Photos,
    entry_of,
    labelled,
    overlap,
    people_asked,
    question_cases,
    task_pairs,
    wrong_firsts,
)


def main() -> None:
    # Labels are mostly of everyday objects, so their likelihood would overrate those. The answers decide.
    choose(FITTED["kinds"], "common", (0, 0.7, 1.4, 2.1), fit_stages)
    fit_stages(choose_filling=True)
    save()


def fit_stages(choose_filling: bool = False) -> float:
    """Returns the share of wrong first answers."""
    coco = labelled("coco-test", True, 1)
    others = [
        labelled("lvis", True, 3),
        *(labelled(f"{series}-enroll", None, 1.5) for series in ("darktable", "bench")),
    ]
    fit_mixing([coco, *others])
    # With classes hidden from DETR, COCO's complete labels also tell how far to trust the encoders alone.
    sets = [coco, hidden(coco, 0), hidden(coco, 1), *others]
    if choose_filling:
        choose(FITTED["filling"], "share of the photo", np.arange(0.4, 1, 0.1), lambda: fit_objects(sets, ENCODERS))
    for encoders in (ENCODERS, ENCODERS[1:2]):
        fit_objects(sets if len(encoders) > 1 else [coco, *others], encoders)
        fit_logistic(stage_of("class", encoders), [class_rows(photos, encoders) for photos in (coco, *others[1:])])
    asked = [one for one in requests_in("photos") if one.file in coco.files]
    fit_logistic("fit", [rows for photos in sets for rows in fit_rows(photos)])
    # A second box would count as a right answer in these two stages.
    FITTED["tail"]["second box"] = 0
    questions = [one for one in asked if one.kind == "question"]
    fit_logistic("answer", [*answer_rows(coco, questions), *task_rows(coco)])
    fit_logistic("place", [place_rows(coco.one(one.file), one) for one in asked if one.kind == "position"])
    fit_second_boxes(coco)
    return wrong_firsts([(boxes, one, 1) for boxes, one in people_asked(coco, others[0]) if len(one.right)])


def hidden(photos: Photos, half: int) -> Photos:
    """As if the detector knew only every other one of its classes. The rest are the ones that are judged."""
    gone = photos.boxes.known_classes[half::2]
    names = tuple("" if name in gone else name for name in photos.boxes.class_names)
    boxes = replace(photos.boxes, class_names=names, known_classes=photos.boxes.known_classes[1 - half :: 2])
    return replace(photos, boxes=boxes, truth={name: own for name, own in photos.truth.items() if name in gone})


def members(name: str) -> np.ndarray:
    return np.isin(np.arange(len(bank())), family(named(name)[0]))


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
    common = torch.tensor([FITTED["kinds"]["common"] * item.common for item in bank()])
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
    share, prior = round(float(mix[-2] / mix[0]), 3), round(float(mix[-1]), 3)
    FITTED["kinds"] |= {"parent's share of the regions": share, "prior": prior}
    prior_logits.cache_clear()
    object_vectors.cache_clear()
    logits[0] += share * towards_parent
    for combination in range(1, 2 ** len(ROLES)):
        used = [bit for bit in range(len(ROLES)) if combination >> bit & 1]
        seen = torch.stack([logits[bit].any(1) for bit in used]).all(0)
        mix = fit([logits[bit] for bit in used], torch.tensor(prior_logits()), seen)
        keep(mixing_stage(combination), [ROLES[bit] for bit in used], mix)


def fit_objects(sets: Sequence[Photos], encoders: Sequence) -> float:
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
    return fit_logistic(stage_of("object", encoders), parts)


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


def fit_rows(photos: Photos) -> Iterator[Rows]:
    for name, own in photos.truth.items():
        lead = SCORER.leading(photos.boxes, suitability(entry_of(name)))
        chosen = (lead.weight == 1) & (lead.probability > 1e-3) & ~np.isnan(own)
        chosen &= ~suppressed(photos.boxes, lead.probability * lead.weight)
        yield Rows.of(fit_features(photos.boxes, lead), chosen, own >= 0.5, weight=balance(photos, name))


def fit_second_boxes(photos: Photos) -> None:
    """How often a suppressed box fits an object where no better box does, against how often it would alone."""
    hits = expected = 0
    for name, own in photos.truth.items():
        lead, pairs = SCORER.leading(photos.boxes, suitability(entry_of(name))), overlaps(photos.boxes)
        fits = logistic("fit", fit_features(photos.boxes, lead)) * (lead.weight == 1)
        second, taken = suppressed(photos.boxes, fits), pairs.sum(pairs.better(fits) & (own[pairs.other] >= 0.5)) > 0
        hits += balance(photos, name) * (second & (fits > 0.05) & (own >= 0.5) & ~taken).sum()
        expected += balance(photos, name) * fits[second & (fits > 0.05)].sum()
    FITTED["tail"]["second box"] = round(float(hits / expected), 3)


def answer_rows(coco: Photos, questions: Sequence[Asked]) -> Iterator[Rows]:
    for boxes, one, weight in question_cases(coco, questions):
        if (entry := entry_of(one.text)).objects and not understand(entry.task).by_name:
            lead = SCORER.leading(boxes, suitability(entry))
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


def task_rows(coco: Photos) -> Iterator[Rows]:
    """COCO-Tasks has the only judgements of stand-ins. It says nothing of boxes on objects that COCO lacks."""
    for task, file, judged, preferred in task_pairs(coco):
        boxes = coco.one(file)
        lead = SCORER.leading(boxes, suitability(entry_of(task)))
        fits = fit_probability(boxes, lead)
        chosen = (fits > 0.05) & (lead.weight >= LEAST_WEIGHT) & (overlap(boxes.boxes, judged) >= 0.5)
        features = answer_features(boxes, lead.weight, fits, lead.stand_in)
        yield Rows.of(features, chosen, overlap(boxes.boxes, preferred) >= 0.5, weight=TASK_WEIGHT)


def place_rows(boxes: Candidates, asked: Asked) -> Rows:
    lead = SCORER.leading(boxes, suits := suitability(entry_of(asked.text)))
    fits = fit_probability(boxes, lead) * lead.weight
    features = place_features(boxes, fits, str(suits.request.conditions.place))
    return Rows.of(features, fits > 0.05, overlap(boxes.boxes, asked.right) >= 0.5, fits)


if __name__ == "__main__":
    main()
