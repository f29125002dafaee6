"""Loads transformers' models and processors, quietly and from disk where they are cached."""

import functools
import os
from typing import Any

import numpy as np
import transformers
from PIL import Image

from ...domain.errors import AffordexError
from ..runtime.weights import load_weights

# Loading older weights would otherwise ask the hub to convert them.
os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def pretrained(kind: Any, name: str) -> Any:
    """A model, processor, tokenizer or configuration. One with a part missing is an error, never made up."""

    def load(source: str, offline: bool) -> Any:
        options = {"local_files_only": offline, "trust_remote_code": False}
        if not _has_weights(kind):
            return _with_vocabulary(kind.from_pretrained(source, **options))
        model, report = kind.from_pretrained(source, output_loading_info=True, dtype="float32", **options)
        # A bare encoder's pooler is not used, and many checkpoints leave it out.
        if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
            raise AffordexError(f"The model {name} lacks {len(missing)} of its weights, such as {missing[0]}.")
        return model

    return load_weights(name, load)


def library_pixels(name: str, image: Image.Image) -> np.ndarray:
    """The photo as H x W x 3 bytes, resized by the model's own processor."""
    inputs = _image_processor(name)(
        images=image, do_rescale=False, do_normalize=False, input_data_format="channels_first", return_tensors="np"
    )
    return inputs["pixel_values"][0].transpose(1, 2, 0).astype(np.uint8)


@functools.cache
def _image_processor(name: str) -> Any:
    return pretrained(transformers.AutoImageProcessor, name)


def _has_weights(kind: type) -> bool:
    return hasattr(kind, "from_config") or issubclass(kind, transformers.PreTrainedModel)


def _with_vocabulary(loaded: Any) -> Any:
    # Given a model's configuration alone, transformers makes a tokenizer that knows no word.
    tokenizer = getattr(loaded, "tokenizer", loaded)
    if (
        isinstance(tokenizer, transformers.PreTrainedTokenizerBase)
        and len(tokenizer) <= len(tokenizer.all_special_ids) + 1
    ):
        raise OSError("its tokenizer's files are missing")
    return loaded
