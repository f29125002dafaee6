"""`affordex evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ...domain.errors import UsageError
from .. import options
from ..terminal import counted, say, show_table

if TYPE_CHECKING:
    import polars as pl

FIGURES = ["ap50", "ap", "ap50_selected"]
COUNTS = ["positives", "photos"]


def evaluate(
    runs: Annotated[list[str] | None, Argument(metavar="RUN...", help="The runs to evaluate.")] = None,
    predictions: Annotated[
        Path | None,
        Option(metavar="FILE", help="Import COCO results first, as the first RUN or under the file's name."),
    ] = None,
    dataset: Annotated[str, Option(metavar="NAME", help="The dataset that --predictions is about.")] = "default",
    replace: options.Replace = False,
    store: options.Store = None,
) -> None:
    """Show each task's average precision."""
    from ...pipelines import evaluate as job

    runs = runs or ([predictions.stem] if predictions else [])
    if not runs:
        raise UsageError("Name a run, or give --predictions. `affordex status` lists the runs.")
    if predictions:
        left_out = job.import_predictions(predictions, run=runs[0], dataset=dataset, store=store, replace=replace)
        if left_out:
            say(f"Left out {counted(left_out, 'prediction')} about photos or tasks that the labels do not judge.")
    show_task_ap(job.evaluate(runs, store=store))


def show_task_ap(task_ap: "pl.DataFrame") -> None:
    for (run,), rows in task_ap.group_by("run", maintain_order=True):
        means = ("mean", *rows.select(FIGURES).mean().row(0), None, None)
        show_table(["task", *FIGURES, *COUNTS], [*rows.select("task", *FIGURES, *COUNTS).rows(), means], f"Run {run}")
        if rows["stale"].any():
            say(f"The run {run} is stale: it no longer covers the dataset's pairs. Score it again.")
        if missing := rows["photos_missing"].sum():
            say(f"The photo is missing in {counted(int(missing), 'pair')}. Their labels count as missed.")
        if seen := rows["photos_seen_in_training"].sum():
            say(f"The model was trained on the photos of {counted(int(seen), 'pair')}, so these figures flatter it.")
