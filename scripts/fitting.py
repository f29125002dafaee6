"""Logistic regressions and grid searches for the coefficients of the scorers."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from affordex.models.zero_shot.coefficients import FILE, FITTED, Features

RIDGE = 1e-4


def minimise(parameters: list[torch.Tensor], loss: Callable[[], torch.Tensor]) -> None:
    optimiser = torch.optim.LBFGS(parameters, max_iter=200, line_search_fn="strong_wolfe")

    def step() -> torch.Tensor:
        optimiser.zero_grad()
        (value := loss()).backward()
        return value

    optimiser.step(step)


def choose(
    coefficients: dict[str, float], name: str, grid: Iterable[float], loss: Callable[[], float], tie: float = 0.002
) -> None:
    """Sets one coefficient. Of the values whose loss is within `tie` of the least, the middle one is taken."""
    losses = {}
    for coefficients[name] in grid:
        losses[coefficients[name]] = loss()
    best = [value for value, own in losses.items() if own < min(losses.values()) + tie]
    coefficients[name] = round(float(np.median(best)), 3)
    print(f"{name}: {coefficients[name]}, from", ", ".join(f"{own:.3f} at {value:g}" for value, own in losses.items()))


@dataclass(frozen=True)
class Rows:
    """Cases whose probability is the sum, over their rows, of `factor` times a logistic regression's."""

    features: dict[str, np.ndarray]
    factor: np.ndarray
    case: np.ndarray
    right: np.ndarray
    weight: float = 1

    @staticmethod
    def of(
        features: Features, chosen: np.ndarray, right: np.ndarray, factor: np.ndarray | float = 1, weight: float = 1
    ) -> "Rows":
        """Each box of which something is `chosen` is one case."""
        boxes, case = np.unique(np.nonzero(chosen)[0], return_inverse=True)
        taken = {
            name: np.broadcast_to(values, chosen.shape)[chosen]
            for name, values in {"offset": 1, **features, "": factor}.items()
        }
        return Rows(taken, taken.pop(""), case, right[boxes], weight)


def fit_logistic(stage: str, parts: Sequence[Rows], ridge: float = RIDGE) -> float:
    """Returns the loss."""
    columns = {
        name: np.concatenate([part.features[name] for part in parts]).astype(float) for name in parts[0].features
    }
    names = [name for name, column in columns.items() if name == "offset" or column.std() > 0]
    inputs = torch.tensor(np.column_stack([columns[name] for name in names]))
    starts = np.cumsum([0, *(len(part.right) for part in parts)])
    case = torch.tensor(np.concatenate([part.case + start for part, start in zip(parts, starts, strict=False)]))
    factor, right = (
        torch.tensor(np.concatenate([getattr(part, name) for part in parts])).double() for name in ("factor", "right")
    )
    weight = torch.tensor(np.repeat([part.weight for part in parts], np.diff(starts))).double()
    scale, weights = inputs.std(0).clamp(min=1), torch.zeros(len(names), dtype=torch.double, requires_grad=True)

    def loss() -> torch.Tensor:
        probability = torch.zeros_like(right).index_add(0, case, factor * (inputs @ (weights / scale)).sigmoid())
        error = torch.nn.functional.binary_cross_entropy(probability * 0.999 + 1e-5, right, weight, reduction="sum")
        return error / (weight * right).sum() + ridge * weights.square().sum()

    minimise([weights], loss)
    keep(stage, names, weights / scale)
    return loss().item()


def keep(stage: str, names: Sequence[str], weights: torch.Tensor | np.ndarray) -> None:
    FITTED[stage] = {name: round(weight, 3) for name, weight in zip(names, weights.tolist(), strict=True)}


def save() -> None:
    FILE.write_text(json.dumps(FITTED, indent=2) + "\n")
    print(FILE.read_text())
