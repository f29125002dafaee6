"""Generated photos with labels, and a detector and an encoder for them that cost next to nothing.

As a file in `AFFORDEX_PLUGINS`, it makes both known to the `affordex` command.
"""

import json
from pathlib import Path

import numpy as np
from affordex.features.own import register
from PIL import Image

COLOURS = {"red": (220, 30, 30), "green": (30, 200, 30), "blue": (30, 30, 220)}
SIZE = (96, 32)
CELL = SIZE[0] // len(COLOURS)


class Blocks:
    """Finds the patch of each colour."""

    name = "blocks"

    def detect(self, image: Image.Image) -> tuple[list, list, list]:
        pixels, found = np.asarray(image).astype(int), ([], [], [])
        for name, colour in COLOURS.items():
            rows, columns = np.nonzero(np.abs(pixels - colour).max(2) < 25)
            if len(rows):
                found[0].append([columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1])
                found[1].append(0.5 + len(rows) / (2 * CELL * SIZE[1]))
                found[2].append(name)
        return found


class Colours:
    """A crop is its mean colour, and a text is the colours that it names."""

    name = "colours"
    side = 8

    def embed_images(self, images: list[Image.Image]) -> list:
        return [np.asarray(image).mean((0, 1)) for image in images]

    def embed_texts(self, texts: list[str]) -> list:
        return [[0.1 + (colour in text) for colour in COLOURS] for text in texts]


MODELS = {"detector": Blocks(), "encoders": [Colours()]}
register(Blocks())
register(Colours())


def blocks(seed: int) -> dict[str, list[int]]:
    """The box of each colour in the photo of this seed."""
    random = np.random.default_rng(seed)
    return {
        str(name): [
            cell * CELL + int(random.integers(8)),
            int(random.integers(8)),
            *random.integers(10, 24, 2).tolist(),
        ]
        for cell, name in enumerate(random.permutation(list(COLOURS)))
    }


def draw(path: Path, seed: int) -> Path:
    image = Image.new("RGB", SIZE, (120 + seed % 16, 120 + seed // 16 % 16, 120 + seed // 256 % 16))
    for name, (x, y, w, h) in blocks(seed).items():
        image.paste(COLOURS[name], (x, y, x + w, y + h))
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path)
    return path


def draw_folder(folder: Path, seeds: range) -> dict[str, int]:
    return {draw(folder / f"{seed}.png", seed).name: seed for seed in seeds}


def write_labels(file: Path, seeds: dict[str, int], colours: tuple[str, ...] = ("red", "blue")) -> Path:
    """COCO labels for some file names. Red and blue are the tasks, and only the blocks of `colours` are labelled."""
    tasks = {"red": 1, "blue": 2}
    images = [{"id": name, "file_name": name, "width": SIZE[0], "height": SIZE[1]} for name in seeds]
    boxes = [
        {"id": f"{name} {colour}", "image_id": name, "category_id": tasks[colour], "bbox": blocks(seed)[colour]}
        for name, seed in seeds.items()
        for colour in colours
    ]
    categories = [{"id": id, "name": name} for name, id in tasks.items()]
    file.write_text(json.dumps({"images": images, "annotations": boxes, "categories": categories}))
    return file
