"""AP, precision and recall when each photo counts some number of times. A bootstrap is many such weightings at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from .greedy import SELECTED_SETTING

METRICS = ("ap50", "ap50_selected", "precision", "recall")
RECALLS = np.linspace(0, 1, 101)
AT_HALF, AMONG_SELECTED = 0, SELECTED_SETTING
"""Bits of `hits` and `ignored`, as in views/metrics.sql."""
WEIGHTS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Events:
    """The predictions that are a hit or ignored under some bit, by index, with their bits."""

    index: np.ndarray
    hits: np.ndarray
    ignored: np.ndarray


class Ranking:
    """One run's predictions for one task, best first, reduced to its events and the wrong boxes between them."""

    def __init__(self, scores: np.ndarray, photo: np.ndarray, events: Events, positives: np.ndarray) -> None:
        """Of equal `scores`, the earlier ranks first. `photo` indexes `positives`, each photo's labels to find."""
        # Complex numbers sort by their real part first, so only the events need sorting.
        keys = -scores + 1j * np.arange(len(scores))
        order = np.argsort(keys[events.index])
        index, self._hits, self._ignored = events.index[order], events.hits[order], events.ignored[order]
        self._photo, self._scores, self.positives = photo[index], scores[index], positives
        plain = np.ones(len(scores))
        plain[index] = 0
        # Row i counts each photo's other boxes between event i - 1 and event i. The last row has those after all.
        places = (np.searchsorted(keys[index], keys), photo)
        self._between = csr_array((plain, places), shape=(len(index) + 1, len(positives)))

    def measure(self, weights: np.ndarray, bits: Sequence[int] = (AT_HALF,)) -> np.ndarray:
        """AP, and precision and recall of the whole ranking: 3 x `bits` x the columns of photos x samples `weights`.

        AP and recall are NaN where there is nothing to find, and precision where there is no prediction.
        """
        positives, between, figures = self.positives @ weights, self._between @ weights, []
        for bit in bits:
            precision, found, wrong = self._at_hits(weights, between, bit)
            reached = np.searchsorted(RECALLS, found[1:] / np.maximum(positives, 1), "right")
            ap = (precision * np.diff(reached, axis=0, prepend=0)).sum(axis=0) / len(RECALLS)
            with np.errstate(invalid="ignore"):
                figures.append(
                    [np.where(positives > 0, ap, np.nan), found[-1] / (found[-1] + wrong), found[-1] / positives]
                )
        return np.stack(figures, axis=1)

    def curve(self) -> np.ndarray:
        """At each of `RECALLS`, COCO's interpolated precision and the score that reaches it: 0 and NaN if none does.

        All are NaN where there is nothing to find.
        """
        if not self.positives.any():
            return np.full((2, len(RECALLS)), np.nan)
        once = np.ones((len(self.positives), 1))
        precision, found, _ = self._at_hits(once, self._between @ once, AT_HALF)
        first = np.searchsorted(found[1:, 0] / self.positives.sum(), RECALLS)
        return np.stack([np.append(precision, 0), np.append(self._scores[self._hits & 1 == 1], np.nan)])[:, first]

    def _at_hits(self, weights: np.ndarray, between: np.ndarray, bit: int) -> tuple[np.ndarray, ...]:
        """The interpolated precision at each hit, the hits so far from 0, and the total of wrong boxes."""
        hit, wrong = self._hits >> bit & 1 == 1, between.copy()
        fails = np.flatnonzero((self._hits | self._ignored) >> bit & 1 == 0)
        wrong[fails] += weights[self._photo[fails]]
        wrong = wrong.cumsum(axis=0)
        found = np.vstack([np.zeros(weights.shape[1]), weights[self._photo[hit]]]).cumsum(axis=0)
        precision = found[1:] / np.maximum(found[1:] + wrong[:-1][hit], 1)
        return np.maximum.accumulate(precision[::-1])[::-1], found, wrong[-1]


def weightings(group: np.ndarray, samples: int, seed: int) -> Iterator[np.ndarray]:
    """Blocks of photos x samples: first every photo once, then `samples` draws of whole groups, with replacement.

    `group` numbers each photo's group from 0.
    """
    yield np.ones((len(group), 1))
    random, block, groups = np.random.default_rng(seed), max(WEIGHTS_AT_ONCE // len(group), 1), int(group.max()) + 1
    for start in range(0, samples, block):
        draws = (random.integers(groups, size=groups) for _ in range(min(block, samples - start)))
        yield np.stack([np.bincount(draw, minlength=groups)[group] for draw in draws], axis=1).astype(np.float64)


def measure(everything: Ranking, selected: Ranking, weights: np.ndarray) -> np.ndarray:
    """`METRICS` x samples."""
    return np.concatenate([everything.measure(weights)[0], *selected.measure(weights, [AMONG_SELECTED])])
