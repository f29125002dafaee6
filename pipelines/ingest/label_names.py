"""Decides which entry a name in labels may mean, given the folder that is built and what the entries have."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

import polars as pl

from ...domain.errors import AffordexError
from ...domain.places import is_remote, is_under, with_slashes
from ...features.images.folders import PhotoFile
from ...features.labels.tables import Labels
from ...store.photos import AWAITED, MERGED
from ...store.schemas import PHOTOS
from .attachments import Attachments, Digests, box_digests
from .contents import is_absent
from .identity import Arrivals
from .photo_rows import PhotoRow, PhotoRows, files_named

log = logging.getLogger(__name__)


@dataclass
class Claims:
    """The claims of one build's labels, if it has any, and of earlier labels that wait for their files."""

    entries: PhotoRows
    attached: Attachments
    folder: str | None
    labels: Labels | None
    named: Mapping[str, PhotoFile]
    """The folder's file for each name in the labels that has one."""

    def contradicts(self, file: PhotoFile, photo_id: str) -> bool:
        """The labels give the file other boxes than the entry has."""
        name, entry = self._names.get(file.file_name), self.entries.by_id[photo_id]
        return name is not None and entry.labelled and not self._repeats(name, entry)

    def awaited(self, files: Arrivals) -> dict[str, str]:
        """`photo_id`s by path, for new files that labels named before they came."""
        waiting, ids = defaultdict(list), {}
        for entry in self.entries.listed():
            if entry.path is None:
                waiting[entry.file_name].append(entry)
        for name, file in files_named(list(waiting), list(files)).items():
            found, imported_as = files[file], self._names.get(file.file_name)
            for entry in waiting[name]:
                if not (_waits_at(entry, file.path) or self._repeats(imported_as, entry)):
                    continue
                if found.image_id and entry.width and (entry.width, entry.height) != (found.width, found.height):
                    log.warning(
                        "%s lacks the size that the labels of %s give, so it does not get them.", file.path, name
                    )
                else:
                    ids.setdefault(file.path, entry.photo_id)
        return ids

    def photo_ids(self, ids: Mapping[str, str]) -> tuple[dict[str, str], set[str]]:
        """The `photo_id` of every name in the labels, given those of the files. Also the names that are out of date."""
        names = self.labels.photos["file_name"].to_list() if self.labels else []
        found = {name: ids[file.path] for name, file in self.named.items() if file.path in ids}
        for entry in self.entries.listed():
            if entry.path is None and entry.file_name in found and self._repeats(entry.file_name, entry):
                self.entries.withdraw(entry.photo_id, MERGED)
        if not self.folder:
            found |= self.entries.respelled(names)
        found |= self.entries.named([name for name in names if name not in found], self._may_mean)
        former = self._former_names(names, found)
        found |= former
        for name in names:
            if name not in found:
                found[name] = self.entries.add(f"name:{name}", name)
                self.entries.change(found[name], stage=self.folder and AWAITED, message=self.folder)
        return found, set(former)

    def _may_mean(self, name: str, entry: PhotoRow) -> bool:
        """Labels for a folder reach an entry outside it only by its whole path, or to say what it has already."""
        if not self.folder:
            return True
        if entry.path is None:
            return _waits_at(entry, self.folder) or self._repeats(name, entry)
        beside = PurePosixPath(with_slashes(self.folder)).parent / name
        spelled = "/" in name and PurePosixPath(with_slashes(entry.path)) == beside
        return is_under(entry.path, self.folder) or spelled or self._repeats(name, entry)

    def _former_names(self, names: list[str], found: Mapping[str, str]) -> dict[str, str]:
        """Labels from before a renaming mean the pictures that had those names. Their boxes tell old from new."""
        by_id, holders, renamed = self.entries.by_id, defaultdict(list), set()
        history = self.entries.store.scan(PHOTOS).filter(pl.col("labelled"), dataset=self.entries.dataset)
        for photo_id, name in history.sort("revision").select("photo_id", "file_name").collect().iter_rows():
            entry = by_id.get(photo_id)
            if entry and entry.stage != MERGED and (not self.folder or is_under(entry.path, self.folder)):
                holders[name].append(photo_id)
                if entry.file_name != name:
                    renamed.add(photo_id)
        former, old, new = {}, [], []
        for name in names if renamed else ():
            now = found.get(name)
            if rivals := [other for other in holders[name] if other != now and renamed & {other, now}]:
                former[name] = max(reversed(rivals), key=lambda other: self._shared(name, other))
                lead = self._shared(name, former[name]) - (self._shared(name, now) if now else 0)
                if lead:
                    (old if lead > 0 else new).append(name)
        if old and new:
            raise AffordexError(
                f"Files were renamed, and the labels mix old names, such as {old[0]}, with new ones, such as {new[0]}. "
                "Give labels that use the names that the files have now."
            )
        return former if old else {}

    def _shared(self, name: str, photo_id: str) -> int:
        return len(self._boxes_of(name) & self.attached.boxes(photo_id))

    def _repeats(self, name: str | None, entry: PhotoRow) -> bool:
        return name is not None and entry.labelled and self._boxes_of(name) == self.attached.boxes(entry.photo_id)

    def _boxes_of(self, name: str) -> Digests:
        return self._boxes.get(name, frozenset())

    @cached_property
    def _boxes(self) -> dict[str, Digests]:
        return box_digests(self.labels.boxes, "file_name") if self.labels else {}

    @cached_property
    def _names(self) -> dict[str, str]:
        """Each named file's name in the labels, by its name in the folder."""
        return {file.file_name: name for name, file in self.named.items()}


def _waits_at(entry: PhotoRow, path: str) -> bool:
    """Labels that came with a folder wait for a file in that folder, or anywhere once the folder has moved."""
    folder = entry.message
    return not folder or is_under(path, folder) or (not is_remote(folder) and is_absent(folder))
