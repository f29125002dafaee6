"""The flow `nightly`."""

import inspect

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
    detections: Location | None = None,
    exact: Flag | None = None,
    reapply_labels: Flag = False,
    gps: Flag | None = None,
    metadata: Location | None = None,
) -> ScoreSummary:
    """Builds the photos that are new, then scores all of the dataset's tasks on them."""
    given = locals()
    build_in_tasks(**{name: given[name] for name in inspect.signature(build_in_tasks).parameters})
    return score_in_tasks(dataset, store, model, run, keep_top=keep_top, replace=replace, llm=llm)


nightly = job_flow("nightly", build_then_score)
