"""What `--set` and `--preset` choose. docs/taskclip.md explains each setting."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from ...domain.errors import UsageError


@dataclass(frozen=True)
class Settings:
    # The network.
    width: int = 64
    """0 keeps the encoder's own width."""
    layers: int = 1
    """0 leaves the aligner out."""
    heads: int = 4
    adapter_mix: float = 0.3
    """0 leaves the adapters out."""
    global_attention: bool = True
    score_attention: bool = True
    phrase_order: Literal["blind", "fixed"] = "blind"

    # What it reads besides crops and attributes.
    objects: int = 8
    """How many of the task's objects join its phrases."""
    class_names: bool = True
    cues: bool = True
    """Confidence and geometry."""
    prior: bool = True
    """The score of `zero-shot`."""
    recall_tasks: bool = True
    """A rewording of a trained task is asked with that task's phrases."""

    # Training.
    boxes: Literal["true", "both"] = "both"
    loss: Literal["bce", "mse"] = "bce"
    epochs: int = 8
    patience: int = 4
    """Epochs without a better validation loss before training stops. 0 never stops early."""
    validation: float = 0.1
    batch: int = 32
    learning_rate: float = 2e-3
    weight_decay: float = 0.05
    dropout: float = 0.4
    phrase_dropout: float = 0.5

    # Selection.
    thresholds: Literal["fixed", "per-task"] = "fixed"
    threshold: float = 0.15
    grouping: bool = False
    grouping_confidence: float = 0.8

    def __post_init__(self) -> None:
        for name in ("width", "layers", "objects", "patience", "weight_decay"):
            self._require(name, 0 <= getattr(self, name) < math.inf, "0 or more")
        for name in ("heads", "epochs", "batch", "learning_rate"):
            self._require(name, 0 < getattr(self, name) < math.inf, "more than 0")
        for name in ("adapter_mix", "threshold", "grouping_confidence"):
            self._require(name, 0 <= getattr(self, name) <= 1, "from 0 to 1")
        for name in ("validation", "dropout", "phrase_dropout"):
            self._require(name, 0 <= getattr(self, name) < 1, "at least 0 and less than 1")
        self.require_heads_divide(self.width)

    def require_heads_divide(self, width: int) -> None:
        self._require("heads", width % self.heads == 0, f"a divisor of the width, {width}")

    def _require(self, name: str, holds: bool, what: str) -> None:
        if not holds:
            raise UsageError(f"The setting {name} must be {what}, and is {getattr(self, name)}.")


PAPER: dict[str, Any] = {
    "width": 0,
    "layers": 8,
    "heads": 4,
    "phrase_order": "fixed",
    "objects": 0,
    "class_names": False,
    "cues": False,
    "prior": False,
    "recall_tasks": False,
    "boxes": "true",
    "loss": "mse",
    "epochs": 20,
    "patience": 0,
    "learning_rate": 1e-6,
    "weight_decay": 0.01,
    "dropout": 0.0,
    "phrase_dropout": 0.0,
    "thresholds": "per-task",
    "grouping": True,
}
PRESETS = {"paper": PAPER, "paper-small": PAPER | {"width": 32, "learning_rate": 1e-3, "epochs": 10}}
