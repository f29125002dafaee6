"""Fits how a reworded task is told from another task, and writes it to `models/zero_shot/coefficients.json`.

python scripts/fit_wordings.py

It learns from the model-written phrases beside it, and counts its errors on them. Run it after `fit_language.py`.
"""

import tomllib
from pathlib import Path

import numpy as np
from affordex.features.language.requests import bank_entries
from affordex.models.wording import signs, trained_shares
from fitting import Rows, fit_logistic, save


def main() -> None:
    phrases = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
    trained = bank_entries(list(phrases))
    same = [(text, place) for place, texts in enumerate(phrases.values()) for text in texts["same"]]
    other = [(text, -1) for texts in phrases.values() for text in texts.get("other", ())]
    entries = bank_entries([text for text, _ in same + other])
    meant = np.array([place for _, place in same + other])

    every = np.ones(len(trained), bool)
    rows = [
        Rows.of(signs(trained, entry), every, np.arange(len(trained)) == place)
        for entry, place in zip(entries, meant, strict=True)
    ]
    fit_logistic("same task", rows)
    save()

    shares = [trained_shares([[entry] for entry in trained], entry) for entry in entries]
    right = np.array([found.get(place, 0) for found, place in zip(shares, meant, strict=True)])[: len(same)]
    wrong = np.array([max(found.values(), default=0) for found in shares[len(same) :]])
    print(f"{len(same)} rewordings: {(right == 1).sum()} recognised, {((right > 0) & (right < 1)).sum()} in part")
    print(f"{len(other)} other tasks: {(wrong == 1).sum()} mistaken, {((wrong > 0) & (wrong < 1)).sum()} in part")


if __name__ == "__main__":
    main()
