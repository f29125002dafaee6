"""`affordex export`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from ...domain.errors import UsageError
from .. import options
from ..terminal import counted, say, show_table


def export(
    out: Annotated[Path, Option(metavar="PATH", help="A file; a folder for yolo, coco-tasks and --views.")],
    run: Annotated[str | None, Argument(metavar="[RUN]", help="The run whose predictions to write.")] = None,
    form: Annotated[
        Literal["coco", "coco-results", "coco-annotations", "coco-tasks", "yolo", "csv", "parquet"] | None,
        Option("--format", help="coco is results for a run, and annotations for labels. Default: by PATH's ending."),
    ] = None,
    dataset: Annotated[str | None, Option(metavar="NAME", help="Write this dataset's labels instead.")] = None,
    views: Annotated[bool, Option("--views", help="Write every SQL view as a Parquet file instead.")] = False,
    view: Annotated[list[str] | None, Option(metavar="NAME", help="Write only this view. May be repeated.")] = None,
    task: options.Tasks = None,
    where: options.Where = None,
    selected: Annotated[bool, Option("--selected", help="Only the boxes that the model selected.")] = False,
    min_score: Annotated[float | None, Option(metavar="S", help="Only the boxes with this score or more.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace files of the same name.")] = False,
    store: options.Store = None,
) -> None:
    """Write predictions or labels for other tools, with your own ids and file names, or the views as Parquet."""
    from ...pipelines import export as job
    from ..progress import ShownStages

    if views or view:
        if (
            run
            or dataset
            or task
            or where is not None
            or selected
            or min_score is not None
            or form not in (None, "parquet")
        ):
            raise UsageError("--views writes whole views as Parquet. It takes no run, dataset, filter or other format.")
        counts = job.export_views(out, views=view or (), overwrite=overwrite, store=store, stages=ShownStages())
        show_table(["view", "rows"], counts.items())
        say(f"Wrote {counted(len(counts), 'Parquet file')} to {out}.")
        return
    summary = job.export(
        run,
        out=out,
        format=form,
        dataset=dataset,
        tasks=task or (),
        where=where,
        selected=selected,
        min_score=min_score,
        overwrite=overwrite,
        store=store,
        stages=ShownStages(),
    )
    say(f"Wrote {counted(summary.boxes, 'box')} of {counted(summary.photos, 'photo')} to {out}, as {summary.format}.")
    for note in summary.notes:
        say(note)
