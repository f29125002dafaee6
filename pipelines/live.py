"""The object for a control loop: load it once, show it frames, and ask each frame any number of queries."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from PIL import Image

from ..domain.errors import AffordexError, UsageError
from ..domain.tasks import TaskEntry, task_name
from ..features.detectors import DEFAULT_DETECTOR
from ..features.images.frames import Order, photo_from_frame
from ..features.images.photos import Photo
from ..features.language.requests import bank_entries
from ..store.catalogue import Model, listed
from ..store.tables import Location, Store
from .enroll import Box, EnrolSummary, enroll, remove_tool
from .ingest.settings import choose_settings, recipe_of
from .knowledge.entries import own_entries
from .retrieval.candidates import Chunk
from .retrieval.marks import with_marks
from .retrieval.photo import photo_chunk, settings_for_photos
from .retrieval.ranking import Answer, Match, Wanted, answer
from .scorers import load_scorer

KEPT_QUERIES = 1024


class Finder:
    """Only `enroll` and `remove` write to the store, which need not exist. A query reads no file and asks no LLM.

    Without `model`, it answers as a plain `find` does. `encoders=["regions"]` is the fastest, and
    `["regions", "siglip@4", "dinov2@8"]` tells enrolled tools apart far better.
    """

    def __init__(
        self, model: str | None = None, *, store: Location = None, encoders: Sequence[str] = (), depth: bool = False
    ) -> None:
        self._store, self._model = Store.at(store), model
        self._emptied = False
        self.settings = settings_for_photos(self._store, model, depth)
        if encoders:
            chosen = choose_settings(encoders=encoders, exact=self.settings.exact, depth=self.settings.depth)
            keeps_detector = self.settings.detector != DEFAULT_DETECTOR or chosen.detector == DEFAULT_DETECTOR
            self.settings = replace(self.settings, encoders=chosen.encoders) if keeps_detector else chosen
        self.reload()
        # Every network loads and runs once now, so that the loop's first turn is as quick as the rest.
        recipe_of(self.settings).load()
        figure = Image.effect_mandelbrot((640, 480), (-2.5, -1.5, 1.5, 1.5), 32)
        self._look(Photo("", figure.convert("RGB"))).find("cut a rope")

    def reload(self) -> None:
        """Takes up what other processes have enrolled, imported, marked or said of tasks since this one loaded."""
        # A model goes with its last tool, and comes back with the next.
        gone = self._emptied and self._model not in listed(self._store, Model).entries
        self._scorer = with_marks(
            self._store, load_scorer(self._store, None if gone else self._model, self.settings), self.settings
        )
        self._own = own_entries(self._store)

    def see(self, pixels: np.ndarray, order: Order) -> "Frame":
        """Looks at one frame. This is the slow step: ask the result as often as you like."""
        photo = photo_from_frame(pixels, order)
        if (order.lower() == "depth") != self.settings.depth:
            wanted = "depth maps" if self.settings.depth else "colour frames: make it with depth=True for depth maps"
            raise AffordexError(f"This Finder is for {wanted}.")
        return self._look(photo)

    def knows(self, text: str) -> TaskEntry:
        """The objects that a query stands for, apart from enrolled tools."""
        task = task_name(text)
        return self._own.get(task) or _from_bank(task)

    def enroll(
        self, frames: Sequence["Frame"], tool: str, *, purposes: Sequence[str] = (), boxes: Sequence[Box] | None = None
    ) -> EnrolSummary:
        """Teaches a tool from seen frames, and keeps it in the store. The next query knows it, of any frame."""
        frames = [frames] if isinstance(frames, Frame) else frames
        if not all(isinstance(frame, Frame) for frame in frames):
            raise UsageError("Enrol from frames that `see` has returned.")
        summary = enroll(
            [frame.photo for frame in frames],
            tool,
            purposes=purposes,
            boxes=boxes,
            model=self._model,
            store=self._store.root,
            features=self.settings,
        )
        self.reload()
        return summary

    def remove(self, tool: str, *, purposes: Sequence[str] = ()) -> tuple[str, ...]:
        """Takes back an enrolled tool, or only some of its purposes, and lists the tools that are left."""
        left = remove_tool(
            tool, purposes=purposes, model=self._model, store=self._store.root, depth=self.settings.depth
        )
        self._emptied = not left
        self.reload()
        return left

    def _look(self, photo: Photo) -> "Frame":
        return Frame(photo, self, photo_chunk(photo, self.settings))


@dataclass(eq=False)
class Frame:
    """A frame that a `Finder` has seen."""

    photo: Photo
    _finder: Finder = field(repr=False)
    _chunk: Chunk = field(repr=False)
    _scored_by: str = field(default="", repr=False)

    @property
    def boxes(self) -> pl.DataFrame:
        """Every box that the detector proposed: box_id, x, y, w, h, class and confidence."""
        return self._chunk.boxes.drop("photo_id", "rank")

    def find(
        self, text: str, top: int = 10, *, min_score: float | None = None, near_misses: bool = False
    ) -> list[Match]:
        """The boxes that suit a purpose or a name, best first, in the frame's pixels. Empty when nothing suits."""
        return self.answer(text, top, min_score=min_score, near_misses=near_misses).matches

    def answer(self, text: str, top: int = 10, *, min_score: float | None = None, near_misses: bool = False) -> Answer:
        """As `find`, with the `outcome`, which says why nothing suits, and the words that were `unused`."""
        scorer = self._finder._scorer
        if scorer.key != self._scored_by:
            # What the candidates keep between queries may come from the model as it was before an enrolment.
            self._chunk = replace(self._chunk, candidates=replace(self._chunk.candidates))
            self._scored_by = scorer.key
        return answer(scorer, self._finder.knows(text), [self._chunk], Wanted(top, min_score, near_misses))


@functools.lru_cache(KEPT_QUERIES)
def _from_bank(task: str) -> TaskEntry:
    return bank_entries([task])[0]
