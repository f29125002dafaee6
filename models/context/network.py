"""A few small neural networks that correct a prior log-odds, fitted and run in NumPy."""

from dataclasses import dataclass

import numpy as np

from ..numerics import sigmoid
from .settings import Settings

BATCH = 256
LEARNING_RATE = 0.005
WEIGHT_DECAY = 0.5
AVERAGING = 0.98
CHECK_EVERY = 50
CHECK_ROWS = 6000
PATIENCE = 6
FEW_ROWS = 40
CLIPPED_AT = 5


@dataclass(frozen=True)
class Network:
    """M members with one hidden layer of H units, on D inputs and a constant."""

    mean: np.ndarray
    spread: np.ndarray
    hidden: np.ndarray
    """M x (D + 1) x H."""
    output: np.ndarray
    """M x H x 1."""
    direct: np.ndarray
    """M x (D + 1) x 1."""

    def __call__(self, inputs: np.ndarray, prior: np.ndarray) -> np.ndarray:
        """N log-odds, for N x D inputs and N prior log-odds."""
        scaled = _scaled(inputs, self.mean, self.spread)
        return prior + _forward(scaled, self.hidden, self.output, self.direct)[1].mean(0)


def fit_network(
    inputs: np.ndarray,
    prior: np.ndarray,
    targets: np.ndarray,
    photos: np.ndarray,
    settings: Settings,
    rng: np.random.Generator,
) -> Network:
    """Minimises log loss. Each member stops by photos of its own that it does not learn from.

    Members start at the prior, and stay there unless those photos gain, so a small set does no harm.
    """
    members, width, steps, size = settings.members, settings.width, settings.steps, inputs.shape[1] + 1
    first = rng.normal(0, size**-0.5, (members, size, width)).astype(np.float32)
    weights = [first, np.zeros((members, width, 1), np.float32), np.zeros((members, size, 1), np.float32)]
    numbers = np.unique(photos, return_inverse=True)[1]
    parts = max(members, 5)
    if len(inputs) < FEW_ROWS or numbers.max() < parts:
        return Network(np.zeros(size - 1, np.float32), np.ones(size - 1, np.float32), *weights)
    flags = ((inputs == 0) | (inputs == 1)).all(0)
    mean, spread = inputs.mean(0), np.where(flags, 1, inputs.std(0) + 1e-3).astype(np.float32)
    scaled, prior, targets = _scaled(inputs, mean, spread), prior.astype(np.float32), targets.astype(np.float32)
    part = (rng.permutation(numbers.max() + 1) % parts)[numbers]
    learned = np.stack([rng.choice(np.flatnonzero(part != member), (steps, BATCH)) for member in range(members)], 1)
    checked = np.stack([np.resize(rng.permutation(np.flatnonzero(part == m)), CHECK_ROWS) for m in range(members)])
    check_inputs = scaled[checked]

    def losses(weights: list[np.ndarray]) -> np.ndarray:
        logits = prior[checked] + _forward(check_inputs, *weights)[1]
        return (np.logaddexp(0, logits) - targets[checked] * logits).mean(1)

    best, average = ([array.copy() for array in weights] for _ in range(2))
    first_moments, second_moments = ([np.zeros_like(array) for array in weights] for _ in range(2))
    least, gained_at = losses(best), 0
    for step, rows in enumerate(learned, 1):
        gradients = _gradients(scaled[rows], prior[rows], targets[rows], *weights)
        # AdamW, with a running average of the weights.
        for array, gradient, first_moment, second_moment, mean_array in zip(
            weights, gradients, first_moments, second_moments, average, strict=True
        ):
            first_moment += 0.1 * (gradient - first_moment)
            second_moment += 0.01 * (gradient**2 - second_moment)
            array -= LEARNING_RATE * (
                first_moment / (np.sqrt(second_moment / (1 - 0.99**step)) + 1e-4) + WEIGHT_DECAY * array
            )
            mean_array += (1 - AVERAGING) * (array - mean_array)
        if step % CHECK_EVERY == 0 or step == steps:
            loss = losses(average)
            if (gained := loss < least).any():
                least, gained_at = np.minimum(least, loss), step
                for kept, array in zip(best, average, strict=True):
                    kept[gained] = array[gained]
            elif step - gained_at >= PATIENCE * CHECK_EVERY:
                break
    return Network(mean, spread, *best)


def _scaled(inputs: np.ndarray, mean: np.ndarray, spread: np.ndarray) -> np.ndarray:
    scaled = np.clip((inputs - mean) / spread, -CLIPPED_AT, CLIPPED_AT)
    return np.column_stack([scaled, np.ones(len(inputs), np.float32)]).astype(np.float32, copy=False)


def _forward(
    inputs: np.ndarray, hidden: np.ndarray, output: np.ndarray, direct: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    units = np.maximum(inputs @ hidden, 0)
    return units, (units @ output + inputs @ direct)[..., 0]


def _gradients(
    inputs: np.ndarray,
    prior: np.ndarray,
    targets: np.ndarray,
    hidden: np.ndarray,
    output: np.ndarray,
    direct: np.ndarray,
) -> list[np.ndarray]:
    units, logits = _forward(inputs, hidden, output, direct)
    error = (sigmoid(prior + logits) - targets)[..., None] / BATCH
    return [inputs.mT @ (error * output.mT * (units > 0)), units.mT @ error, inputs.mT @ error]
