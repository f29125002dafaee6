"""Teaching tools, marking results, and correcting the objects of a task."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Query
from pydantic import Field

from ...domain.tasks import TaskEntry
from ...pipelines.enroll import remove_tool
from ...pipelines.page import marks, objects, teach
from ...pipelines.page.gallery import Box
from ...pipelines.tasks import undo_task
from ...store.marks import Mark, Verdict
from .served import Shared, Upload

router = APIRouter(tags=["teach"])


@dataclass(frozen=True)
class Marking:
    task: str
    photo_id: str
    box_id: Annotated[int, Field(ge=0, lt=2**63)]
    verdict: Annotated[Verdict | None, Field(description="Null takes the mark back.")]


@dataclass(frozen=True)
class Correction:
    task: str
    add: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()


async def _request(
    tool: str,
    box: Annotated[Box, Depends()],
    purpose: Annotated[list[str] | None, Query(description="May be repeated.")] = None,
    model: str | None = None,
) -> teach.EnrolRequest:
    return teach.EnrolRequest(tool, box, purpose or (), model)


EnrolRequest = Annotated[teach.EnrolRequest, Depends(_request)]


@router.get("/tools")
async def tools(served: Shared) -> list[teach.Tool]:
    """The tools that were taught, of every model."""
    return await served.querying.run(teach.taught_tools, served.gallery)


@router.post("/tools")
async def teach_from_upload(served: Shared, request: EnrolRequest, file: Upload, name: str = "photo") -> teach.Taught:
    """Teaches a tool from a box in a photo that is sent along. The store keeps the photo."""
    return await served.looking.run(teach.teach_brought, served.store, file, name, request)


@router.post("/photos/{photo_id}/tools")
async def teach_from_photo(served: Shared, photo_id: str, request: EnrolRequest) -> teach.Taught:
    """Teaches a tool from a box in a dataset's photo. The store keeps a copy of the photo."""
    return await served.looking.run(teach.teach_listed, served.gallery, photo_id, request)


@router.delete("/tools")
async def remove(
    served: Shared,
    tool: str,
    model: str | None = None,
    purpose: str | None = None,
    image_id: Annotated[str | None, Query(pattern="^[0-9a-f]{32}$")] = None,
) -> tuple[str, ...]:
    """Takes back a tool, or only one purpose or one photo of it, and lists the tools that are left."""
    purposes, photos = ([part] if part else [] for part in (purpose, image_id))
    return await served.looking.run(
        remove_tool, tool, photos=photos, purposes=purposes, model=model, store=served.store.root
    )


@router.get("/marks")
async def recent_marks(served: Shared) -> marks.RecentMarks:
    """The latest marks."""
    return await served.querying.run(marks.recent_marks, served.gallery)


@router.put("/marks")
async def mark(served: Shared, marking: Marking) -> Mark:
    """Says that one box is right or wrong for a task."""
    return await served.querying.run(marks.mark, served.gallery, **vars(marking))


@router.patch("/tasks")
async def correct_task(served: Shared, change: Correction) -> TaskEntry:
    """Adds objects to a task's entry or takes some out, as `affordex task set` does."""
    return await served.querying.run(objects.correct, served.store, **vars(change))


@router.delete("/tasks")
async def undo_correction(served: Shared, task: str) -> TaskEntry:
    """Takes back the latest correction of a task."""
    return await served.querying.run(undo_task, task, store=served.store.root)
