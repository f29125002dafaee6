"""Loads transformers' models and processors, quietly and from disk where they are cached."""

import functools
from typing import Any

import numpy as np
import transformers
from PIL import Image

from ..weights import load_weights

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def pretrained(kind: Any, name: str) -> Any:
    return load_weights(name, lambda source, offline: kind.from_pretrained(source, local_files_only=offline))


def library_pixels(name: str, image: Image.Image) -> np.ndarray:
    """The photo as H x W x 3 bytes, resized by the model's own processor."""
    inputs = _image_processor(name)(
        images=image, do_rescale=False, do_normalize=False, input_data_format="channels_first", return_tensors="np"
    )
    return inputs["pixel_values"][0].transpose(1, 2, 0).astype(np.uint8)


@functools.cache
def _image_processor(name: str) -> Any:
    return pretrained(transformers.AutoImageProcessor, name)
