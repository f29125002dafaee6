"""The flow `score-batch`."""

from ..score import ScoreSummary, score
from .artifacts import leave_summary
from .jobs import job_flow
from .parameters import Boxes, Flag, Location, Text, Texts
from .runners import flow_stages


def score_in_tasks(
    dataset: Text = "default",
    store: Location | None = None,
    model: Text | None = None,
    run: Text | None = None,
    task: Texts = (),
    wording: Location | None = None,
    boxes: Boxes = "detected",
    keep_top: int = 100,
    replace: Flag = False,
    llm: Text | None = None,
    where: Text | None = None,
) -> ScoreSummary:
    """Scores what is new in a dataset and evaluates it, as `affordex score` does."""
    with flow_stages() as stages:
        summary = score(
            dataset,
            store=store,
            model=model or None,
            run=run,
            tasks=task,
            wording=wording,
            where=where,
            boxes=boxes,
            keep_top=keep_top,
            replace=replace,
            llm=llm,
            stages=stages,
        )
    leave_summary("score", summary, store)
    return summary


score_batch = job_flow("score-batch", score_in_tasks)
