"""Rules that tell which entry a file is, when its path does not. Each gives `photo_id`s by path."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from ...domain.places import is_remote, is_under, with_slashes
from ...features.images.folders import PhotoFile
from ...features.images.signatures import same_pictures
from ...store.photos import MERGED
from .contents import Content
from .photo_rows import PhotoRow, shared_ending

Arrivals = Mapping[PhotoFile, Content]
"""Files whose bytes are new at their path."""


def under_known_paths(files: Sequence[PhotoFile], known: Mapping[str, PhotoRow]) -> list[PhotoFile]:
    """A file that an entry reaches through a linked folder gets that entry's path."""
    real_folder = cache(os.path.realpath)

    def real(path: str) -> tuple[str, str]:
        folder, name = os.path.split(path)
        return folder if is_remote(path) else real_folder(folder), name

    if all(file.path in known for file in files):
        return list(files)
    aliases = {real(path): path for path in known.keys() - {file.path for file in files}}
    return [
        replace(file, path=alias)
        if aliases and file.path not in known and (alias := aliases.get(real(file.path)))
        else file
        for file in files
    ]


def by_bytes(
    arrivals: Arrivals, entries: Iterable[PhotoRow], free: Callable[[PhotoRow], bool], held: Callable[[PhotoRow], bool]
) -> dict[str, str]:
    """Files with the bytes of an entry that is `free` to move. Among twins, the likest path wins."""
    paths = defaultdict(list)
    for file, content in arrivals.items():
        paths[content.image_id or (Path(file.path).name, file.size)].append(file.path)
    candidates = []
    for entry in entries:
        found = entry.path and paths.get(entry.image_id or (Path(entry.path).name, entry.size))
        if entry.path and found and free(entry):
            rank = (entry.stage == MERGED, not held(entry))
            candidates += [(rank, -shared_ending(path, entry.path), path, entry.photo_id) for path in found]
    ids, taken = {}, set()
    for *_, path, photo_id in sorted(candidates):
        if path not in ids and photo_id not in taken:
            ids[path] = photo_id
            taken.add(photo_id)
    return ids


def by_signature(files: Mapping[str, bytes], entries: Mapping[str, bytes]) -> dict[str, str]:
    """Files that show an entry's picture. Where either side has two candidates, neither is taken."""
    paths, ids = list(files), list(entries)
    pairs = same_pictures(list(files.values()), list(entries.values()))
    per_file, per_entry = Counter(file for file, _ in pairs), Counter(entry for _, entry in pairs)
    return {paths[file]: ids[entry] for file, entry in pairs if per_file[file] == per_entry[entry] == 1}


def by_copied_folder(arrivals: Arrivals, elsewhere: Sequence[PhotoRow]) -> dict[str, str]:
    """Files of a copied library: most of a built folder is here again, with the same names and bytes."""
    twins, copies = defaultdict(list), defaultdict(dict)
    for entry in elsewhere:
        twins[entry.image_id].append(entry)
    for file, content in arrivals.items():
        for entry in twins[content.image_id] if content.image_id else ():
            if entry.path and with_slashes(entry.path).endswith(f"/{file.file_name}"):
                copies[entry.path[: -len(file.file_name) - 1]][file.path] = entry.photo_id
    for folder, ids in sorted(copies.items(), key=lambda copy: -len(copy[1])):
        if 2 * len(ids) > sum(is_under(entry.path, folder) for entry in elsewhere):
            return ids
    return {}
