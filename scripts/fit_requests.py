"""Fits how a request is read beyond the classifier, and writes `coefficients.json` beside the bank.

python scripts/fit_requests.py

It learns from the model-written requests beside it, which the classifier has not seen. Run it after `fit_language.py`.
"""

import json
import tomllib
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from affordex.features.language.bank import COEFFICIENTS, COEFFICIENTS_FILE, bank
from affordex.features.language.bank.names import family, named
from affordex.features.language.requests import job_signs, kind_signs, understand
from scipy.optimize import minimize

RIDGE = 0.02
TIE = 0.002
"""Of the values whose loss is this near to the least, the middle one is taken."""
GRIDS = {"mentioned": range(0, -11, -1), "verb": range(1, 11), "job": range(6)}
"""Each starts at the value that turns its rule off."""


def main() -> None:
    examples = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
    fit_weights(examples["answers"])
    fit_signs(job_signs, examples["jobs"], examples["names"])
    fit_signs(kind_signs, examples["kinds"], examples["namesakes"])
    COEFFICIENTS_FILE.write_text(json.dumps(COEFFICIENTS, indent=2) + "\n")
    print(COEFFICIENTS_FILE.read_text())


def fit_weights(answers: Mapping[str, Sequence[str]]) -> None:
    """One pass of coordinate descent on a log loss. A weight is the root of a probability.

    The right answers compete once with all objects, and once with those that the request names, as these are surely
    in the photo. `job` also raises stand-ins, which no answer lists, so its loss is the share of wrong first objects.
    """
    right = {text: members(names) for text, names in answers.items()}
    present = {text: right[text] | members(names_in(text)) for text in answers}

    def loss(name: str, value: float) -> float:
        COEFFICIENTS[name] = value
        shares, wrong = [], []
        for text in answers:
            if (weights := understand.__wrapped__(text).all_weights) is not None:
                odds = weights**2 + 1e-9
                shares += [odds[right[text]].sum() / rivals.sum() for rivals in (odds, odds[present[text]])]
                wrong.append(not right[text][odds.argmax()])
        return np.mean(wrong) if name == "job" else -np.log(np.maximum(shares, 1e-4)).mean()

    for name, grid in GRIDS.items():
        losses = np.array([loss(name, value) for value in grid])
        COEFFICIENTS[name] = float(np.median(np.compress(losses < losses.min() + TIE, grid)))
        print(f"{name}: loss {losses[0]:.3f} without, {min(losses):.3f} with")


def members(names: Sequence[str]) -> np.ndarray:
    return np.isin(np.arange(len(bank())), [place for name in names for place in family(name)])


def names_in(text: str) -> list[str]:
    words = text.split()
    return [name for phrase in (*words, *map(" ".join, pairwise(words))) for name in named(phrase)[:1]]


def fit_signs(signs_of: Callable[[str, str], dict[str, float]], yes: Sequence[str], no: Sequence[str]) -> None:
    """A logistic regression on phrases of two words."""
    signs = [signs_of(*text.split()) for text in (*yes, *no)]
    inputs = np.array([list(row.values()) for row in signs]) * np.repeat([1, -1], [len(yes), len(no)])[:, None]

    def fitted(rows: np.ndarray) -> np.ndarray:
        return minimize(lambda w: np.logaddexp(0, -rows @ w).sum() + RIDGE * w @ w, np.zeros(rows.shape[1])).x

    COEFFICIENTS.update(zip(signs[0], fitted(inputs).round(3).tolist(), strict=True))
    right = sum(row @ fitted(np.delete(inputs, place, 0)) > 0 for place, row in enumerate(inputs))
    print(f"{signs_of.__name__}: {right} of {len(inputs)} right, leave-one-out")


if __name__ == "__main__":
    main()
