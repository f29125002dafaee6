"""The current rows of the table `photos`."""

import polars as pl

from .schemas import PHOTOS
from .tables import Store


def current_photos(store: Store, dataset: str) -> pl.LazyFrame:
    return PHOTOS.latest(store.scan(PHOTOS).filter(dataset=dataset))


def usable_photos(store: Store, dataset: str) -> pl.DataFrame:
    """Those with a usable file. A build that is under way may not have reached them all."""
    usable = current_photos(store, dataset).filter(pl.col("image_id").is_not_null(), pl.col("message").is_null())
    return usable.select("photo_id", "image_id", "file_name", "path", "width", "height").collect()
