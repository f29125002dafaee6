"""The flow `build-features`."""

import os

from prefect import get_run_logger

from ..build import BuildSummary, build
from .artifacts import leave_summary
from .jobs import job_flow
from .parameters import Flag, Location, Names, Text, Texts
from .runners import flow_stages
from .tasks import TaskStages


def build_in_tasks(
    photos: Location | None = None,
    store: Location | None = None,
    dataset: Text = "default",
    labels: Location | None = None,
    task: Texts = (),
    detector: Text | None = None,
    encoder: Names = (),
    detections: Location | None = None,
    max_boxes: int | None = None,
    min_confidence: float | None = None,
    exact: Flag | None = None,
    depth: Flag = False,
    retry_failed: Flag = False,
    llm: Text | None = None,
    reapply_labels: Flag = False,
    gps: Flag | None = None,
    metadata: Location | None = None,
) -> BuildSummary:
    """Turns photos and labels into features, as `affordex build` does."""
    with flow_stages() as stages:
        summary = build(
            os.environ.get("AFFORDEX_PHOTOS") if photos is None else photos,
            store=store,
            dataset=dataset,
            labels=labels,
            tasks=task,
            detector=detector or None,
            encoders=encoder,
            detections=detections,
            max_boxes=max_boxes,
            min_confidence=min_confidence,
            exact=exact,
            depth=depth,
            metadata=metadata,
            gps=gps,
            retry_failed=retry_failed,
            reapply_labels=reapply_labels,
            llm=llm,
            stages=stages,
        )
    if summary.missing and type(stages) is not TaskStages:
        get_run_logger().warning("%d photos were not found. Each node needs them at the same path.", summary.missing)
    leave_summary("build", summary, store)
    return summary


build_features = job_flow("build-features", build_in_tasks)
