"""Holds a model's name to one set of weights within a store, on whichever machine it is used."""

import re

from ...domain.errors import AffordexError
from ...features.runtime.weights import named_weights, repositories
from ...store.catalogue import Dataset, FeatureSettings, listed
from ...store.tables import Store


def require_same_weights(store: Store, settings: FeatureSettings) -> dict[str, str]:
    """The digests that this machine has for the settings' models. Refuses if a dataset has recorded others."""
    ids = " ".join([settings.detector_id, *(encoder.id for encoder in settings.encoders)])
    published_as = repositories()
    names = {published_as.get(word, word) for word in re.findall(r"[\w./-]+", ids)}
    here = {key: digest for key, digest in named_weights().items() if key.split(":")[0].removesuffix(".pt") in names}
    for dataset, kept in listed(store, Dataset).entries.items():
        if changed := [key.split(":")[0] for key, digest in here.items() if kept.weights.get(key, digest) != digest]:
            raise AffordexError(
                f"The dataset {dataset!r} was built with another file of weights for {changed[0]} than the one here. "
                f"Copy that one to FOLDER/{changed[0]}, and set AFFORDEX_MODELS=FOLDER and a new AFFORDEX_CACHE. "
                "Or use a new store."
            )
    return here
