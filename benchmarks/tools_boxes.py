"""What tiles find in large photos, and what `enroll` takes without boxes: `python benchmarks/tools_boxes.py`."""

from collections import Counter

import numpy as np
from affordex.domain.boxes import iou
from affordex.domain.errors import AffordexError
from affordex.features.detectors.owlvit import OwlVit, TiledOwlVit
from affordex.features.images.photos import photo_from_array
from affordex.features.labels import read_labels
from affordex.models.hd.subject import subject_boxes
from affordex.pipelines.ingest.settings import encoders_of
from PIL import Image
from setting import data_folder
from tools import built, examples, overlaps

DRAWS = 5


def tiling() -> None:
    """A large photo is made of 16 photos of the bench, side by side."""
    folder = data_folder() / "tools/bench"
    labels = read_labels(folder / "enroll.json", None)
    sheet, truth = Image.new("RGB", (4 * 640, 4 * 480)), []
    for place, name in enumerate(labels.photos["file_name"].sort()[2::4][:16]):
        corner = (place % 4 * 640, place // 4 * 480)
        sheet.paste(Image.open(folder / "images" / name.rpartition("/")[2]), corner)
        truth.append(
            labels.boxes.filter(file_name=name).select("x", "y", "w", "h").to_numpy() + np.array([*corner, 0, 0])
        )
    photo, boxes = photo_from_array(np.asarray(sheet)), np.vstack(truth)
    for detector in (OwlVit(), TiledOwlVit()):
        best = iou(boxes[:, None], detector.detect([photo], False)[0].boxes[None]).max(1)
        print(f"{detector.name}: covers {(best >= 0.5).mean():.0%} of {len(boxes)} tools in 2560 x 1920 pixels")


def without_boxes(name: str) -> None:
    seen, encoders, random = examples(name).detected, encoders_of(built(name).features), np.random.default_rng(0)
    tools = [tool for tool in built(name).tasks if tool != "hand"]
    counts = np.array([[photo.shape[1] for photo in overlaps(name, tool)] for tool in tools])
    outcomes = {case: Counter() for case in ("alone", "among other tools")}
    for tool, own in zip(tools, counts, strict=True):
        pools = (np.flatnonzero((own == 1) & (counts.sum(0) == 1)), np.flatnonzero((own > 0) & (counts.sum(0) > own)))
        for case, pool in zip(outcomes, pools, strict=True):
            for _ in range(DRAWS if len(pool) >= 3 else 0):
                photos = random.choice(pool, 3, replace=False)
                try:
                    taken = subject_boxes([seen.take(photos[[n]]) for n in range(3)], ["photo"] * 3, "zq-1", encoders)
                except AffordexError:
                    outcomes[case]["refused"] += 1
                    continue
                hits = [overlaps(name, tool)[photo][box].max() >= 0.5 for photo, box in zip(photos, taken, strict=True)]
                outcomes[case]["right" if all(hits) else "wrong"] += 1
    for case, counted in outcomes.items():
        print(f"{name}, three photos of a tool {case}: {dict(counted)}")


if __name__ == "__main__":
    for dataset in ("darktable-enroll", "bench-enroll"):
        without_boxes(dataset)
    tiling()
