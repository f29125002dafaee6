"""The current rows of the table `photos`."""

import polars as pl

from .schemas import PHOTOS
from .tables import Store

# The values of `stage`. An entry with one has no usable file, and a `message`.
READ, DECODE = "read", "decode"
GONE, REPLACED, MERGED = "gone", "replaced", "merged"
AWAITED = "awaited"
"""Labels named it, and the folder in `message` lacked it."""
RETIRED = (REPLACED, MERGED)
"""No view shows such an entry or its labels. It returns if its picture does."""
WITHDRAWN = {
    GONE: "the file is gone",
    REPLACED: "another picture has its path",
    MERGED: "a copy of it has its annotations",
}


def current_photos(store: Store, dataset: str) -> pl.LazyFrame:
    return PHOTOS.latest(store.scan(PHOTOS).filter(dataset=dataset))


def usable_photos(store: Store, dataset: str) -> pl.DataFrame:
    """Those with a usable file. A build that is under way may not have reached them all."""
    usable = current_photos(store, dataset).filter(pl.col("image_id").is_not_null(), pl.col("message").is_null())
    return usable.select("photo_id", "image_id", "file_name", "path", "width", "height").collect()
