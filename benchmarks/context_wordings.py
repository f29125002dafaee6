"""Fits and measures how `context` tells a reworded task from another task, on model-written phrases."""

import tomllib
from pathlib import Path

import numpy as np
from affordex.features.language.requests import bank_entries
from affordex.models.wording import signs, trained_shares
from scipy.optimize import minimize


def main() -> None:
    phrases = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
    trained = bank_entries(list(phrases))
    same = [(text, place) for place, texts in enumerate(phrases.values()) for text in texts["same"]]
    other = [(text, -1) for texts in phrases.values() for text in texts.get("other", ())]
    entries = bank_entries([text for text, _ in same + other])
    meant = np.array([place for _, place in same + other])

    inputs = np.concatenate([signs(trained, entry) for entry in entries])
    sides = np.where(meant[:, None] == np.arange(len(trained)), 1, -1).ravel()
    fitted = minimize(lambda weights: np.logaddexp(0, -sides * (inputs @ weights)).sum(), np.zeros(inputs.shape[1]))
    print(f"SAME_TASK fitted to these phrases: {fitted.x.round(1).tolist()}")

    shares = [trained_shares([[entry] for entry in trained], entry) for entry in entries]
    right = np.array([found.get(place, 0) for found, place in zip(shares, meant, strict=True)])[: len(same)]
    wrong = np.array([max(found.values(), default=0) for found in shares[len(same) :]])
    print(f"{len(same)} rewordings: {(right == 1).sum()} recognised, {((right > 0) & (right < 1)).sum()} in part")
    print(f"{len(other)} other tasks: {(wrong == 1).sum()} mistaken, {((wrong > 0) & (wrong < 1)).sum()} in part")


if __name__ == "__main__":
    main()
