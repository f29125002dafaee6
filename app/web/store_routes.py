"""What the store holds, and how its runs did."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query

from ...pipelines.compare import compare
from ...pipelines.page import overview
from ...pipelines.page.cases import CasePage, Kind, Outcomes
from ...pipelines.page.review import Review, review
from .guard import MAX_UPLOAD
from .served import Shared

router = APIRouter(tags=["store and runs"])

Runs = Annotated[
    list[str], Query(alias="run", min_length=1, max_length=6, description="Later runs are compared with the first.")
]


@dataclass(frozen=True)
class Offer(overview.Choices):
    max_upload: int = MAX_UPLOAD
    """In bytes."""


@router.get("/choices")
async def choices(served: Shared) -> Offer:
    """The names of the datasets, models and runs."""
    return Offer(**vars(await served.querying.run(overview.choices, served.gallery)))


@router.get("/store")
async def store(served: Shared) -> overview.Overview:
    """Counts, builds and failures."""
    return await served.querying.run(overview.overview, served.store)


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
    of: Annotated[
        str | None, Query(description="Whose figure. Without it, the difference of the first and last run.")
    ] = None,
    task: str | None = None,
    kind: Kind | None = None,
    recall: Annotated[float | None, Query(gt=0, le=1, description="A point of the curve.")] = None,
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    limit: Annotated[int, Query(ge=1, le=200)] = 12,
) -> CasePage:
    """The photos behind a figure, with truth and predictions, the most telling first."""

    def page() -> CasePage:
        outcomes = Outcomes(served.store, runs, task)
        behind = outcomes.behind(of or (runs[0] if len(runs) == 1 else None), kind=kind, recall=recall)
        return CasePage(outcomes.cases(behind.slice(offset, limit)), len(behind))

    return await served.querying.run(page)
