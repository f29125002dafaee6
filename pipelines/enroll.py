"""Enrols one tool from a few photos, or removes one."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from ..domain.boxes import clip
from ..domain.errors import AffordexError, UsageError, unknown
from ..domain.ids import content_id
from ..domain.tasks import task_name
from ..features.images.folders import list_photos
from ..features.images.inputs import input_kind
from ..features.images.photos import Photo
from ..models import hd
from ..models.hd.subject import subject_boxes
from ..storage.paths import is_file, located, read_bytes
from ..store.catalogue import Dataset, FeatureSettings, Model, listed
from ..store.forgetting import among
from ..store.tables import Location, Store
from .damage import reports_damage
from .enrolment.models import check_model_name, empty_model, only_enrolled, revise, without
from .enrolment.photos import support_photo
from .enrolment.rows import Enrolments, stored_marks
from .ingest.settings import choose_settings, encoders_of
from .ingest.weights import require_same_weights
from .retrieval.photo import read_as_photo, settings_for_photos
from .retrieval.ranking import Match
from .scorers import enrolled_name

Box = Sequence[float]
"""x, y, w, h in pixels of the upright photo."""
# A drawn box may slip over the edge, but one that is mostly outside is a mistake.
LEAST_INSIDE = 0.5
SHORTEST_SIDE, LONGER_SIDE = 4, 9
"""In pixels. A smaller box shows too little to learn from, and is likely a slip of the mouse."""


@dataclass(frozen=True)
class EnrolSummary:
    model: str
    tool: str
    taken: list[Match]
    """The boxes that were enrolled. A frame's `path` is empty."""
    added: int
    """How many of them the model did not have yet."""
    examples: int
    """All that the model now has of this tool."""
    purposes: tuple[str, ...]
    tools: tuple[str, ...]
    depth: bool
    seconds: float


@reports_damage
def enroll(
    photos: Sequence[str | Path | Photo],
    tool: str,
    *,
    purposes: Sequence[str] = (),
    boxes: Sequence[Box] | None = None,
    model: str | None = None,
    store: Location = None,
    depth: bool = False,
    dataset: str | None = None,
    encoders: Sequence[str] = (),
    features: FeatureSettings | None = None,
) -> EnrolSummary:
    """Teaches a model a tool. Without `model`, it is the one that a plain `find` uses.

    `boxes` has one box for each photo, or several for a single photo. Without them, the object that the photos have in
    common is taken. A new model looks at photos with `features`, else with `encoders`, else as `dataset` does.
    Bad input raises `AffordexError`, and the model stays as it was.
    """
    started, target = time.perf_counter(), Store.at(store)
    typed, tool = " ".join(tool.split()), task_name(tool)
    purposes = [task_name(purpose) for purpose in ([purposes] if isinstance(purposes, str) else purposes)]
    datasets = listed(target, Dataset)
    depth = depth or bool(features and features.depth) or bool(dataset and datasets[dataset].features.depth)
    photos = _opened_out([photos] if isinstance(photos, str | Path | Photo) else photos, depth)
    drawn = _boxes_by_photo(boxes, len(photos))
    name = model or enrolled_name(depth)
    check_model_name(name)
    if before := only_enrolled(name, listed(target, Model).get(name)):
        features = _kept_features(name, before, depth, encoders)
    elif not features:
        features = choose_settings(encoders=encoders) if encoders else settings_for_photos(target, name, like=dataset)
        features = replace(features, depth=depth)
    paths = [None if isinstance(photo, Photo) else photo for photo in photos]

    def read(number: int) -> Photo:
        photo = photos[number]
        return photo if isinstance(photo, Photo) else read_as_photo(photo, features.depth)

    numbers = range(len(photos))
    if drawn:
        drawn = [_inside(drawn[number], read(number).size, paths[number] or "the frame") for number in numbers]
    support = [
        support_photo(read(number), paths[number], drawn[number] if drawn else None, features) for number in numbers
    ]
    if not drawn:
        names = [str(path or f"frame {number + 1}") for number, path in enumerate(paths)]
        chosen = subject_boxes([one.seen for one in support], names, tool, encoders_of(features))
        support = [one.taking(box) for one, box in zip(support, chosen, strict=True)]
    rows = Enrolments.of([one.rows(features, tool) for one in support])
    require_same_weights(target, features)
    rows.commit(target)

    def with_tool(current: Model | None) -> Model:
        current = only_enrolled(name, current) or empty_model(features, hd.Settings())
        if current.features != features:
            raise AffordexError(f"The model {name} changed its features meanwhile. Enrol again.")
        said = tuple(sorted({*current.purposes.get(tool, ()), *purposes}))
        return replace(
            current,
            enrolments=tuple(sorted({*current.enrolments, *rows.ids})),
            purposes=current.purposes | ({tool: said} if said else {}),
            spellings=current.spellings | {tool: typed},
        )

    after = revise(target, name, with_tool)
    assert after
    return EnrolSummary(
        model=name,
        tool=typed,
        taken=[match for one in support for match in one.matches(typed)],
        added=len(set(rows.ids) - set(before.enrolments if before else ())),
        examples=len(stored_marks(target, after.enrolments).filter(tool=tool)),
        purposes=after.purposes.get(tool, ()),
        tools=_as_typed(after),
        depth=features.depth,
        seconds=time.perf_counter() - started,
    )


