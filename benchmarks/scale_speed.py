"""What a large store costs: a rebuild that changes nothing, 100 new photos, and memory as photos grow."""

import tempfile
from pathlib import Path

from build_speed import peak_gigabytes
from PIL import Image
from synthetic import linked_copy, real_photos, synthetic_store
from timing import AFFORDEX, process_seconds, run, seconds, within

TASKS = ("--task", "tighten a bolt", "--task", "sit down")


def unchanged() -> None:
    store, photos = synthetic_store(10_000, 100)
    rebuild = process_seconds(AFFORDEX, "build", photos, "--store", store.root)
    status = process_seconds(AFFORDEX, "status", "--store", store.root)
    within("Rebuild of 10,000 unchanged photos", rebuild, "`affordex status`", status)


def new_photos(folder: Path) -> None:
    large = linked_copy(synthetic_store(100_000, 10)[0].root, folder / "large")
    peak = peak_gigabytes(AFFORDEX, "score", *TASKS, "--store", large)
    size = sum(file.stat().st_size for file in large.rglob("*.parquet")) / 2**30
    print(f"Scoring 100,000 photos in a store of {size:.1f} GB takes {peak:.2f} GB of memory at most")
    photos = real_photos(folder / "new", 100, skip=200)

    def build_and_score(store: Path) -> None:
        run(AFFORDEX, "build", photos, "--max-boxes", 10, "--store", store)
        run(AFFORDEX, "score", *TASKS, "--store", store)

    times = [seconds(lambda store=store: build_and_score(store)) for store in (large, folder / "empty")]
    within("Build and score 100 new photos in a store of 100,000", times[0], "an empty store", times[1])


def memory(folder: Path) -> None:
    peaks = []
    originals = sorted(real_photos(folder / "originals", 40).iterdir())
    for copies in (1, 10):
        photos = folder / f"photos-{copies}"
        photos.mkdir()
        for copy in range(copies):
            for photo in originals:
                Image.open(photo).save(photos / f"{copy}-{photo.name}", quality=95 - copy)
        peaks.append(peak_gigabytes(AFFORDEX, "build", photos, "--max-boxes", 7, "--store", folder / f"store-{copies}"))
    within("Peak memory of a build of 400 photos", peaks[1], "that of 40", peaks[0], "GB")


if __name__ == "__main__":
    unchanged()
    with tempfile.TemporaryDirectory(dir=synthetic_store(100_000, 10)[1].parent) as scratch:
        new_photos(Path(scratch))
        memory(Path(scratch))
