"""Fits how a request is read beyond the classifier, and writes `coefficients.json` beside the bank.

python scripts/fit_requests.py

It learns from the model-written requests beside it, which the classifier has not seen. Run it after `fit_language.py`.
"""

import json
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from affordex.features.language.bank import COEFFICIENTS, COEFFICIENTS_FILE, bank
from affordex.features.language.bank.names import family, named, spellings
from affordex.features.language.requests import LEAST_WEIGHT, job_signs, kind_signs, nearest_spelling, understand
from fitting import choose
from scipy.optimize import minimize

RIDGE = 0.02


def main() -> None:
    examples = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
    fit_weights(examples["answers"])
    fit_likeness()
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

    def weighed() -> Iterator[tuple[str, np.ndarray]]:
        for text in answers:
            if (weights := understand.__wrapped__(text).all_weights) is not None:
                yield text, weights**2 + 1e-9

    def log_loss() -> float:
        shares = [odds[right[t]].sum() / rivals.sum() for t, odds in weighed() for rivals in (odds, odds[present[t]])]
        return -np.log(np.maximum(shares, 1e-4)).mean()

    def wrong_firsts() -> float:
        return np.mean([not right[text][odds.argmax()] for text, odds in weighed()])

    def wrong_about_people() -> float:
        people = family("person")
        return np.mean([(odds[people].max() > LEAST_WEIGHT**2) != right[t][people].any() for t, odds in weighed()])

    # Each grid starts at the value that turns its rule off.
    choose(COEFFICIENTS, "mentioned", range(0, -11, -1), log_loss)
    choose(COEFFICIENTS, "verb", range(1, 11), log_loss)
    choose(COEFFICIENTS, "job", range(6), wrong_firsts)
    choose(COEFFICIENTS, "least person", np.arange(0, 1, 0.1), wrong_about_people)


def fit_likeness() -> None:
    """A slip of the fingers should lead back to its name, and a name that the bank lacked should lead to no other."""
    random, cases, by_letters = np.random.default_rng(0), [], defaultdict(list)
    for name in spellings():
        by_letters[frozenset(name)].append(name)
    for name in filter(str.isalpha, spellings()):
        at = random.integers(len(name) - 1)
        start, (first, second), end = name[:at], name[at : at + 2], name[at + 2 :]
        slip = start + random.choice([second, first + first + second, second + first]) + end
        if slip not in spellings():
            cases.append((slip, by_letters[frozenset(slip)], name))
        cases.append((name, [other for other in by_letters[frozenset(name)] if other != name], name))

    def loss() -> float:
        """A wrong object counts twice as much as none."""
        found = [(nearest_spelling(text, known), text != name, name) for text, known, name in cases]
        return np.mean(
            [2 * (spellings()[close] != spellings()[name]) if close else slip for close, slip, name in found]
        )

    choose(COEFFICIENTS, "least likeness", np.arange(0.5, 1, 0.05), loss)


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
