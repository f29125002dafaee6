"""The few real photos that scikit-image ships."""

import importlib.util
from pathlib import Path

NAMES = ("astronaut.png", "camera.png", "chelsea.png", "coffee.png", "motorcycle_left.png", "rocket.jpg")


def sample_photos() -> list[Path]:
    spec = importlib.util.find_spec("skimage")
    assert spec and spec.origin, "scikit-image is a dependency"
    return [Path(spec.origin).parent / "data" / name for name in NAMES]
