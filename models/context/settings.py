"""What `--set` can change in `context`."""

from dataclasses import dataclass

LIMITS = {"members": 16, "width": 512, "steps": 20_000}


@dataclass(frozen=True)
class Settings:
    members: int = 5
    """Networks that are averaged in each stage."""
    width: int = 48
    """Hidden units of each."""
    steps: int = 1500
    """The most steps that a network learns for."""
    embeddings: bool = True
    """Use the stored embeddings."""
    detector_errors: bool = True
    """Learn which detected boxes are right, where the datasets have photos."""

    def __post_init__(self) -> None:
        for name, limit in LIMITS.items():
            if not 1 <= getattr(self, name) <= limit:
                raise ValueError(f"The setting {name} is from 1 to {limit:,}.")


PRESETS = {"quick": {"members": 2, "width": 24, "steps": 300}}
