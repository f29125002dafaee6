"""Fits which boxes `zero-shot` gives as answers.

python scripts/fit_selection.py

It reads the tuning half of the test data, with its COCO-Tasks preferences. Run it after `fit_score.py`.
"""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))

import numpy as np
import polars as pl
from affordex.models.candidates import Candidates
from affordex.models.overlaps import suppressed
from affordex.models.zero_shot.coefficients import FITTED
from affordex.models.zero_shot.scorer import odds_features
from affordex.models.zero_shot.suitability import suitability
from fitting import choose, keep, save
from request_data import Asked
from scipy.optimize import minimize
from scipy.special import logit
from tuning_data import (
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

FALSE_ANSWERS = 0.025
"""The threshold is the lowest at which no more than this share of absent names gets an answer."""
LEAST_FIRST = 0.1
LIBRARY_WEIGHT = 0.5
"""What all the answers from a library count, against those of single photos."""
TWO_QUESTIONS = 0.005
"""A smaller change in the share of wrong first answers is chance."""


def main() -> None:
    coco, lvis = labelled("coco-test", True, 1), labelled("lvis", True, 1)
    asked = people_asked(coco, lvis)
    tasks = [(coco.one(file), Asked(file, task, "task", right)) for task, file, _, right in task_pairs(coco)]
    questions = question_cases(coco, [one for _, one in asked if one.kind == "question"])
    fit_odds(coco, asked, [(boxes, one) for boxes, one, _ in questions if not boxes.detected])
    false = [SCORER.score(boxes, entry_of(one.text)).score.max() for boxes, one in asked if one.kind == "absent"]
    selection, cases = FITTED["selection"], [*questions, *((*pair, TASK_WEIGHT) for pair in tasks)]
    selection["threshold"] = round(float(np.quantile(false, 1 - FALSE_ANSWERS)), 2)
    choose(selection, "least weight", np.arange(0.02, 0.15, 0.02), lambda: wrong_firsts(cases), TWO_QUESTIONS)
    choose(selection, "share of the photo's best", np.arange(0.2, 1, 0.1), lambda: -selected_f1(coco))
    save()


def fit_odds(coco: Photos, *uses: Sequence[tuple[Candidates, Asked]]) -> None:
    """A request is mostly made of a photo that holds its answer, and a search of a library looks at many that do not.

    One score serves all these uses.
    """
    FITTED["first answer"] = {"offset": 0}
    firsts = [
        [row for boxes, one in use for row in first_answers(boxes, one.text, overlap(boxes.boxes, one.right))]
        for use in uses
    ]
    library = [row for name, own in coco.truth.items() for row in first_answers(coco.boxes, name, own)]
    shares = [*((use, 1) for use in firsts), (library, LIBRARY_WEIGHT)]
    rows = pl.concat(pl.DataFrame(use).with_columns(weight=share / len(use)) for use, share in shares)
    inputs, signs = rows.drop("logit", "right", "weight"), 2 * rows["right"].to_numpy() - 1

    def loss(weights: np.ndarray) -> float:
        return rows["weight"].to_numpy() @ np.logaddexp(
            0, -signs * (rows["logit"].to_numpy() + inputs.to_numpy() @ weights)
        )

    keep("first answer", inputs.columns, minimize(loss, np.zeros(inputs.width)).x)


def first_answers(boxes: Candidates, text: str, fit: np.ndarray) -> Iterator[dict[str, float]]:
    """Of each photo. `fit` is each box's IoU with a right one."""
    if (entry := entry_of(text)).objects:
        score, suits = SCORER.score(boxes, entry).score, suitability(entry)
        features = {"offset": 1, **odds_features(boxes, SCORER.leading(boxes, suits), suits, score)}
        features |= {"logit": logit(score.clip(max=0.999)), "right": fit >= 0.5}
        for row in np.flatnonzero((score == boxes.photo_max(score)) & (score >= LEAST_FIRST)):
            yield {name: float(np.broadcast_to(values, len(boxes))[row]) for name, values in features.items()}


def selected_f1(coco: Photos) -> float:
    """The mean over COCO's names, with the objects that some box fits as all that there are."""
    scores = []
    for name, own in coco.truth.items():
        selected = SCORER.score(coco.boxes, entry_of(name)).selected
        objects = (~suppressed(coco.boxes, own) & (own >= 0.5)).sum()
        scores += [2 * (selected & (own >= 0.5)).sum() / (selected.sum() + objects)] if objects else []
    return float(np.mean(scores))


if __name__ == "__main__":
    main()
