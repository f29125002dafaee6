"""Runs each stage of a job as a Prefect task."""

import functools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic

from prefect import Task, get_run_logger
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture

from ..stages import Arguments, Batch, LoggedStages, Result


class TaskStages(LoggedStages):
    """For use inside a flow. Only a few batches are submitted and not yet taken, which bounds memory."""

    def __init__(self) -> None:
        super().__init__(get_run_logger().info)

    def call(
        self, name: str, stage: Callable[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        return stage_task(name)(Sealed(functools.partial(stage, *args, **kwargs))).take()

    def map(
        self, name: str, stage: Callable[[Batch], Result], batches: Iterable[Batch], threads: int = 1
    ) -> Iterator[Result]:
        submitted: deque[PrefectFuture[Sealed[Result]]] = deque()
        try:
            for batch in batches:
                submitted.append(self._submit(name, Sealed(functools.partial(stage, batch))))
                while len(submitted) >= self._ahead():
                    yield submitted.popleft().result().take()
            while submitted:
                yield submitted.popleft().result().take()
        finally:
            # No task outlives its flow, even when the job has failed.
            for future in submitted:
                self._abandon(future)

    def _ahead(self) -> int:
        return 2

    def _submit(self, name: str, work: "Sealed[Any]") -> PrefectFuture[Any]:
        return stage_task(name).submit(work)

    def _abandon(self, future: PrefectFuture[Any]) -> None:
        future.wait()


class Sealed(Generic[Result]):
    """Prefect walks and copies the collections and dataclasses that pass through a task, and keeps its results.

    It cannot see into this, and keeps nothing once the value is taken.
    """

    def __init__(self, value: Result) -> None:
        self._held = [value]

    def take(self) -> Result:
        return self._held.pop()


def _run(work: Sealed[Callable[[], Any]]) -> Sealed[Any]:
    return Sealed(work.take()())


@functools.cache
def stage_task(name: str) -> Task[[Sealed[Any]], Sealed[Any]]:
    # The store decides what is done, so nothing is cached. A sealed stage runs once.
    return Task(_run, name=name, cache_policy=NO_CACHE, persist_result=False, retries=0)
