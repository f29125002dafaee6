"""Brings a dataset's entries up to date with a folder, so that each entry stays with its picture."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...domain.places import is_under
from ...features.images.folders import PhotoFile
from ...features.images.inputs import InputKind
from ...features.images.signatures import same_picture
from ...store.photos import GONE, MERGED, REPLACED
from ..stages import Stages
from . import identity
from .attachments import Attachments
from .contents import Content, is_absent, read_contents, read_signatures, stored_signatures
from .identity import Arrivals
from .label_names import Claims
from .photo_rows import PhotoRow, PhotoRows


@dataclass
class Tracker:
    entries: PhotoRows
    attached: Attachments
    claims: Claims
    kind: InputKind
    stages: Stages
    signatures: dict[str, bytes] = field(default_factory=dict)
    """By `image_id`: those that had to be computed."""
    vanished: list[str] = field(default_factory=list)
    """Paths that were listed, and gone before they were read."""

    def track(
        self, files: Sequence[PhotoFile], wanted: Collection[str], folder: str | None, retry_failed: bool
    ) -> dict[str, str]:
        """The `photo_id` of each file that has one, by path. Only files with a `wanted` name get new entries."""
        at = {entry.path: entry for entry in self.entries.listed() if entry.path}
        listed = identity.under_known_paths(files, at)
        paths = {file.path for file in listed}
        unlisted = [entry for path, entry in at.items() if path not in paths]
        lost = [entry for entry in unlisted if self._is_lost(entry, folder)]
        contents = self._read(listed, at, lost, wanted, retry_failed)

        # An entry is vacated when its path now has other bytes.
        arrivals = {
            file: content
            for file, content in contents.items()
            if not (content.image_id and file.path in at and at[file.path].image_id == content.image_id)
        }
        vacated = {file.path: at[file.path] for file in arrivals if file.path in at}
        ids = {path: at[path].photo_id for path in paths if path in at and path not in vacated}
        if arrivals:
            ids |= self._identify(arrivals, vacated, unlisted, wanted)
        for file, content in contents.items():
            if file.path not in ids and (file.file_name in wanted or file.path in vacated):
                ids[file.path] = self.entries.add(file.path, file.file_name)
            if file.path in ids:
                self.entries.place(ids[file.path], file, content)
        placed = set(ids.values())
        for state, entries in ((REPLACED, vacated.values()), (GONE, lost)):
            for entry in entries:
                if entry.photo_id not in placed:
                    self.entries.withdraw(entry.photo_id, state)
        ids |= self._merge_twins(ids)
        return {file.path: ids[known.path] for file, known in zip(files, listed, strict=True) if known.path in ids}

    def _is_lost(self, entry: PhotoRow, folder: str | None) -> bool:
        if not (entry.path and folder and is_under(entry.path, folder)):
            return False
        own = str(self.entries.store.root)
        return is_absent(entry.path) or (is_under(entry.path, own) and not is_under(folder, own))

    def _read(
        self,
        files: Sequence[PhotoFile],
        at: dict[str, PhotoRow],
        lost: Sequence[PhotoRow],
        wanted: Collection[str],
        retry_failed: bool,
    ) -> dict[PhotoFile, Content]:
        """Reads the files that are new or changed, and then those that a displaced picture may have become."""

        def is_due(file: PhotoFile) -> bool:
            if not (entry := at.get(file.path)):
                return file.file_name in wanted
            changed = file.indistinct or (entry.size, entry.mtime_ns) != (file.size, file.mtime_ns)
            return changed or entry.stage == GONE or (retry_failed and entry.failed)

        due = list(filter(is_due, files))
        contents = read_contents(due, self.kind, self.stages)
        self.vanished += [file.path for file in due if file.path not in contents]
        displaced = [at[path] for path, new in contents.items() if path in at and at[path].image_id != new.image_id]
        if sizes := {entry.size for entry in (*displaced, *lost)}:
            suspects = [file for file in files if file.size in sizes and not (file.path in at or file.path in contents)]
            contents |= read_contents(suspects, self.kind, self.stages)
        return {file: contents[file.path] for file in files if file.path in contents} if contents else {}

    def _identify(
        self, arrivals: Arrivals, vacated: dict[str, PhotoRow], unlisted: Sequence[PhotoRow], wanted: Collection[str]
    ) -> dict[str, str]:
        """The entry of each arrival that has one, by the surest rule that applies."""
        ids: dict[str, str] = {}
        movable = [*vacated.values(), *unlisted, *(entry for entry in self.entries.by_id.values() if entry.retired)]

        def left() -> tuple[Arrivals, list[PhotoRow]]:
            taken = set(ids.values())
            files = {file: content for file, content in arrivals.items() if file.path not in ids}
            return files, [entry for entry in movable if entry.photo_id not in taken]

        def is_free(entry: PhotoRow) -> bool:
            return not entry.present or entry.path in vacated or is_absent(str(entry.path))

        ids |= self._saved_again(arrivals, vacated, {entry.image_id for entry in movable})
        ids |= identity.by_bytes(*left(), is_free, self.attached.held)
        files, entries = left()
        copies = identity.by_copied_folder(files, [e for e in entries if e.present and e.path not in vacated])
        if not any(self.claims.contradicts(file, copies[file.path]) for file in files if file.path in copies):
            ids |= copies
        files, entries = left()
        sizes = {(content.width, content.height) for content in files.values()}
        alike = (entry for entry in entries if (entry.width, entry.height) in sizes and entry.stage != MERGED)
        ids |= self._lookalikes(files, [entry for entry in alike if self.attached.held(entry) and is_free(entry)])
        files, entries = left()
        ids |= self._edited(files, [entry for entry in entries if not entry.retired and entry.path in vacated])
        return ids | self.claims.awaited({file: new for file, new in left()[0].items() if file.file_name in wanted})

    def _saved_again(self, arrivals: Arrivals, vacated: dict[str, PhotoRow], known: set[str | None]) -> dict[str, str]:
        """Files with new bytes that show the picture that was at their path."""
        files = {file: new for file, new in arrivals.items() if file.path in vacated and new.image_id not in known}
        entries = {file: vacated[file.path] for file in files if self.attached.held(vacated[file.path])}
        old = self._stored(entries.values())
        new = self._computed({file: files[file] for file, entry in entries.items() if entry.photo_id in old})
        return {
            file.path: entry.photo_id
            for file, entry in entries.items()
            if file.path in new and same_picture(new[file.path], old[entry.photo_id])
        }

    def _lookalikes(self, files: Arrivals, entries: Sequence[PhotoRow]) -> dict[str, str]:
        """Files that were both renamed and saved again."""
        old = self._stored(entries)
        sizes = {(entry.width, entry.height) for entry in entries if entry.photo_id in old}
        new = self._computed({file: new for file, new in files.items() if (new.width, new.height) in sizes})
        return identity.by_signature(new, old)

    def _edited(self, files: Arrivals, vacated: Sequence[PhotoRow]) -> dict[str, str]:
        """An entry stays at its path if nothing is attached to it, or if it never had a picture that decoded."""
        paths, decoded = {file.path for file in files}, self._stored(entry for entry in vacated if entry.failed)
        return {
            entry.path: entry.photo_id
            for entry in vacated
            if entry.path and entry.path in paths
            if not (entry.image_id and self.attached.held(entry)) or (entry.failed and entry.photo_id not in decoded)
        }

    def _merge_twins(self, ids: dict[str, str]) -> dict[str, str]:
        """Makes one entry of a photo and its copy, once the photo is gone. The one with all the annotations stays."""
        by_id, here, merged = self.entries.by_id, set(ids.values()), {}
        others = [entry for entry in by_id.values() if entry.photo_id not in here and entry.stage != MERGED]
        twins = defaultdict(list)
        for path, photo_id in ids.items() if others else ():
            if by_id[photo_id].usable:
                twins[by_id[photo_id].image_id].append(path)
        for old in others:
            if old.image_id not in twins or (old.present and not is_absent(str(old.path))):
                continue
            name = Path(str(old.path)).name
            for path in sorted(twins[old.image_id], key=lambda path: Path(path).name != name):
                twin = by_id[merged.get(path, ids[path])]
                its, twins_own = (self.attached.annotations(entry.photo_id) for entry in (old, twin))
                if its > twins_own:
                    self.entries.take_over(old.photo_id, twin)
                    merged[path] = old.photo_id
                    break
                if its <= twins_own and Path(path).name == name:
                    self.entries.withdraw(old.photo_id, MERGED)
                    break
        return merged

    def _stored(self, entries: Iterable[PhotoRow]) -> dict[str, bytes]:
        """Signatures by `photo_id`."""
        images = {entry.photo_id: entry.image_id for entry in entries}
        found = stored_signatures(self.entries.store, images.values())
        return {photo_id: found[image_id] for photo_id, image_id in images.items() if image_id in found}

    def _computed(self, files: Arrivals) -> dict[str, bytes]:
        """Signatures by path."""
        images = {file.path: new.image_id for file, new in files.items() if new.image_id}
        unsigned = {image_id: path for path, image_id in images.items() if image_id not in self.signatures}
        self.signatures |= read_signatures(unsigned, self.kind, self.stages)
        return {path: self.signatures[image_id] for path, image_id in images.items() if image_id in self.signatures}
