"""Fits the probability that a box has a colour, and writes it to `models/zero_shot/coefficients.json`.

python scripts/fit_colours.py

Its labels are counts of pixels, in the objects of the test data's tuning half. Run it after `fit_score.py`.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))

import numpy as np
from affordex.features.images.photos import read_photo
from affordex.features.language.grammar import COLOURS
from affordex.models.overlaps import suppressed
from affordex.models.zero_shot.conditions import GREYS, colour_features
from fitting import Rows, fit_logistic, save
from PIL import Image
from setting import data_folder
from tuning_data import ENCODERS, Photos, entry_of, labelled

SETS = (("coco-test", True, "coco-tasks"), ("darktable-enroll", None, "tools/darktable"))
HUES = {15: "red", 40: "orange", 70: "yellow", 170: "green", 255: "blue", 290: "purple", 335: "pink", 361: "red"}
"""Each reaches up to that many degrees."""
HAS, LACKS = (0.12, 0.45), (0.02, 0.15)
"""The shares of its pixels above which a thing has a hue or a grey, and below which it lacks one."""
LEAST_SIDE, MOST_OBJECTS = 24, 40
ABSENT_WEIGHT = 0.4
"""A request's colour is likelier to be there than one of the eleven that is drawn by chance."""


def main() -> None:
    sets = [(labelled(name, tuning, 1), data_folder() / folder / "images") for name, tuning, folder in SETS]
    fit_logistic("colour", [rows for photos, folder in sets for rows in colour_rows(photos, folder)])
    save()


def colour_rows(photos: Photos, folder: Path) -> Iterator[Rows]:
    for name, overlap in photos.truth.items():
        fits = (overlap >= 0.7) & (photos.boxes.boxes[:, 2:].min(1) >= LEAST_SIDE)
        rows = np.flatnonzero(fits & ~suppressed(photos.boxes, overlap))[:MOST_OBJECTS]
        if name in ("person", "hand") or not len(rows):
            continue
        boxes = photos.boxes.where(rows)
        images = (read_photo(folder / photos.files[photo]).image for photo in boxes.photo)
        shares = np.array([colour_shares(*one) for one in zip(images, boxes.boxes.tolist(), strict=True)])
        hue = np.where(np.isin(COLOURS, GREYS), 0, shares).max(1)
        for colour, share in zip(COLOURS, shares.T, strict=True):
            grey, features = colour in GREYS, colour_features(ENCODERS, boxes, entry_of(name), colour)
            has = (share > HAS[grey]) & (hue < HAS[False] if grey else share == hue)
            yield Rows.of(features, has, has)
            yield Rows.of(features, share < LACKS[grey], has, weight=ABSENT_WEIGHT)


def colour_shares(image: Image.Image, box: list[float]) -> np.ndarray:
    """Of the pixels in the middle of a box, for each of `COLOURS`."""
    x, y, w, h = box
    middle = image.resize((32, 32), box=(x + 0.15 * w, y + 0.15 * h, x + 0.85 * w, y + 0.85 * h))
    hue, saturation, value = np.asarray(middle.convert("HSV")).reshape(-1, 3).T / 255
    hues = np.array([*HUES.values()])[np.searchsorted([*HUES], 360 * hue, "right")]
    hues[(hues == "orange") & ((value < 0.7) | (saturation < 0.6))] = "brown"
    greys = np.array(["black", "grey", "white"])[np.digitize(value, (0.25, 0.7))]
    return (np.where((saturation > 0.35) & (value > 0.2), hues, greys)[:, None] == COLOURS).mean(0)


if __name__ == "__main__":
    main()
