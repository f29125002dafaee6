"""Which of a photo's objects people prefer for a task. It is learned from labels alone.

First a choice model: a person picks one object, or none, with odds that depend on its class and its place in the photo.
Then a network turns the odds of the object, its peers and its rivals into the probability that it is preferred.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..numerics import logit, sigmoid
from .layout import commonest, group_sums, numbered, one_hot, shapes
from .network import Network, fit_network
from .scene import Scene, surroundings, usual_shapes
from .settings import Settings

COMMON_NEIGHBOURS = 4
OWN_INPUTS = 32
"""So many of the commonest tasks, and as many classes, have an input of their own."""
UTILITY_PENALTY = 0.5
SLOPE_PENALTY = 60.0
CLASS_SLOPE_PENALTY = 100.0


@dataclass(frozen=True)
class Judgements:
    """The labelled objects of P photos, and what was said of them for T tasks."""

    scene: Scene
    judged: np.ndarray
    """T x P."""
    preferred: np.ndarray
    """T x N."""
    images: np.ndarray
    """P numbers, equal for the same image."""


@dataclass(frozen=True)
class Choice:
    utility: np.ndarray
    """T x C."""
    slopes: np.ndarray
    """C x D, on the scaled surroundings."""
    mean: np.ndarray
    spread: np.ndarray

    def odds(self, tasks: np.ndarray, classes: np.ndarray, around: np.ndarray) -> np.ndarray:
        placed = np.einsum("nd,nd->n", (around - self.mean) / self.spread, self.slopes[classes])
        return np.exp(np.clip(self.utility[tasks, classes] + placed, -15, 15))


@dataclass(frozen=True)
class Tallies:
    """T x C counts of boxes."""

    seen: np.ndarray
    preferred: np.ndarray
    beside_preferred: np.ndarray
    """In a photo where a box of the class was preferred."""
    own_tasks: np.ndarray
    own_classes: np.ndarray

    def rate(self) -> np.ndarray:
        return self.preferred / (self.seen + 1)


@dataclass(frozen=True)
class Preference:
    usual: np.ndarray
    common: np.ndarray
    tallies: Tallies
    choice: Choice
    network: Network

    def describe(self, scene: Scene) -> np.ndarray:
        return surroundings(scene, self.usual, self.common)

    def probabilities(self, scene: Scene, around: np.ndarray, task: int) -> np.ndarray:
        """For each object, the probability that it is preferred if it is there. 0 for classes that never were."""
        objects, probabilities = scene.objects, np.zeros(len(scene.rows))
        at = np.flatnonzero(self.tallies.preferred[task, objects.classes])
        if len(at):
            rows = _Rows(np.full(len(at), task), objects.classes[at], objects.photo[at], scene.rows[at], around[at])
            probabilities[at] = sigmoid(self.network(*_inputs(rows, objects.confidence[at], self.tallies, self.choice)))
        return probabilities


@dataclass(frozen=True)
class _Rows:
    """Objects, each with a task for which its class may be preferred."""

    tasks: np.ndarray
    classes: np.ndarray
    pairs: np.ndarray
    boxes: np.ndarray
    around: np.ndarray


def fit_preference(
    parts: Sequence[Judgements], class_count: int, settings: Settings, rng: np.random.Generator
) -> Preference:
    objects = [part.scene.objects for part in parts]
    classes = np.concatenate([part.classes for part in objects])
    usual = usual_shapes(np.concatenate([shapes(part) for part in objects]), classes, class_count)
    common = commonest(classes, COMMON_NEIGHBOURS)
    around = np.concatenate([surroundings(part.scene, usual, common) for part in parts])
    counts = np.concatenate([part.counts for part in objects])
    photo = np.repeat(np.arange(len(counts)), counts)
    judged, preferred = (np.hstack([getattr(part, name) for part in parts]) for name in ("judged", "preferred"))

    seen = np.stack([np.bincount(classes[row[photo]], minlength=class_count) for row in judged])
    liked = np.stack([np.bincount(classes[row], minlength=class_count) for row in preferred])
    tasks, at = np.nonzero(judged[:, photo] & (liked > 0)[:, classes])
    rows = _Rows(tasks, classes[at], numbered(tasks, photo[at]), np.arange(len(at)), around[at])
    targets = preferred[tasks, at]
    beside = np.zeros_like(seen)
    np.add.at(beside, (tasks, rows.classes), group_sums(numbered(rows.pairs, rows.classes), targets) > 0)
    tallies = Tallies(seen, liked, beside, commonest(tasks, OWN_INPUTS), commonest(rows.classes, OWN_INPUTS))

    choice = _fit_choice(rows, targets, tallies)
    inputs, prior = _inputs(rows, np.ones(len(at)), tallies, choice)
    images = np.concatenate([part.images for part in parts])[photo[at]]
    network = fit_network(inputs, prior, targets, images, settings, rng)
    return Preference(usual, common, tallies, choice, network)


def _inputs(rows: _Rows, there: np.ndarray, tallies: Tallies, choice: Choice) -> tuple[np.ndarray, np.ndarray]:
    """The network's inputs and prior. `there` is the probability that each object exists."""
    odds = choice.odds(rows.tasks, rows.classes, rows.around)
    expected = there * odds
    of_class = group_sums(numbered(rows.pairs, rows.classes), expected)
    peers = np.maximum(of_class - expected, 0) + odds
    # Another hypothesis of the same box is no rival.
    rivals = np.maximum(group_sums(rows.pairs, expected) - of_class - group_sums(rows.boxes, expected) + expected, 0)
    class_wins = peers / (1 + peers + rivals)
    cell = rows.tasks, rows.classes
    rate, along = tallies.rate()[cell], (tallies.preferred[cell] + 1) / (tallies.beside_preferred[cell] + 1.5)
    share = odds / peers
    prior = logit(class_wins * (share + (1 - share) * along))
    columns = [
        np.log(odds),
        np.log(peers),
        np.log1p(rivals),
        logit(class_wins),
        class_wins,
        np.log(share),
        share,
        prior,
    ]
    flags = [one_hot(rows.tasks, tallies.own_tasks), one_hot(rows.classes, tallies.own_classes)]
    inputs = np.column_stack([*columns, choice.utility[cell], logit(rate), logit(along), rows.around, *flags])
    return inputs.astype(np.float32), prior


