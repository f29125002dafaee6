"""Searches one photo that is in no dataset."""

from dataclasses import replace
from pathlib import Path

from ...domain.errors import AffordexError
from ...features.images.inputs import input_kind
from ...features.images.photos import BadPhoto, Photo
from ...store.catalogue import Dataset, FeatureSettings, Listed, Model, listed
from ...store.tables import Store
from ..ingest.settings import IMPORTED, choose_settings
from ..scorers import enrolled_name


def searched_dataset(datasets: Listed[Dataset]) -> str:
    """The dataset that is meant when none is named: the only one, else `default`."""
    return next(iter(datasets.entries)) if len(datasets.entries) == 1 else "default"


def settings_for_photos(
    store: Store, model: str | None, dataset: Dataset | None, depth: bool = False
) -> FeatureSettings:
    """How to look at a photo that no dataset has: as the model was trained, else as the dataset was built."""
    trained = listed(store, Model).get(model or enrolled_name(depth))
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
