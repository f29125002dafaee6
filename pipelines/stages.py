"""How a job runs its stages. The plain way calls them; a flow hands in a way that makes each a Prefect task."""

import time
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from typing import ParamSpec, TypeVar

from ..features.runtime.threads import in_threads

Arguments = ParamSpec("Arguments")
Batch = TypeVar("Batch")
Result = TypeVar("Result")

SECONDS_BETWEEN_LOG_LINES = 15


class Stages:
    def call(
        self, name: str, stage: Callable[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        return stage(*args, **kwargs)

    def map(
        self, name: str, stage: Callable[[Batch], Result], batches: Iterable[Batch], threads: int = 1
    ) -> Iterator[Result]:
        """The result of each batch, in order. A stage is safe to run twice. A flow's task runner ignores `threads`."""
        return in_threads(lambda batch: self.call(name, stage, batch), batches, threads)

    def progress(self, activity: str, done: int, total: int) -> None:
        """Called as a long stage moves on, first with `done` at 0."""

    def counting(self, activity: str, results: Iterable[Result], total: int) -> Iterator[Result]:
        """The results, with `progress` as each arrives."""
        for done, result in enumerate(results, 1):
            self.progress(activity, done, total)
            yield result


class LoggedStages(Stages):
    """Writes a line now and then, with the time left."""

    def __init__(self, write: Callable[[str], None]) -> None:
        self._write = write
        self._activity = None
        self._started = self._logged = 0.0

    def progress(self, activity: str, done: int, total: int) -> None:
        now = time.monotonic()
        if activity != self._activity or done == 0:
            self._activity, self._started, self._logged = activity, now, now
        elif done < total and now - self._logged >= SECONDS_BETWEEN_LOG_LINES:
            self._logged = now
            left = timedelta(seconds=round((now - self._started) * (total - done) / done))
            self._write(f"{activity} {done:,}/{total:,}, {left} left")


PLAIN = Stages()
