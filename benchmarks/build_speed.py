"""A build beside the plain loop over transformers and open_clip, on the same photos, and its peak memory.

python benchmarks/build_speed.py [PHOTOS]
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from affordex.pipelines.build import build
from affordex.queries import connect
from setting import data_folder
from synthetic import real_photos
from timing import AFFORDEX, faster, run

MAX_BOXES = 20


def peak_gigabytes(*command: object) -> float:
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return usage.ru_maxrss / 2**20


def beside_the_loop(photos: Path, warm_up: Path, folder: Path) -> None:
    count = len(list(photos.iterdir()))
    loop = [sys.executable, data_folder().parent / "tools/reference_loop.py", photos, folder / "loop.parquet"]
    for detector, peer, least in (("the defaults", "owlvit", 0), ("detr", "detr", 0.05), ("owlvit", "owlvit", 0)):
        theirs = json.loads(run(*loop, "--detector", peer, "--min-confidence", least).splitlines()[-1])
        # Neither side counts the loading of its models.
        options = {"detector": peer, "max_boxes": MAX_BOXES, "min_confidence": least} if detector == peer else {}
        build(warm_up, store=folder / f"{detector}-warm-up", **options)
        ours = build(photos, store=folder / detector, **options)
        [(crops, variant)] = (
            connect(folder / detector)
            .sql("select count(*), any_value(variant) from embeddings where encoder like 'ViT%'")
            .fetchall()
        )
        faster(f"Build with {detector}, a photo", ours.seconds / count, "the plain loop", theirs["seconds"] / count)
        size = sum(file.stat().st_size for file in (folder / detector).rglob("*.parquet")) / count
        print(f"  {crops} crops ({variant}) against {theirs['embeddings']}; {size / 1000:.0f} kB stored a photo")


def main(count: int, folder: Path) -> None:
    photos = real_photos(folder / "photos", count, skip=100)
    beside_the_loop(photos, real_photos(folder / "warm-up", 2), folder)
    peak = peak_gigabytes(AFFORDEX, "build", photos, "--store", folder / "default")
    print(f"Build with the defaults: {peak:.2f} GB of memory at most")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(int(sys.argv[1]) if sys.argv[1:] else 24, Path(scratch))
