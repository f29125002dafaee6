"""AP, precision and recall when each photo counts some number of times. A bootstrap is many such weightings at once."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from .greedy import SELECTED_SETTING

METRICS = ("ap50", "ap50_selected", "precision", "recall")
RECALLS = np.linspace(0, 1, 101)
AT_HALF, AMONG_SELECTED = 0, SELECTED_SETTING
"""Bits of `hits` and `ignored`, as in views/metrics.sql."""
WEIGHTS_AT_ONCE = 2_000_000


class Ranking:
    """One run's predictions for one task, best first, reduced to its hits and the wrong boxes between them."""

    def __init__(self, matches: pl.DataFrame, bit: int, photos: int) -> None:
        """`matches` is in ranking order, and its `photo` is a number below `photos`."""
        counted = matches.filter(pl.col("score").is_not_null(), pl.col("ignored") & (1 << bit) == 0)
        hit, photo = counted["hits"].to_numpy() >> bit & 1 == 1, counted["photo"].to_numpy()
        self.photos, self.hit_photos, self.hit_scores = photos, photo[hit], counted["score"].to_numpy()[hit]
        # Row i counts each photo's wrong boxes between hit i - 1 and hit i. The last row has those after all hits.
        places = (np.cumsum(hit)[~hit], photo[~hit])
        self.wrong = csr_array((np.ones(len(places[0])), places), shape=(hit.sum() + 1, photos))
        self.positive_photos = matches.filter(pl.col("outcome").is_in(["hit", "missed"]))["photo"].to_numpy()

    def measure(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """AP, and precision and recall of the whole ranking, for each column of photos x samples `weights`.

        AP and recall are NaN where there is nothing to find, and precision where there is no prediction.
        """
        precision, recall, found, wrong, positives = self._at_hits(weights)
        reached = np.searchsorted(RECALLS, recall, "right")
        ap = (precision * np.diff(reached, axis=0, prepend=0)).sum(axis=0) / len(RECALLS)
        with np.errstate(invalid="ignore"):
            return np.where(positives > 0, ap, np.nan), found / (found + wrong), found / positives

    def curve(self) -> tuple[np.ndarray, np.ndarray]:
        """At each of `RECALLS`, COCO's interpolated precision and the score that reaches it: 0 and NaN if none does."""
        precision, recall, *_ = self._at_hits(np.ones((self.photos, 1)))
        first = np.searchsorted(recall[:, 0], RECALLS)
        return np.append(precision, 0)[first], np.append(self.hit_scores, np.nan)[first]

    def _at_hits(self, weights: np.ndarray) -> tuple[np.ndarray, ...]:
        """Interpolated precision and recall at each hit, then the totals of hits, wrong boxes and positives."""
        hits, positives = weights[self.hit_photos], weights[self.positive_photos].sum(axis=0)
        found, wrong = hits.cumsum(axis=0), (self.wrong @ weights).cumsum(axis=0)
        precision = np.maximum.accumulate((found / np.maximum(found + wrong[:-1], 1))[::-1])[::-1]
        return precision, found / np.maximum(positives, 1), hits.sum(axis=0), wrong[-1], positives


def weightings(photos: int, samples: int, seed: int) -> Iterator[np.ndarray]:
    """Blocks of photos x samples: first every photo once, then `samples` draws of as many photos, with replacement."""
    yield np.ones((photos, 1))
    random, block = np.random.default_rng(seed), max(WEIGHTS_AT_ONCE // photos, 1)
    for start in range(0, samples, block):
        draws = (random.integers(photos, size=photos) for _ in range(min(block, samples - start)))
        yield np.stack([np.bincount(draw, minlength=photos) for draw in draws], axis=1).astype(np.float64)


def measure(everything: Ranking, selected: Ranking, weights: np.ndarray) -> np.ndarray:
    """`METRICS` x samples."""
    return np.stack([everything.measure(weights)[0], *selected.measure(weights)])
