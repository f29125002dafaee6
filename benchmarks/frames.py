"""Times a control loop's frames and queries, beside plain OWL-ViT in transformers.

python benchmarks/frames.py [FRAMES]
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from affordex.features import hypervectors
from affordex.features.language.bank import bank
from affordex.features.regions import WEIGHTS
from affordex.pipelines.live import Finder
from PIL import Image
from setting import QUICK_ENCODERS, data_folder
from timing import faster

SETTINGS = (QUICK_ENCODERS, ["regions"])
TASK = "drive a nail"
PHOTOS_A_TOOL = 3
QUERIES_A_FRAME = 3


def pixels_of(path: Path) -> np.ndarray:
    return np.array(Image.open(path).convert("RGB"))


def timed(step: Callable[..., Any], *arguments: Any) -> tuple[Any, tuple[float, float]]:
    """The result, with the milliseconds on the clock and on all cores."""
    clock, cores = time.perf_counter(), time.process_time()
    result = step(*arguments)
    return result, (1000 * (time.perf_counter() - clock), 1000 * (time.process_time() - cores))


def enrol_tools(finder: Finder, folder: Path) -> None:
    labels = json.loads((folder / "enroll.json").read_text())
    names = {photo["id"]: Path(photo["file_name"]).name for photo in labels["images"]}
    for tool in labels["categories"]:
        if boxes := [box for box in labels["annotations"] if box["category_id"] == tool["id"]][:PHOTOS_A_TOOL]:
            frames = [finder.see(pixels_of(folder / "images" / names[box["image_id"]]), "rgb") for box in boxes]
            finder.enroll(frames, tool["name"], boxes=[box["bbox"] for box in boxes])


def loop_times(finder: Finder, frames: Iterable[np.ndarray], unasked: Iterator[str]) -> dict[str, list]:
    def frame_and_query(pixels: np.ndarray) -> Any:
        frame = finder.see(pixels, "rgb")
        frame.find(TASK)
        return frame

    times = {"frame, with one query": [], "new query": [], "repeated query": [], "hypervectors of 100 boxes": []}
    vectors = np.random.default_rng(0).normal(size=(100, 512)).astype(np.float32)
    for pixels in frames:
        frame, spent = timed(frame_and_query, pixels)
        times["frame, with one query"].append(spent)
        times["new query"] += [timed(frame.find, next(unasked))[1] for _ in range(QUERIES_A_FRAME)]
        times["repeated query"].append(timed(frame.find, TASK)[1])
        times["hypervectors of 100 boxes"].append(timed(hypervectors.encode, vectors)[1])
    return times


def plain_times(frames: list[np.ndarray]) -> list:
    import torch
    from affordex.features.networks.hub import pretrained
    from transformers import AutoProcessor, OwlViTForObjectDetection

    processor, model = pretrained(AutoProcessor, WEIGHTS), pretrained(OwlViTForObjectDetection, WEIGHTS)

    @torch.inference_mode()
    def detect(pixels: np.ndarray) -> object:
        outputs = model(**processor(text=[["a photo of a hammer"]], images=pixels, return_tensors="pt"))
        return processor.post_process_grounded_object_detection(outputs, target_sizes=[pixels.shape[:2]])

    detect(frames[0])
    return [timed(detect, pixels)[1] for pixels in frames]


def main(count: int) -> None:
    folder = data_folder() / "tools" / "darktable"
    frames = [pixels_of(path) for path in sorted((folder / "images").iterdir())[-count:]]
    plain = np.median(plain_times(frames), axis=0)[0]
    unasked = cycle(dict.fromkeys(f"something to {use}" for item in bank() for use in item.uses))
    for encoders in SETTINGS:
        with tempfile.TemporaryDirectory() as store:
            finder = Finder(store=store, encoders=encoders)
            enrol_tools(finder, folder)
            times = loop_times(finder, frames, unasked)
        frame = np.median(times["frame, with one query"], axis=0)[0]
        faster(f"A frame with {' and '.join(encoders)}, five tools", frame / 1000, "plain OWL-ViT", plain / 1000)
        for step, spent in times.items():
            (p50, cores), (p95, _) = np.quantile(spent, (0.5, 0.95), axis=0)
            print(f"  {step}: p50 {p50:.1f} ms, p95 {p95:.1f} ms, {cores:.1f} ms on all cores")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 30)
