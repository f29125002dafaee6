"""What the store holds, and how its runs did."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Path, Query

from ...domain.errors import unknown
from ...features.images.inputs import input_kind
from ...pipelines.compare import compare
from ...pipelines.page import additions, overview
from ...pipelines.page.cases import CasePage, Kind, Outcomes
from ...pipelines.page.review import Review, review
from ...store.uploads import UPLOAD_ID
from .guard import MAX_UPLOAD
from .served import MOST_LISTED, Shared, Upload

router = APIRouter(tags=["store and runs"])

Runs = Annotated[
    list[str], Query(alias="run", min_length=1, max_length=6, description="Later runs are compared with the first.")
]
UploadId = Annotated[str, Path(pattern=f"^{UPLOAD_ID}$", description="Chosen at random, for files that go together.")]
DatasetName = Annotated[str, Query(pattern=r"\S", description="It is made if it does not exist.")]


@dataclass(frozen=True)
class Offer(overview.Choices):
    max_upload: int = MAX_UPLOAD
    """In bytes."""
    suffixes: tuple[str, ...] = tuple(sorted(input_kind(False).suffixes | input_kind(True).suffixes))
    """Those of photos and depth maps."""


@router.get("/choices")
async def choices(served: Shared) -> Offer:
    """The names of the datasets, models and runs."""
    return Offer(**vars(await served.querying.run(overview.choices, served.gallery)))


@router.get("/store")
async def store(served: Shared) -> overview.Overview:
    """Counts, builds and failures."""
    return await served.querying.run(overview.overview, served.store)


@router.post("/uploads/{upload}/files")
async def receive(served: Shared, upload: UploadId, dataset: DatasetName, name: str, file: Upload) -> bool:
    """Saves a photo in the store, for the next build of this upload. False if the dataset has it already."""
    return await served.drawing.run(additions.receive, served.gallery, upload, dataset, name, file)


@router.post("/uploads/{upload}/build")
async def build_upload(served: Shared, upload: UploadId, dataset: DatasetName) -> int:
    """Adds the upload's photos to a dataset, as `affordex build` does, and counts those that were new."""
    return await served.building.run(additions.build_upload, served.gallery, upload, dataset)


@router.get("/review")
async def review_runs(served: Shared, runs: Runs) -> Review:
    """AP with intervals, precision-recall curves and errors by kind, as `affordex evaluate` measures them."""
    return await served.querying.run(
        lambda: review(compare(runs, store=served.store.root), Outcomes(served.store, runs))
    )


@router.get("/cases")
async def cases(
    served: Shared,
    runs: Runs,
    of: Annotated[str | None, Query(description="Whose figure. Without it, a difference.")] = None,
    later: Annotated[str | None, Query(description="Whose difference from the first run. Default: the last.")] = None,
    task: str | None = None,
    kind: Kind | None = None,
    recall: Annotated[float | None, Query(gt=0, le=1, description="A point of the curve.")] = None,
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    limit: Annotated[int, Query(ge=1, le=MOST_LISTED)] = 12,
) -> CasePage:
    """The photos behind a figure, with truth and predictions, those that cost the most AP first."""

    def page() -> CasePage:
        outcomes = Outcomes(served.store, runs, task)
        if (run := of or later or runs[-1]) not in runs:
            raise unknown("compared run", run, runs)
        own = of or len(outcomes.runs) == 1
        behind = outcomes.behind(run, kind, recall) if own else outcomes.behind_difference(run)
        return CasePage(outcomes.cases(behind.slice(offset, limit)), len(behind))

    return await served.querying.run(page)
