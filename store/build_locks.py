"""Tells a running build from one that was stopped, by a lock that the system releases however its process ends."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from .tables import Store


@contextlib.contextmanager
def running_build(store: Store, name: str) -> Iterator[None]:
    """Holds the build's lock. A note beside it stays behind unless the build comes to its end."""
    note = _note(store, name)
    with contextlib.ExitStack() as stack:
        # Some file systems have no locks, and a build needs none.
        with contextlib.suppress(OSError, NotImplementedError):
            stack.enter_context(_lock(note))
            note.touch()
        yield
    with contextlib.suppress(OSError):
        note.unlink()
        Path(_lock(note).lock_file).unlink()


def is_running(store: Store, name: str) -> bool | None:
    """None for a build that this machine cannot see, such as another machine's of a store on S3."""
    if not (note := _note(store, name)).exists():
        return None
    try:
        with _lock(note).acquire(timeout=0.1):
            return False
    except Timeout:
        return True
    except (OSError, NotImplementedError):
        return None


def _note(store: Store, name: str) -> Path:
    return store.derived / "builds" / name


def _lock(note: Path) -> FileLock:
    return FileLock(note.with_suffix(".lock"))
