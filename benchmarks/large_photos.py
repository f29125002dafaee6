"""Builds the same photos as 12-megapixel JPEGs and at 640 pixels, and compares the speeds.

python benchmarks/large_photos.py [PHOTOS] [ENCODER]...
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from affordex.pipelines.build import build
from PIL import ExifTags, Image
from setting import data_folder

LARGE = (4032, 3024)
GRAIN = 4


def write_photos(count: int, folder: Path) -> None:
    """Enlarged, with a sensor's grain, so that the files weigh what a phone's do. Every other one is stored turned."""
    grain = np.random.default_rng(0).normal(0, GRAIN, (*LARGE[::-1], 1)).astype(np.int16)
    sources = sorted((data_folder() / "tools" / "bench" / "images").iterdir())
    for name in ("small", "large"):
        (folder / name).mkdir()
    for number, path in enumerate(sources[:: len(sources) // count][:count]):
        small, exif = Image.open(path).convert("RGB"), Image.Exif()
        small.save(folder / "small" / path.name, quality=92)
        enlarged = np.asarray(small.resize(LARGE, Image.Resampling.BICUBIC))
        large = Image.fromarray((enlarged + grain).clip(0, 255).astype(np.uint8))
        if number % 2:
            large, exif[ExifTags.Base.Orientation] = large.transpose(Image.Transpose.ROTATE_90), 6
        large.save(folder / "large" / path.name, quality=92, exif=exif)


def main(count: int, encoders: list[str]) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, seconds = Path(name), {}
        write_photos(count, folder)
        # Models load before the clock starts, which would otherwise flatter the ratio.
        build(min((folder / "small").iterdir()), store=folder / "warm", encoders=encoders)
        print("| Photos | MB each | Embeddings | Photos/s | CPU s a photo |\n| --- | --- | --- | --- | --- |")
        for size in ("small", "large"):
            started = time.process_time()
            summary = build(folder / size, store=folder / f"{size}-store", encoders=encoders)
            clock, cores = seconds[size] = summary.seconds, time.process_time() - started
            weight = np.mean([path.stat().st_size for path in (folder / size).iterdir()]) / 1e6
            print(f"| {size} | {weight:.2f} | {summary.embeddings} | {count / clock:.2f} | {cores / count:.2f} |")
    clock, cores = np.divide(seconds["small"], seconds["large"])
    print(f"Large photos build at {clock:.0%} of the speed of small ones ({cores:.0%} by CPU time).")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 24, sys.argv[2:])
