"""Decides which entry of a dataset each file and each labelled name is, so that a `photo_id` lasts."""

import itertools
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import msgspec
import polars as pl

from ...domain.errors import AffordexError
from ...domain.ids import fingerprint
from ...domain.times import now
from ...features.images.folders import PhotoFile
from ...features.images.inputs import InputKind
from ...features.images.photos import BadPhoto
from ...storage.paths import is_file
from ...store.forgetting import among, finish_forgetting
from ...store.photos import current_photos
from ...store.schemas import PHOTOS
from ...store.tables import Store
from ..stages import Stages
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


@dataclass(frozen=True, slots=True)
class Content:
    """What a file's bytes say, or why they could not be read."""

    image_id: str | None = None
    width: int | None = None
    height: int | None = None
    message: str | None = None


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

    def take_files(
        self, files: Sequence[PhotoFile], kind: InputKind, retry_failed: bool, stages: Stages
    ) -> dict[str, str]:
        """Each file's `photo_id`, by path. Only files that are new or changed are read."""
        by_path = {entry.path: entry for entry in self.by_id.values() if entry.path}
        ids, unread = {}, []
        for file in files:
            entry = by_path.get(file.path)
            if entry:
                ids[file.path] = entry.photo_id
            same = entry and (entry.size, entry.mtime_ns) == (file.size, file.mtime_ns)
            if not same or (retry_failed and entry and entry.message):
                unread.append(file)
        contents = _read(unread, kind, stages)
        new = [(file, content) for file, content in zip(unread, contents, strict=True) if file.path not in ids]
        if new:
            ids |= self._moved(new)
            ids |= self._awaited([file for file, _ in new if file.path not in ids])
        for file, content in zip(unread, contents, strict=True):
            photo_id = ids[file.path] = ids.get(file.path) or self._add(file.path, file.file_name)
            entry = self.by_id[photo_id]
            self.change(
                photo_id,
                file_name=entry.file_name if entry.labelled else file.file_name,
                path=file.path,
                size=file.size,
                mtime_ns=file.mtime_ns,
                image_id=content.image_id,
                width=content.width or entry.width,
                height=content.height or entry.height,
                stage=content.message and "read",
                message=content.message,
            )
        return ids

    def take_names(self, names: Sequence[str]) -> dict[str, str]:
        """The `photo_id` for each name in labels that came without its file. An unknown name makes an entry."""
        by_name = defaultdict(list)
        for entry in self.by_id.values():
            by_name[entry.file_name].append(entry.path or entry.photo_id)
        by_place = {entry.path or entry.photo_id: entry.photo_id for entry in self.by_id.values()}
        paths = Suffixes(entry.path for entry in self.by_id.values() if entry.path)
        ids = {}
        for name in names:
            place = only_one(name, by_name.get(name) or paths.ending_in(name))
            ids[name] = by_place[place] if place else self._add(f"name:{name}", name)
        return ids

    def respelled(self, names: Iterable[str]) -> dict[str, str]:
        """The `photo_id` for those names in labels that no entry has, and that mean a file which is built."""
        names, known = list(names), {entry.file_name for entry in self.by_id.values()}
        named = set(names)
        ids = {each.path: each.photo_id for each in self.by_id.values() if each.path and each.file_name not in named}
        photos = [(self.by_id[photo_id].file_name, path) for path, photo_id in ids.items()]
        return {name: ids[path] for name, path in respelled((n for n in names if n not in known), photos).items()}

    def failed_paths(self) -> list[str]:
        """The files that failed and are still there."""
        failed = (entry.path for entry in self.by_id.values() if entry.message and entry.path)
        return [path for path in failed if is_file(path)]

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
            rows = rows.with_columns(pl.col("revision") + 1, pl.col("added_at").fill_null(now()), updated_at=now())
            raced = self.store.append(PHOTOS, rows) < len(rows)
            for photo_id, entry in _entries(self._current(changes) if raced else rows.lazy()).items():
                wanted, self.by_id[photo_id] = self.by_id[photo_id], entry
                self.change(photo_id, **{name: getattr(wanted, name) for name in changes[photo_id]})

    def _current(self, photo_ids: Iterable[str]) -> pl.LazyFrame:
        return current_photos(self.store, self.dataset).filter(among(pl.col("photo_id"), set(photo_ids)))

    def _add(self, place: str, file_name: str) -> str:
        # A photo that moved away keeps the id of its first place, so a new one there needs the next.
        ids = (fingerprint(self.dataset, place, count) for count in itertools.count())
        photo_id = next(photo_id for photo_id in ids if photo_id not in self.by_id)
        self.by_id[photo_id] = PhotoRow(self.dataset, photo_id, 0, file_name)
        self._changed[photo_id] = set()
        return photo_id

    def _moved(self, new: Sequence[tuple[PhotoFile, Content]]) -> dict[str, str]:
        """New paths whose bytes an entry had at a path that is gone. Among twins, the likest path wins."""
        arrivals = defaultdict(list)
        for file, content in new:
            arrivals[content.image_id or (Path(file.path).name, file.size)].append(file.path)
        candidates = []
        for entry in self.by_id.values():
            paths = entry.path and arrivals.get(entry.image_id or (Path(entry.path).name, entry.size))
            if entry.path and paths and not (is_file(entry.path) or os.path.lexists(entry.path)):
                similarity = (_shared_ending(path, entry.path) for path in paths)
                candidates += [(-shared, path, entry.photo_id) for shared, path in zip(similarity, paths, strict=True)]
        ids, taken = {}, set()
        for _, path, photo_id in sorted(candidates):
            if path not in ids and photo_id not in taken:
                ids[path] = photo_id
                taken.add(photo_id)
        return ids

    def _awaited(self, new: Sequence[PhotoFile]) -> dict[str, str]:
        """New files that labels named before they came."""
        waiting = {entry.file_name: entry.photo_id for entry in self.by_id.values() if entry.path is None}
        return {file.path: waiting[name] for name, file in files_named(list(waiting), new).items()}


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


def _shared_ending(a: str, b: str) -> int:
    pairs = zip(reversed(a.split("/")), reversed(b.split("/")), strict=False)
    return sum(1 for _ in itertools.takewhile(lambda names: names[0] == names[1], pairs))


def _read(files: Sequence[PhotoFile], kind: InputKind, stages: Stages) -> list[Content]:
    def read(file: PhotoFile) -> Content:
        try:
            return Content(*kind.identify(Path(file.path)))
        except BadPhoto as cause:
            return Content(message=str(cause))

    contents = []
    with ThreadPoolExecutor(4) as pool:
        for start in range(0, len(files), 256):
            stages.progress("Reading", start, len(files))
            contents += pool.map(read, files[start : start + 256])
            stages.progress("Reading", len(contents), len(files))
    return contents
