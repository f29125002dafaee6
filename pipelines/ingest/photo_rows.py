"""A dataset's entries, and how names in labels are found among paths."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from pathlib import Path

import msgspec
import polars as pl

from ...domain.errors import AffordexError
from ...domain.ids import fingerprint
from ...domain.places import with_slashes
from ...features.images.folders import PhotoFile
from ...storage.paths import is_file
from ...store.forgetting import among, finish_forgetting
from ...store.photos import DECODE, MERGED, READ, RETIRED, WITHDRAWN, current_photos
from ...store.schemas import PHOTOS
from ...store.tables import Store
from .contents import Content
from .file_names import only_one, respelled


class PhotoRow(msgspec.Struct, frozen=True, gc=False):
    """A row of the table `photos`."""

    dataset: str
    photo_id: str
    revision: int
    file_name: str
    source_id: str | None = None
    path: str | None = None
    image_id: str | None = None
    size: int | None = None
    mtime_ns: int | None = None
    width: int | None = None
    height: int | None = None
    labelled: bool = False
    stage: str | None = None
    message: str | None = None
    added_at: datetime | None = None
    updated_at: datetime | None = None

    @property
    def usable(self) -> bool:
        return bool(self.image_id) and not self.stage

    @property
    def failed(self) -> bool:
        return self.stage in (READ, DECODE)

    @property
    def present(self) -> bool:
        """It had a file, good or bad, when its folder was last built."""
        return bool(self.path) and self.stage not in WITHDRAWN

    @property
    def retired(self) -> bool:
        return self.stage in RETIRED


class Suffixes:
    """Finds paths by how they end, in whole folder and file names."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_name = defaultdict(list)
        for path in paths:
            self._by_name[path.rpartition("/")[2]].append(path)

    def ending_in(self, name: str) -> list[str]:
        return [path for path in self._by_name.get(name.rpartition("/")[2], ()) if _ends_in(path, name)]

    def ends_of(self, path: str) -> list[str]:
        return [name for name in self._by_name.get(path.rpartition("/")[2], ()) if _ends_in(path, name)]


class PhotoRows:
    """A dataset's entries, and the changes to them that are not yet committed."""

    def __init__(self, store: Store, dataset: str) -> None:
        self.store, self.dataset = store, dataset
        finish_forgetting(store)
        self.by_id = _entries(current_photos(store, dataset))
        self._changed: dict[str, set[str]] = {}
        """The fields, by `photo_id`."""

    def listed(self) -> list[PhotoRow]:
        """The entries that are not retired. No two have one path."""
        return [entry for entry in self.by_id.values() if entry.stage not in RETIRED]

    def named(self, names: Sequence[str], may_mean: Callable[[str, PhotoRow], bool]) -> dict[str, str]:
        """The `photo_id` for those names in labels that an entry has, or that its path ends in."""
        by_name, by_path, ids = defaultdict(list), {}, {}
        for entry in self.listed() if names else ():
            by_name[entry.file_name].append(entry)
            by_path[with_slashes(entry.path or entry.photo_id)] = entry
        paths = Suffixes(by_path)
        for name in names:
            fitting = [entry for entry in by_name[name] if may_mean(name, entry)]
            fitting = fitting or [by_path[path] for path in paths.ending_in(name) if may_mean(name, by_path[path])]
            if only_one(name, [entry.path or entry.message or entry.photo_id for entry in fitting]):
                ids[name] = fitting[0].photo_id
        return ids

    def respelled(self, names: Iterable[str]) -> dict[str, str]:
        """The `photo_id` for those names in labels that no entry has, and that mean a file which is built."""
        names, known = list(names), {entry.file_name for entry in self.listed()}
        named = set(names)
        ids = {each.path: each.photo_id for each in self.listed() if each.path and each.file_name not in named}
        photos = [(self.by_id[photo_id].file_name, path) for path, photo_id in ids.items()]
        return {name: ids[path] for name, path in respelled((n for n in names if n not in known), photos).items()}

    def failed_paths(self) -> list[str]:
        """The files that failed and are still there."""
        failed = (entry.path for entry in self.by_id.values() if entry.failed and entry.path)
        return [path for path in failed if is_file(path)]

    def add(self, place: str, file_name: str) -> str:
        # A photo that moved away keeps the id of its first place, so a new one there needs the next.
        ids = (fingerprint(self.dataset, place, count) for count in itertools.count())
        photo_id = next(photo_id for photo_id in ids if photo_id not in self.by_id)
        self.by_id[photo_id] = PhotoRow(self.dataset, photo_id, 0, file_name)
        self._changed[photo_id] = set()
        return photo_id

    def place(self, photo_id: str, file: PhotoFile, content: Content) -> None:
        """Gives an entry its file. The name that labels gave it stays for as long as it fits."""
        entry = self.by_id[photo_id]
        was, name = entry.path or file.path, entry.file_name
        fits = Path(was).name == Path(file.path).name and shared_ending(name, file.path) >= shared_ending(name, was)
        self.change(
            photo_id,
            file_name=name if entry.labelled and fits else file.file_name,
            path=file.path,
            size=file.size,
            mtime_ns=file.mtime_ns,
            image_id=content.image_id,
            width=content.width or entry.width,
            height=content.height or entry.height,
            stage=content.message and READ,
            message=content.message,
        )

    def withdraw(self, photo_id: str, stage: str) -> None:
        """Marks an entry as gone, replaced or merged. All that is attached to it is kept."""
        self.change(photo_id, stage=stage, message=WITHDRAWN[stage])

    def take_over(self, photo_id: str, twin: PhotoRow) -> None:
        """Gives an entry the file of its twin, which is merged away."""
        file = PhotoFile(str(twin.path), twin.file_name, twin.size or 0, twin.mtime_ns or 0)
        self.place(photo_id, file, Content(twin.image_id))
        self.withdraw(twin.photo_id, MERGED)

    def change(self, photo_id: str, **fields: object) -> None:
        entry = self.by_id[photo_id]
        if differing := [name for name, value in fields.items() if getattr(entry, name) != value]:
            self.by_id[photo_id] = msgspec.structs.replace(entry, **fields)
            self._changed.setdefault(photo_id, set()).update(differing)

    def commit(self) -> None:
        """Where another build changed an entry first, makes this one's changes again on top of that one's."""
        while self._changed:
            changes, self._changed = self._changed, {}
            changed = [msgspec.structs.astuple(self.by_id[photo_id]) for photo_id in sorted(changes)]
            rows = pl.DataFrame(dict(zip(PHOTOS.schema, zip(*changed, strict=True), strict=True)), schema=PHOTOS.schema)
            added = self._current(changes).select("photo_id", "added_at").collect()
            rows = rows.drop("added_at").join(added, "photo_id", "left")
            time = self.store.now()
            rows = rows.with_columns(pl.col("revision") + 1, pl.col("added_at").fill_null(time), updated_at=time)
            raced = self.store.append(PHOTOS, rows) < len(rows)
            for photo_id, entry in _entries(self._current(changes) if raced else rows.lazy()).items():
                wanted, self.by_id[photo_id] = self.by_id[photo_id], entry
                self.change(photo_id, **{name: getattr(wanted, name) for name in changes[photo_id]})

    def _current(self, photo_ids: Iterable[str]) -> pl.LazyFrame:
        return current_photos(self.store, self.dataset).filter(among(pl.col("photo_id"), set(photo_ids)))


