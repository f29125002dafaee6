"""How a job runs its stages. The plain way calls them; a flow hands in a way that makes each a Prefect task."""

from collections.abc import Callable, Iterable, Iterator
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Batch = TypeVar("Batch")
Result = TypeVar("Result")


class Stages:
    def call(
        self, name: str, stage: Callable[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        return stage(*args, **kwargs)

    def map(self, name: str, stage: Callable[[Batch], Result], batches: Iterable[Batch]) -> Iterator[Result]:
        """The result of each batch, in order. A stage is safe to run twice."""
        return (self.call(name, stage, batch) for batch in batches)

    def progress(self, activity: str, done: int, total: int) -> None:
        """Called as a long stage moves on, first with `done` at 0."""


PLAIN = Stages()
