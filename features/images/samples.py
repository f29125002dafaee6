"""The few real photos that scikit-image ships."""

from importlib.resources import files
from pathlib import Path

NAMES = ("astronaut.png", "camera.png", "chelsea.png", "coffee.png", "motorcycle_left.png", "rocket.jpg")


def sample_photos() -> list[Path]:
    return [Path(str(files("skimage")), "data", name) for name in NAMES]
