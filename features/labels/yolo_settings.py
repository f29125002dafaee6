"""A YOLO data set's class names and splits: from a data.yaml, a Darknet .data file, or a list of names."""

from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

import msgspec
import yaml

from ...domain.errors import AffordexError
from .json_files import read_json
from .places import error_at, read_text

YAML = (".yaml", ".yml")
SPLITS = ("train", "val", "valid", "validation", "test", "minival")
NEEDS_NAMES = "YOLO's label files need their class names: give the data.yaml, classes.txt or obj.names."


@dataclass(frozen=True)
class Settings:
    names: dict[int, str]
    splits: dict[str, list[str]] = field(default_factory=dict)
    """Each split's folders or lists of photos, as written."""
    base: str = "."
    has_keypoints: bool = False


class _Category(msgspec.Struct):
    id: int
    name: str


class _Notes(msgspec.Struct):
    categories: list[_Category] = []


def is_name_list(path: Path) -> bool:
    return path.name.lower() == "classes.txt" or path.suffix.lower() in (".names", ".labels")


def read_settings(path: Path) -> Settings:
    if is_name_list(path):
        return Settings(_listed_names(path))
    if path.suffix.lower() == ".data":
        return _darknet(path)
    if path.suffix.lower() not in YAML:
        raise AffordexError(f"{path}: {NEEDS_NAMES}")
    keys = _yaml(path)
    return Settings(_names(keys, path), _splits(keys, path), _text(keys, "path", path) or ".", "kpt_shape" in keys)


def _listed_names(path: Path) -> dict[int, str]:
    """A name a line. Label Studio's classes may have other numbers, which its notes.json gives."""
    names = {index: line.strip() for index, line in enumerate(read_text(path).splitlines()) if line.strip()}
    if not names:
        raise AffordexError(f"{path} is empty.")
    if (notes := path.with_name("notes.json")).is_file():
        numbered = {each.id: each.name for each in read_json(notes, _Notes, "It lists categories.").categories}
        if list(numbered.values()) == list(names.values()):
            return dict(sorted(numbered.items()))
    return names


def _darknet(path: Path) -> Settings:
    lines = (line.partition("=") for line in read_text(path).splitlines())
    keys = {key.strip(): value.strip() for key, _, value in lines if value.strip()}
    parts = PureWindowsPath(keys.get("names", "")).parts
    places = (path.parent.joinpath(*parts[start:]) for start in range(len(parts)))
    if (names := next((place for place in places if place.is_file()), None)) is None:
        raise error_at(path, "names", f"there is no file {keys.get('names', '')!r} with the class names.")
    return Settings(_listed_names(names), _splits(keys, path))


def _yaml(path: Path) -> dict[str, Any]:
    try:
        # With no typing, classes named `no`, `on` or `007` keep their names.
        keys = yaml.load(read_text(path), yaml.BaseLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"this is not valid YAML: {getattr(error, 'problem', error)}."
        raise error_at(path, f"line {mark.line + 1}" if mark else "top level", cause) from None
    except RecursionError:
        raise error_at(path, "top level", "it is nested past the limit of about 300 levels.") from None
    if not isinstance(keys, dict):
        raise error_at(path, "top level", "a YOLO data.yaml has the keys train, val and names.")
    return {key: value for key, value in keys.items() if value not in ("", "~", "null", [])}


def _text(keys: dict[str, Any], key: str, path: Path) -> str:
    if not isinstance(value := keys.get(key, ""), str):
        raise error_at(path, key, "give one value, not a list or a map.")
    return value


def _splits(keys: dict[str, Any], path: Path) -> dict[str, list[str]]:
    splits = {}
    for key, value in keys.items():
        # CVAT names a split as its user did, and lists its photos in a file of that name.
        if key.lower() in SPLITS or value in (f"{key}.txt", f"data/{key}.txt"):
            splits[key] = value if isinstance(value, list) else [value]
            if not all(isinstance(entry, str) for entry in splits[key]):
                raise error_at(path, key, "a split is a path, or a list of paths.")
    return splits


def _names(keys: dict[str, Any], path: Path) -> dict[int, str]:
    names, count = keys.get("names"), _text(keys, "nc", path)
    if names is None and count.isdecimal() and int(count) <= 100_000:
        names = [f"class_{index}" for index in range(int(count))]
    if isinstance(names, list):
        names = {str(index): name for index, name in enumerate(names)}
    if not isinstance(names, dict) or not all(key.isdecimal() and isinstance(names[key], str) for key in names):
        raise error_at(path, "names", "give the class names as a list, or as a map from numbers to names.")
    if count.isdecimal() and int(count) != len(names):
        raise error_at(path, "nc", f"it says {count} classes, and names has {len(names)}.")
    return dict(sorted((int(key), name) for key, name in names.items()))
