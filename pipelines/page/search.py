"""`find`'s answers as the page shows them: photo by photo, with the marks that their boxes have."""

import contextlib
import tempfile
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np

from ...domain.errors import AffordexError
from ...domain.ids import content_id
from ...features.images.photos import BadPhoto, read_photo
from ...features.images.previews import preview_of
from ...store.marks import Verdict, latest_marks
from ...store.tables import Store
from ..find import find
from ..knowledge.entries import USER
from ..live import Finder, Frame
from ..retrieval.ranking import Answer, Match, Outcome, Wanted
from ..similar import similar
from .gallery import LARGE, SMALL, Box, Gallery, ShownPhoto, Values, data_url, row_as, rows_as
from .marks import NamedProposal, Proposal, proposals
from .objects import found_and_not, sought_objects

KEPT_FRAMES = 4


@dataclass(frozen=True)
class Result(Proposal):
    rank: int
    score: float
    reason: str
    object: str | None
    stand_in: bool
    near_miss: bool
    verdict: Verdict | None = None


@dataclass(frozen=True)
class FoundPhoto:
    photo: ShownPhoto
    results: list[Result]


@dataclass(frozen=True)
class Found:
    task: str
    objects: tuple[str, ...]
    """What the task calls for, best first."""
    found: list[str]
    """Those of them that a listed answer shows."""
    not_found: list[str]
    """Those that none shows. Empty where an answer may be any of them."""
    corrected: bool
    """The objects are the user's own."""
    outcome: Outcome
    unused: str
    searched: int
    photos: list[FoundPhoto]
    """In the order of their best results."""


@dataclass(frozen=True)
class SearchedUpload:
    """A photo that was brought along, and that the store does not keep."""

    photo: ShownPhoto
    picture: str
    """A data URL of it, upright."""
    proposals: list[NamedProposal]
    found: Found | None


@dataclass(frozen=True)
class Alike:
    """The boxes that look most like an example. Their scores are cosines."""

    example: ShownPhoto
    picture: str | None
    """A data URL of an example that was sent along."""
    searched: int
    photos: list[FoundPhoto]


@dataclass(frozen=True)
class Scope:
    """The photos to search."""

    dataset: str | None = None
    where: Values | None = None


def search(gallery: Gallery, text: str, scope: Scope, model: str | None, wanted: Wanted) -> Found:
    answer = find(text, store=gallery.store.root, model=model, **vars(scope), **vars(wanted))
    marks = latest_marks(gallery.store, task=answer.entry.task).select("photo_id", "image_id", "box_id", "verdict")
    verdicts = {tuple(key): verdict for *key, verdict in marks.iter_rows()}
    return _found(answer, _by_photo(gallery, answer.matches, verdicts))


def like_listed(gallery: Gallery, photo_id: str, box: Box, scope: Scope, top: int) -> Alike:
    """A box that the detector proposed is known by its place, and needs no look at its photo."""
    photo, place = gallery.photo(photo_id), astuple(box)
    stored = (one.box_id for one in proposals(gallery, photo_id) if np.allclose(astuple(one)[:4], place, 0, 0.01))
    found = similar(photo_id, next(stored, place), store=gallery.store.root, top=top, **vars(scope))
    return Alike(photo, None, found.photos, _by_photo(gallery, found.matches, {}))


def like_brought(gallery: Gallery, content: bytes, name: str, box: Box, scope: Scope, top: int) -> Alike:
    with brought(content, name) as path:
        photo = read_photo(path)
    found = similar(photo, astuple(box), store=gallery.store.root, top=top, **vars(scope))
    example, picture = ShownPhoto(photo.image_id, name, *photo.size), data_url(preview_of(photo.image, SMALL))
    return Alike(example, picture, found.photos, _by_photo(gallery, found.matches, {}))


class UploadSearch:
    """Answers about photos that come as bytes. It looks at each of the latest few once. For one thread at a time."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._finders: dict[str | None, Finder] = {}
        self._frames: OrderedDict[tuple[str, str | None], tuple[Frame, str]] = OrderedDict()

    def look(self, content: bytes, name: str, text: str | None, model: str | None, wanted: Wanted) -> SearchedUpload:
        key = (content_id(content), model)
        if key not in self._frames:
            with brought(content, name) as path:
                image = read_photo(path).image
            if model not in self._finders:
                self._finders[model] = Finder(model, store=self._store.root)
            self._frames[key] = self._finders[model].see(np.asarray(image), "rgb"), data_url(preview_of(image, LARGE))
        self._frames.move_to_end(key)
        if len(self._frames) > KEPT_FRAMES:
            self._frames.popitem(last=False)
        (frame, picture), finder = self._frames[key], self._finders[model]
        photo, found = ShownPhoto(key[0], name, *frame.photo.size), None
        if text is not None:
            finder.reload()
            answer = frame.answer(text, **vars(wanted))
            results = [_result(match, rank, None) for rank, match in enumerate(answer.matches, 1)]
            found = _found(answer, [FoundPhoto(photo, results)] if results else [])
        return SearchedUpload(photo, picture, rows_as(NamedProposal, frame.boxes.rename({"class": "name"})), found)


@contextlib.contextmanager
def brought(content: bytes, name: str, suffix: str = "") -> Iterator[Path]:
    """The bytes as a file for a moment. What is wrong with it is said under the user's `name` for it."""
    with tempfile.TemporaryDirectory(prefix="affordex-") as folder:
        (path := Path(folder, f"photo{suffix}")).write_bytes(content)
        try:
            yield path
        except BadPhoto as cause:
            raise AffordexError(f"{name} cannot be used as a photo: {cause}.") from None


def _by_photo(gallery: Gallery, matches: list[Match], verdicts: dict[tuple, Verdict | None]) -> list[FoundPhoto]:
    photos, found = gallery.by_id("photo_id", [str(match.photo_id) for match in matches]), {}
    for rank, match in enumerate(matches, 1):
        if photo := photos.get(str(match.photo_id)):
            verdict = verdicts.get((photo.photo_id, photo.image_id, match.box_id))
            found.setdefault(photo, []).append(_result(match, rank, verdict))
    return [FoundPhoto(*pair) for pair in found.items()]


def _found(answer: Answer, photos: list[FoundPhoto]) -> Found:
    objects, own = sought_objects(answer.entry), answer.entry.source == USER
    return Found(
        answer.entry.task, objects, *found_and_not(answer), own, answer.outcome, answer.unused, answer.photos, photos
    )


def _result(match: Match, rank: int, verdict: Verdict | None) -> Result:
    return row_as(Result, vars(match), rank=rank, verdict=verdict)
