"""Searches one photo that is in no dataset."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from ...domain.boxes import clip
from ...domain.errors import AffordexError, UsageError
from ...features.images.inputs import input_kind
from ...features.images.photos import BadPhoto, Photo
from ...storage.paths import located
from ...store.catalogue import Dataset, EncoderSetting, FeatureSettings, Listed, Model, listed
from ...store.tables import Store
from ..ingest.settings import IMPORTED, choose_settings, encoders_of
from ..scorers import enrolled_name
from .candidates import Chunk, fresh_chunk


@dataclass(frozen=True)
class Example:
    image_id: str
    box: np.ndarray
    vector: np.ndarray


def searched_dataset(datasets: Listed[Dataset]) -> str:
    """The dataset that is meant when none is named: the only one, else `default`."""
    return next(iter(datasets.entries)) if len(datasets.entries) == 1 else "default"


def settings_for_photos(
    store: Store, model: str | None, depth: bool = False, like: str | None = None
) -> FeatureSettings:
    """How to look at a photo that no dataset has: as the model was trained, else as the dataset `like` was built."""
    datasets, trained = listed(store, Dataset), listed(store, Model).get(model or enrolled_name(depth))
    dataset = datasets[like] if like else datasets.get(searched_dataset(datasets))
    if trained and trained.features:
        settings = trained.features
    else:
        settings = dataset.features if dataset and dataset.features.detector != IMPORTED else choose_settings()
    return replace(settings, depth=depth or settings.depth)


def read_as_photo(path: Path, depth: bool) -> Photo:
    try:
        return input_kind(depth).read(path)
    except BadPhoto as cause:
        raise AffordexError(f"{path} cannot be used as a {'depth map' if depth else 'photo'}: {cause}.") from None


def photo_chunk(photo: Photo, settings: FeatureSettings, path: str = "") -> Chunk:
    """The photo's boxes, ready for `answer`."""
    chunk = fresh_chunk(photo, settings)
    return replace(chunk, photos=chunk.photos.with_columns(path=pl.lit(path), photo_id=None))


def embed_box(
    photo: str | Path | Photo, box: Sequence[float] | None, settings: FeatureSettings, encoder: EncoderSetting
) -> Example:
    """The part of a box that lies in the photo, or all of the photo, with its vector as a build would make it."""
    if not isinstance(photo, Photo):
        photo = read_as_photo(located(photo).expanduser().resolve(), settings.depth)
    try:
        given = np.array((0, 0, *photo.size) if box is None else box, np.float32).reshape(1, 4)
    except (TypeError, ValueError):
        raise UsageError("A box is four numbers: x, y, w, h.") from None
    if not np.isfinite(given).all() or not ((inside := clip(given, *photo.size))[:, 2:] > 0).all():
        width, height = photo.size
        raise UsageError(f"The box {box} (x, y, w, h) covers none of the photo, which is {width} x {height} pixels.")
    [model] = encoders_of(replace(settings, encoders=(encoder,)))
    return Example(photo.image_id, inside[0], model.embed([photo], [inside], settings.exact).vectors[0])
