"""A build on a CUDA GPU beside the plain loop on the same GPU, and crops a second from crop to embedding.

python benchmarks/gpu_speed.py [PHOTOS]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from affordex.features.encoders import encoder_named
from affordex.features.images.photos import Photo, read_photo
from affordex.features.runtime.runners import has_cuda
from affordex.features.runtime.threads import cores
from build_speed import beside_the_loop
from synthetic import real_photos
from timing import median_seconds

WARM_UP_PHOTOS = 8
CROPPED_PHOTOS, CROPS_A_PHOTO = 128, 100


def crop_rate(photos: list[Photo]) -> None:
    """From decoded photos in the host's memory to unit vectors there: upload, cutting, resizing and the model."""
    encoder, random, boxes = encoder_named("clip"), np.random.default_rng(0), []
    for photo in photos:
        sides = np.exp(random.uniform(np.log(0.03), 0, (CROPS_A_PHOTO, 2)))
        shares = np.hstack([random.random(sides.shape) * (1 - sides), sides])
        boxes.append((shares * np.tile(photo.size, 2)).astype(np.float32))

    def embed() -> np.ndarray:
        for photo in photos:
            photo.memo.clear()
        return encoder.embed(photos, boxes, exact=False).vectors

    vectors = embed()
    rate = len(vectors) / median_seconds([embed] * 5)
    exact = encoder.embed(photos[:2], boxes[:2], exact=True).vectors
    cosines = (vectors[: len(exact)] * exact).sum(1)
    print(f"From crop to embedding: {rate:,.0f} crops a second ({encoder.load(exact=False)})")
    print(f"  cosine with --exact: {cosines.mean():.4f} on average, {cosines.min():.4f} at least")


def main(count: int, folder: Path) -> None:
    print(f"{torch.cuda.get_device_name()}, {cores()} cores")
    photos = real_photos(folder / "photos", count, skip=WARM_UP_PHOTOS)
    beside_the_loop(photos, real_photos(folder / "warm-up", WARM_UP_PHOTOS), folder)
    crop_rate([read_photo(path) for path in sorted(photos.iterdir())[:CROPPED_PHOTOS]])


if __name__ == "__main__":
    if has_cuda():
        with tempfile.TemporaryDirectory() as scratch:
            main(int(sys.argv[1]) if sys.argv[1:] else 600, Path(scratch))
    else:
        print("Build on a GPU: not measured, as this machine has no usable CUDA GPU.")