def _fit_choice(rows: _Rows, targets: np.ndarray, tallies: Tallies) -> Choice:
    """Maximises the probability that the pick is one of the preferred objects, or none where there is none."""
    from scipy.optimize import minimize

    mean, spread = rows.around.mean(0), rows.around.std(0) + 0.1
    scaled = (rows.around - mean) / spread
    cells, cell = np.unique(rows.tasks * tallies.seen.shape[1] + rows.classes, return_inverse=True)
    start = logit(tallies.rate().ravel()[cells])
    members = one_hot(rows.classes, tallies.own_classes)
    width, any_preferred = scaled.shape[1], np.bincount(rows.pairs, targets) > 0
    penalty = np.repeat(
        [UTILITY_PENALTY, SLOPE_PENALTY, CLASS_SLOPE_PENALTY], [len(cells), width, width * members.shape[1]]
    )
    # Steps in units of each weight's own curvature make the search converge in a few dozen passes.
    evidence = [tallies.preferred.ravel()[cells], np.full(width, targets.sum()), np.repeat(targets @ members, width)]
    unit = (penalty + 0.1 * np.concatenate(evidence)) ** -0.5

    def split(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        shift, shared, own = np.split(weights.astype(np.float32), [len(cells), len(cells) + width])
        return start + shift, shared, own.reshape(-1, width)

    def loss(steps: np.ndarray) -> tuple[float, np.ndarray]:
        weights = steps * unit
        utility, shared, own = split(weights)
        odds = np.exp(np.clip(utility[cell] + scaled @ shared + ((scaled @ own.T) * members).sum(1), -30, 30))
        total, picked = 1 + np.bincount(rows.pairs, odds), np.bincount(rows.pairs, odds * targets) + ~any_preferred
        error = (odds / total[rows.pairs] - odds * targets / picked[rows.pairs]).astype(np.float32)
        gradient = [np.bincount(cell, error), error @ scaled, ((members * error[:, None]).T @ scaled).ravel()]
        value = np.log(total / picked).sum() + (penalty * weights**2).sum() / 2
        return value, (np.concatenate(gradient) + penalty * weights) * unit

    steps = minimize(loss, np.zeros(len(penalty)), jac=True, method="L-BFGS-B", options={"maxiter": 60}).x
    found, shared, own = split(steps * unit)
    utility, slopes = np.zeros(tallies.seen.shape, np.float32), np.tile(shared, (tallies.seen.shape[1], 1))
    utility.flat[cells] = found
    slopes[tallies.own_classes] += own
    return Choice(utility, slopes, mean, spread)