def _entries(rows: pl.LazyFrame) -> dict[str, PhotoRow]:
    # Python's datetimes are slow to make, and nothing here reads them.
    ordered = rows.select(PHOTOS.schema.names()).drop("added_at", "updated_at").sort("photo_id").collect()
    return {row[1]: PhotoRow(*row) for row in ordered.iter_rows()}


def files_named(names: Sequence[str], files: Sequence[PhotoFile]) -> dict[str, PhotoFile]:
    """The file that each name means: at that place below the folder, else at any depth. Some may have none."""
    by_name = {file.file_name: file for file in files}
    found = {name: by_name[name] for name in names if name in by_name}
    if len(found) == len(names):
        return found
    taken = {file.path for file in found.values()}
    by_path = {file.path: file for file in files if file.path not in taken}
    paths, below = Suffixes(by_path), Suffixes(file.file_name for file in by_path.values())
    claims = defaultdict(list)
    for name in names:
        if name not in found:
            # Labels made on another machine may name more folders than are here.
            ends = sorted(below.ends_of(name), key=len)[-1:]
            if path := only_one(name, paths.ending_in(name) or [by_name[end].path for end in ends]):
                claims[path].append(name)
    for path, its_names in claims.items():
        fitting = [name for name in its_names if _ends_in(path, name)] or its_names
        if len(fitting) > 1:
            raise AffordexError(f"The labels name both {fitting[0]} and {fitting[1]}, and either may be {path}.")
        found[fitting[0]] = by_path[path]
    rest = [(file.file_name, path) for path, file in by_path.items() if path not in claims]
    loose = respelled((name for name in names if name not in found), rest)
    return found | {name: by_path[path] for name, path in loose.items()}


def _ends_in(path: str, name: str) -> bool:
    return path == name or path.endswith(f"/{name}")


def shared_ending(a: str, b: str) -> int:
    """How many folder and file names two paths end in alike."""
    pairs = zip(*(reversed(with_slashes(path).split("/")) for path in (a, b)), strict=False)
    return sum(1 for _ in itertools.takewhile(lambda names: names[0] == names[1], pairs))
