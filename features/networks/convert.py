"""Converts one network to OpenVINO's format. `runtime` runs this as a process of its own."""

import json
import sys
from pathlib import Path

import numpy as np
import openvino
import torch
from PIL import Image

from ...domain.errors import AffordexError
from ..images.photos import read_photo
from ..images.samples import sample_photos
from ..runtime.network import Network
from .int8 import quantise, quantise_backbone


def convert(network: Network, folder: Path, int8: str) -> None:
    """`int8` is `vnni` or `avx2`, or empty for float32."""
    graph = network.graph()
    with torch.no_grad():
        model = openvino.convert_model(graph.module.eval(), example_input=graph.example, input=[list(graph.shape)])
    if int8 and network.int8_backbone:
        photos = [read_photo(path).resized(640, 480, Image.Resampling.BILINEAR)[None] for path in sample_photos()]
        quantise_backbone(model, photos, vnni=int8 == "vnni")
    elif int8:
        crops = calibration_crops(graph.example.shape[1])
        samples = np.split(crops, len(crops) // network.int8_batch)
        model.reshape(list(samples[0].shape))
        quantise(model, samples, vnni=int8 == "vnni")
    openvino.save_model(model, folder / "model.xml", compress_to_fp16=False)
    (folder / "notes.json").write_text(json.dumps(graph.notes))
    if graph.tokenizer:
        graph.tokenizer.save(str(folder / "tokenizer.json"))


def calibration_crops(side: int) -> np.ndarray:
    """Eight squares of each sample photo, from the whole of it down to a small part."""
    places, crops = np.random.default_rng(0), []
    for path in sample_photos():
        image = read_photo(path).image
        for share in (1, 0.7, 0.5, 0.35, 0.25, 0.15, 0.1, 0.06):
            size = int(min(image.size) * share)
            x, y = (int(places.integers(room - size + 1)) for room in image.size)
            crops.append(image.crop((x, y, x + size, y + size)).resize((side, side)))
    return np.stack(crops)


if __name__ == "__main__":
    try:
        convert(Network(**json.loads(sys.argv[1])), Path(sys.argv[2]), sys.argv[3])
    except AffordexError as error:
        sys.exit(f"\n{error}")
