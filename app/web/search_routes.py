"""Searching, and the photos that results show."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Response

from ...pipelines.page import marks
from ...pipelines.page import search as job
from ...pipelines.page.gallery import LARGE, SMALL, PhotoPage
from ...pipelines.retrieval.ranking import Wanted
from ...pipelines.speech import transcribe
from .served import Shared, Upload

router = APIRouter(tags=["search"])

Top = Annotated[int, Query(ge=1, le=1000, description="How many boxes, at most.")]


async def _wanted(top: Top = 24, min_score: float | None = None, near_misses: bool = False) -> Wanted:
    return Wanted(top, min_score, near_misses)


Listed = Annotated[Wanted, Depends(_wanted)]


@router.get("/search")
async def search(
    served: Shared, wanted: Listed, q: str, dataset: str | None = None, model: str | None = None
) -> job.Found:
    """The boxes of a dataset that suit the task `q`, as `affordex find` gives them."""
    return await served.searching.run(job.search, served.gallery, q, dataset, model, wanted)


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
    served: Shared, dataset: str, offset: Annotated[int, Query(ge=0, lt=2**31)] = 0, limit: Top = 24
) -> PhotoPage:
    """A dataset's photos, newest first."""
    return await served.querying.run(served.gallery.page, dataset, offset, limit)


@router.get("/photos/{photo_id}/proposals")
async def proposals(served: Shared, photo_id: str) -> list[marks.Proposal]:
    """The detector's boxes in a photo, best first."""
    return await served.querying.run(marks.proposals, served.gallery, photo_id)


@router.get("/images/{image_id}", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
async def image(served: Shared, image_id: str, size: Literal["small", "large"] = "small") -> Response:
    """An upright JPEG of a photo that the store lists."""
    content = await served.drawing.run(served.gallery.picture, image_id, SMALL if size == "small" else LARGE)
    return Response(content, media_type="image/jpeg", headers={"cache-control": "private, max-age=86400, immutable"})
