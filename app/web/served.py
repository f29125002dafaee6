"""What the requests to one server share."""

import functools
from collections.abc import Callable
from typing import Annotated, ParamSpec, TypeVar

import anyio.to_thread
from fastapi import Body, Depends, Request

from ...pipelines.page.gallery import Gallery
from ...pipelines.page.search import UploadSearch
from ...store.tables import Store
from .guard import MAX_UPLOAD

MOST_LISTED = 100_000

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")


class Lane:
    """Runs so many jobs at once. The rest wait without a thread, so they hold up no other lane."""

    def __init__(self, width: int) -> None:
        self._limiter = anyio.CapacityLimiter(width)

    async def run(self, job: Callable[Arguments, Value], *args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
        return await anyio.to_thread.run_sync(functools.partial(job, *args, **kwargs), limiter=self._limiter)


class Served:
    def __init__(self, store: Store) -> None:
        self.store, self.gallery, self.uploads = store, Gallery(store), UploadSearch(store)
        # A search, a network and a build each use every core by themselves.
        self.searching, self.looking, self.listening = Lane(1), Lane(1), Lane(1)
        self.drawing, self.querying, self.building = Lane(4), Lane(3), Lane(1)


async def _served(request: Request) -> Served:
    return request.app.state.served


Shared = Annotated[Served, Depends(_served)]
Upload = Annotated[
    bytes, Body(media_type="application/octet-stream", description=f"The file, of at most {MAX_UPLOAD // 10**6} MB.")
]
