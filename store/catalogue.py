"""The catalogue names datasets, label sets, runs, models and builds. It is written last and read first."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, TypeVar

import msgspec
import polars as pl

from ..domain.errors import AffordexError, unknown
from .schemas import CATALOGUE
from .tables import Store


@dataclass(frozen=True)
class EncoderSetting:
    name: str
    id: str
    crops: bool
    boxes: int | None = None
    """It embeds only so many of a photo's best detected boxes."""

    def __str__(self) -> str:
        """What `--encoder` takes to make it again."""
        return f"{self.name}@{self.boxes}" if self.boxes else self.name


@dataclass(frozen=True)
class FeatureSettings:
    detector: str
    detector_id: str
    encoders: tuple[EncoderSetting, ...]
    max_boxes: int
    min_confidence: float
    exact: bool
    depth: bool = False


@dataclass(frozen=True)
class Dataset:
    kind: ClassVar[str] = "dataset"
    features: FeatureSettings
    label_set: str | None = None
    tasks: tuple[str, ...] = ()
    """Those of its labels, and those given with `--task`."""
    gps: bool = False
    """Its photos' positions are kept."""
    weights: dict[str, str] = field(default_factory=dict)
    """A digest for each file of the published models that have made its features, by `NAME:FILE`."""


@dataclass(frozen=True)
class Category:
    task: str
    name: str
    source_id: str | None


@dataclass(frozen=True)
class LabelSet:
    """Named by its key. It holds all of a dataset's labels after one import."""

    kind: ClassVar[str] = "label_set"
    dataset: str
    source: str
    previous: str | None
    categories: tuple[Category, ...]
    classes: dict[str, str]
    pairs: int
    labels: int
    difficult: tuple[int, ...] = ()
    """The `label_id`s of the crowds that stand for VOC's difficult objects."""
    quoted: tuple[str, ...] = ()
    """Which of `image_id` and `category_id` were digits in quotes, and are exported so."""


@dataclass(frozen=True)
class Run:
    kind: ClassVar[str] = "run"
    key: str
    dataset: str
    model: str | None
    """None for predictions that were imported."""
    model_key: str | None
    features: FeatureSettings | None
    boxes: str
    keep_top: int
    wording: dict[str, str]
    """Each task of the run, with the words that it was asked in."""
    all_tasks: bool
    """The run is meant to cover every task of the dataset, later ones too."""
    revision: int
    """Rows of `predictions` under this key show up to this revision."""
    entry_ids: dict[str, str] = field(default_factory=dict)
    label_set: str | None = None
    match_set: str | None = None
    """What the keys of its rows in `matches` begin with."""


@dataclass(frozen=True)
class Model:
    kind: ClassVar[str] = "model"
    key: str
    scorer: str
    settings: dict[str, Any]
    seed: int
    label_sets: dict[str, str]
    """By dataset."""
    features: FeatureSettings | None
    """None for a model that learned from labels alone."""
    tasks: tuple[str, ...]
    classes: tuple[str, ...]
    entry_ids: dict[str, str]
    pairs: int
    seconds: float
    enrolments: tuple[str, ...] = ()
    """The rows of `enrolments` from which an `hd` model is derived."""
    purposes: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """What the user said that each enrolled tool is for."""
    spellings: dict[str, str] = field(default_factory=dict)
    """Each enrolled tool's name as it was last typed."""


@dataclass(frozen=True)
class Build:
    kind: ClassVar[str] = "build"
    dataset: str
    photos: str | None
    labels: str | None
    features: FeatureSettings
    started_at: str
    to_build: int
    built: int = 0
    failed: int = 0
    finished_at: str | None = None
    incomplete: str | None = None
    """Why it ended with photos left to build."""


Entry = TypeVar("Entry", Dataset, LabelSet, Run, Model, Build)


@dataclass(frozen=True)
class Listed(Generic[Entry]):
    """The latest revision of each name of one kind, as it was when it was read."""

    store: Store
    of: type[Entry]
    entries: dict[str, Entry]
    revisions: dict[str, int]

    def __getitem__(self, name: str) -> Entry:
        if name not in self.entries:
            raise unknown(self.of.kind, name, self.entries)
        return self.entries[name]

    def get(self, name: str) -> Entry | None:
        return self.entries.get(name)

    def publish(self, name: str, entry: Entry | None) -> bool:
        """Makes `entry` the next revision of `name`; None forgets it. False if another writer came first."""
        if entry == self.get(name):
            return True
        revision = self.revisions.get(name, 0) + 1
        text = None if entry is None else msgspec.json.encode(entry).decode()
        row = pl.DataFrame(
            [(self.of.kind, name, revision, text, self.store.now())], schema=CATALOGUE.schema, orient="row"
        )
        if not self.store.append(CATALOGUE, row):
            return False
        self.revisions[name] = revision
        if entry is None:
            del self.entries[name]
        else:
            self.entries[name] = entry
        return True


def listed(store: Store, of: type[Entry]) -> Listed[Entry]:
    latest = _latest(store, of.kind, store.stamp(CATALOGUE))
    entries = {name: msgspec.json.decode(text, type=of) for name, _, text in latest if text is not None}
    return Listed(store, of, entries, {name: revision for name, revision, _ in latest})


def update(store: Store, of: type[Entry], name: str, change: Callable[[Entry | None], Entry | None]) -> Entry | None:
    """Publishes what `change` makes of a name's entry. If another writer came first, it changes what that one left."""
    while True:
        current = listed(store, of)
        entry = change(current.get(name))
        if current.publish(name, entry):
            return entry


def require_free(name: str, holder: Run | Model | None, same: bool, replace: bool) -> None:
    """Refuses a name that a run or model has, unless that is the `same` as the new one or is to be replaced."""
    if holder and not same and not replace:
        raise AffordexError(
            f"There is another {holder.kind} named {name!r} already, from other data or settings. "
            "Choose another name, or add --replace."
        )


@functools.lru_cache(16)
def _latest(store: Store, kind: str, stamp: object) -> list[tuple[str, int, str | None]]:
    rows = CATALOGUE.latest(store.scan(CATALOGUE).filter(kind=kind)).sort("name")
    return rows.select("name", "revision", "entry").collect().rows()
