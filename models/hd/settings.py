"""The settings of the `hd` scorer."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Settings:
    method: Literal["default", "paper"] = "default"
    captions: Literal["purposes", "names", "none"] = "purposes"
    """What the paper's method binds a box with: its tool's name and purposes, the name alone, or nothing."""
    temperature: float = 0.01
    """Of the paper's softmax."""
    threshold: float = 0.4
    """A box is taken for a tool from this probability on."""
    shortlist: int = 50
    """How many boxes of a photo, the nearest to any tool by Hamming distance, are re-ranked."""
    exemplars: int = 1536
    """The most that a model keeps. The other examples still shape their coefficients."""
    falloff: float = 6.0
    """How fast an exemplar's say falls as a box is less like it."""
    ridge: float = 0.3

    def __post_init__(self) -> None:
        for name in ("temperature", "shortlist", "exemplars", "falloff", "ridge"):
            if getattr(self, name) <= 0:
                raise ValueError(f"The setting {name} is above 0.")
        if not 0 <= self.threshold <= 1:
            raise ValueError("The setting threshold is from 0 to 1.")


PRESETS = {
    "paper": {"method": "paper"},
    "paper-names-only": {"method": "paper", "captions": "names"},
    "paper-vision-only": {"method": "paper", "captions": "none"},
}
