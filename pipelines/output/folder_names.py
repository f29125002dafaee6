"""Takes folder names out of what is sent to other people."""

import re
from collections.abc import Iterable
from dataclasses import replace

from ...features.runtime.weights import LOCAL
from ...store.catalogue import FeatureSettings

FOLDERS = r"^.*[/\\]"
"""All of a path before its last name, as any operating system spells it."""
MODEL_FOLDERS = re.compile(r"(^|[:,])(?:[A-Za-z]:)?[/\\](?!/)(?:[^,]*[/\\])?")
"""The folders of each absolute path in a name such as `detectron2:CONFIG,WEIGHTS`."""


def base_name(path: str) -> str:
    return re.sub(FOLDERS, "", path)


def without_folders(features: FeatureSettings) -> FeatureSettings:
    """Models that are files go by their file names. Their ids, which are hashes, still say which they are."""
    return _renamed(features, {id: MODEL_FOLDERS.sub(r"\1", name) for id, name in _paths([features]).items()})


def with_folders(features: FeatureSettings, known: Iterable[FeatureSettings]) -> FeatureSettings:
    """Models that are files go by the paths that some `known` settings have for them."""
    return _renamed(features, _paths(known))


def _paths(settings: Iterable[FeatureSettings]) -> dict[str, str]:
    """The names that hold paths, by their models' ids."""
    names = []
    for each in settings:
        names += [(each.detector_id, each.detector), *((encoder.id, encoder.name) for encoder in each.encoders)]
    return {id: name for id, name in names if LOCAL in id and MODEL_FOLDERS.search(name)}


def _renamed(features: FeatureSettings, names: dict[str, str]) -> FeatureSettings:
    encoders = tuple(replace(encoder, name=names.get(encoder.id, encoder.name)) for encoder in features.encoders)
    return replace(features, detector=names.get(features.detector_id, features.detector), encoders=encoders)
