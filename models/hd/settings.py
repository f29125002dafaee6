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
    threshold: float = 0.5
    """A box is selected from this score on."""


PRESETS = {
    "paper": {"method": "paper"},
    "paper-names-only": {"method": "paper", "captions": "names"},
    "paper-vision-only": {"method": "paper", "captions": "none"},
}
