"""The flow `nightly`."""

from ..score import ScoreSummary
from .build import build_in_tasks
from .jobs import job_flow
from .parameters import Flag, Location, Names, Text, Texts
from .score import score_in_tasks


def build_then_score(
    photos: Location | None = None,
    store: Location | None = None,
    dataset: Text = "default",
    labels: Location | None = None,
    task: Texts = (),
    detector: Text | None = None,
    encoder: Names = (),
    max_boxes: int | None = None,
    min_confidence: float | None = None,
    depth: Flag = False,
    retry_failed: Flag = False,
    model: Text | None = None,
    run: Text | None = None,
    keep_top: int = 100,
    replace: Flag = False,
    llm: Text | None = None,
) -> ScoreSummary:
    """Builds the photos that are new, then scores all of the dataset's tasks on them."""
    build_in_tasks(
        photos,
        store,
        dataset,
        labels,
        task,
        detector,
        encoder,
        max_boxes=max_boxes,
        min_confidence=min_confidence,
        depth=depth,
        retry_failed=retry_failed,
        llm=llm,
    )
    return score_in_tasks(dataset, store, model, run, keep_top=keep_top, replace=replace, llm=llm)


nightly = job_flow("nightly", build_then_score)
