"""Searching, and the photos that results show."""

from typing import Annotated, Literal

import msgspec
from fastapi import APIRouter, Depends, Query, Response

from ...domain.errors import UsageError
from ...pipelines.page import marks
from ...pipelines.page import search as job
from ...pipelines.page.gallery import LARGE, SMALL, Box, PhotoPage, ShownPhoto, Values
from ...pipelines.retrieval.ranking import Wanted
from ...pipelines.speech import transcribe
from ...queries.metadata import metadata_values
from .served import MOST_LISTED, Shared, Upload

router = APIRouter(tags=["search"])

Top = Annotated[int, Query(ge=1, le=MOST_LISTED, description="How many boxes, at most.")]


async def _wanted(top: Top = 24, min_score: float | None = None, near_misses: bool = False) -> Wanted:
    return Wanted(top, min_score, near_misses)


async def _where(
    where: Annotated[str | None, Query(description='Metadata values, as JSON: {"camera": ["Pixel 8", null]}')] = None,
) -> Values | None:
    try:
        return msgspec.json.decode(where, type=Values) if where else None
    except msgspec.DecodeError:
        raise UsageError('A filter is JSON that gives columns their values, such as {"camera": ["Pixel 8"]}.') from None


Where = Annotated[Values | None, Depends(_where)]


async def _scope(where: Where, dataset: str | None = None) -> job.Scope:
    return job.Scope(dataset, where)


Listed = Annotated[Wanted, Depends(_wanted)]
Scope = Annotated[job.Scope, Depends(_scope)]
Example = Annotated[Box, Depends()]


@router.get("/search")
async def search(served: Shared, wanted: Listed, scope: Scope, q: str, model: str | None = None) -> job.Found:
    """The boxes of a dataset that suit the task `q`, as `affordex find` gives them."""
    return await served.searching.run(job.search, served.gallery, q, scope, model, wanted)


@router.get("/photos/{photo_id}/similar")
async def similar_to_listed(served: Shared, photo_id: str, box: Example, scope: Scope, top: Top = 24) -> job.Alike:
    """The boxes of a dataset that look most like a box of a stored photo, as `affordex similar` gives them."""
    return await served.searching.run(job.like_listed, served.gallery, photo_id, box, scope, top)


@router.post("/similar")
async def similar_to_upload(
    served: Shared, file: Upload, box: Example, scope: Scope, top: Top = 24, name: str = "photo"
) -> job.Alike:
    """The same for a box in a photo that is sent along. Nothing is stored."""
    return await served.searching.run(job.like_brought, served.gallery, file, name, box, scope, top)


@router.post("/look")
async def look(
    served: Shared, file: Upload, wanted: Listed, q: str | None = None, name: str = "photo", model: str | None = None
) -> job.SearchedUpload:
    """The boxes in a photo that is sent along, and those that suit `q`. Nothing is stored."""
    return await served.looking.run(served.uploads.look, file, name, q, model, wanted)


@router.post("/speech")
async def speech(served: Shared, file: Upload) -> str:
    """The words in a recording of up to 30 seconds."""
    return await served.listening.run(transcribe, file)


@router.get("/photos")
async def photos(
    served: Shared, where: Where, dataset: str, offset: Annotated[int, Query(ge=0, lt=2**31)] = 0, limit: Top = 24
) -> PhotoPage:
    """A dataset's photos, newest first."""
    return await served.querying.run(served.gallery.page, dataset, offset, limit, where)


@router.get("/metadata")
async def metadata(served: Shared, dataset: str) -> dict[str, list[tuple[str | None, int]]]:
    """The columns to filter by, each with its values and their numbers of photos."""
    return await served.querying.run(metadata_values, served.store, dataset)


@router.get("/photos/{photo_id}")
async def photo(served: Shared, photo_id: str) -> ShownPhoto:
    """One photo of a dataset."""
    return await served.querying.run(served.gallery.photo, photo_id)


@router.get("/photos/{photo_id}/proposals")
async def proposals(served: Shared, photo_id: str) -> list[marks.NamedProposal]:
    """The detector's boxes in a photo, best first."""
    return await served.querying.run(marks.proposals, served.gallery, photo_id)


@router.get("/images/{image_id}", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
async def image(served: Shared, image_id: str, size: Literal["small", "large"] = "small") -> Response:
    """An upright JPEG of a photo that the store lists."""
    content = await served.drawing.run(served.gallery.picture, image_id, SMALL if size == "small" else LARGE)
    return Response(content, media_type="image/jpeg", headers={"cache-control": "private, max-age=86400, immutable"})