def remove_tool(
    tool: str,
    *,
    photos: Sequence[str | Path] = (),
    purposes: Sequence[str] = (),
    model: str | None = None,
    store: Location = None,
    depth: bool = False,
) -> tuple[str, ...]:
    """Takes back a tool, or only its examples in `photos` and its `purposes`, and lists the tools left.

    The model is then as if they had never been enrolled. A tool goes with its last example, and a model with its last
    tool. A photo is a path, an `image_id`, or a file name that only one example has.
    """
    target, tool, name = Store.open(store), task_name(tool), model or enrolled_name(depth)
    unsaid = {task_name(purpose) for purpose in purposes}

    def without_tool(current: Model | None) -> Model | None:
        current = only_enrolled(name, current) or listed(target, Model)[name]
        if tool not in current.tasks:
            raise unknown("enrolled tool", tool, _as_typed(current))
        for purpose in unsaid.difference(said := current.purposes.get(tool, ())):
            raise unknown(f"purpose of {tool!r}", purpose, said)
        left = current.purposes | {tool: tuple(purpose for purpose in said if purpose not in unsaid)}
        current = replace(current, purposes={other: texts for other, texts in left.items() if texts})
        examples, gone = stored_marks(target, current.enrolments).filter(tool=tool), pl.col("tool") == tool
        if photos or purposes:
            gone &= among(pl.col("image_id"), {_image_meant(photo, examples, tool) for photo in photos})
        return without(target, current, gone)

    after = revise(target, name, without_tool)
    return _as_typed(after) if after else ()


def _image_meant(photo: str | Path, examples: pl.DataFrame, tool: str) -> str:
    path = located(photo).expanduser().resolve()
    meanings = {
        "image_id": content_id(read_bytes(path)) if is_file(path) else str(photo),
        "path": str(path),
        "file_name": str(photo),
    }
    for column, value in meanings.items():
        if (found := examples.filter(pl.col(column) == value)["image_id"].unique()).len() == 1:
            return found.item()
    raise AffordexError(f"{photo} is not one photo among the examples of {tool!r}. The view `enrolments` lists them.")


def _as_typed(model: Model) -> tuple[str, ...]:
    return tuple(model.spellings.get(tool, tool) for tool in model.tasks)


def _kept_features(name: str, model: Model, depth: bool, encoders: Sequence[str]) -> FeatureSettings:
    assert model.features
    if depth and not model.features.depth:
        raise AffordexError(f"The model {name} is for colour photos. Give depth maps a model of their own.")
    if encoders and set(choose_settings(encoders=encoders).encoders) != set(model.features.encoders):
        kept = ", ".join(encoder.name for encoder in model.features.encoders)
        raise AffordexError(f"The model {name} keeps its encoders: {kept}. Leave --encoder out, or name a new model.")
    return model.features


def _opened_out(photos: Sequence[str | Path | Photo], depth: bool) -> list[Path | Photo]:
    """Frames, and the absolute paths of files, with each folder's photos in its place."""
    opened: list[Path | Photo] = []
    for photo in photos:
        if isinstance(photo, Photo):
            opened.append(photo)
        elif (path := located(photo).expanduser().resolve()).is_dir():
            opened += sorted(located(file.path) for file in list_photos(path, input_kind(depth).suffixes))
        else:
            opened.append(path)
    return opened


def _boxes_by_photo(boxes: Sequence[Box] | None, photos: int) -> list[np.ndarray] | None:
    if not photos:
        raise UsageError("Give one or more photos of the tool.")
    if boxes is None or not len(boxes):
        return None
    try:
        array = np.array(boxes, np.float32).reshape(len(boxes), 4)
    except (TypeError, ValueError):
        raise UsageError("A box is four numbers: x, y, w, h.") from None
    if not np.isfinite(array).all() or (array[:, 2:] < 1).any():
        raise UsageError("A box is x, y, w, h in pixels, with a width and a height of 1 or more.")
    if photos > 1 and len(array) != photos:
        raise UsageError(f"Give one box for each photo, in order, or none: {photos} photos have {len(array)}.")
    return np.split(array, photos)


def _inside(boxes: np.ndarray, size: tuple[int, int], where: Path | str) -> np.ndarray:
    clipped = clip(boxes, *size)
    for box in boxes[clipped[:, 2:].prod(1) < LEAST_INSIDE * boxes[:, 2:].prod(1)]:
        place = ",".join(f"{value:g}" for value in box)
        raise AffordexError(f"The box {place} (x,y,w,h) lies outside {where}, which is {size[0]} x {size[1]} pixels.")
    for box in clipped[(clipped[:, 2:].min(1) < SHORTEST_SIDE) | (clipped[:, 2:].max(1) < LONGER_SIDE)]:
        raise AffordexError(
            f"A box of {box[2]:g} x {box[3]:g} pixels in {where} is too small to learn from. "
            f"It needs {LONGER_SIDE} x {SHORTEST_SIDE} or more."
        )
    return clipped
