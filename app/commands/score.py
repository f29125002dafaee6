"""`affordex score`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from .. import options
from ..terminal import counted, say
from .build import show_unknown
from .evaluate import show_task_ap


def score(
    dataset: options.Dataset = "default",
    model: options.Model = None,
    run: Annotated[str | None, Option(metavar="NAME", help="The run's name. Default: the model's.")] = None,
    task: options.Tasks = None,
    wording: Annotated[
        Path | None, Option(metavar="CSV", help="Ask the tasks of the column `task` in the words of `text`.")
    ] = None,
    where: options.Where = None,
    boxes: Annotated[
        Literal["detected", "true"], Option(help="The detector's boxes, or the labelled ones.")
    ] = "detected",
    keep_top: Annotated[int, Option(metavar="N", help="Predictions to keep for each task and photo.")] = 100,
    replace: options.Replace = False,
    llm: options.Llm = None,
    store: options.Store = None,
) -> None:
    """Score a dataset's tasks as a run, and evaluate it where there are labels. Only what is new is scored."""
    from ...pipelines.score import score as job
    from ..progress import ShownStages

    summary = job(
        dataset,
        store=store,
        model=model,
        run=run,
        tasks=task or (),
        wording=wording,
        where=where,
        boxes=boxes,
        keep_top=keep_top,
        replace=replace,
        llm=llm,
        stages=ShownStages(),
    )
    say(
        f"Run {summary.run}: {counted(summary.tasks, 'task')}: {counted(summary.scored, 'pair')} scored, "
        f"{summary.already_done:,} already done, in {summary.seconds:.1f} s."
    )
    if summary.unbuilt:
        say(f"Left out {counted(summary.unbuilt, 'pair')} whose photos are not fully built. Run the build again.")
    show_unknown(summary.unknown_tasks)
    show_task_ap(summary.task_ap)
