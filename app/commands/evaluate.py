"""`affordex evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ...domain.errors import UsageError
from .. import options
from ..terminal import counted, say, show_table

if TYPE_CHECKING:
    import polars as pl

    from ...pipelines.compare import Comparison

FIGURES = ["ap50", "ap", "ap50_selected"]
DECIDED = ["ap50_selected", "precision", "recall"]
COUNTS = ["positives", "photos"]


def evaluate(
    runs: Annotated[
        list[str] | None, Argument(metavar="RUN...", help="The runs. Later ones are compared with the first.")
    ] = None,
    predictions: Annotated[
        Path | None,
        Option(
            metavar="FILE|FOLDER|GLOB",
            help="Import Parquet, CSV or COCO results first, as the first RUN or under their name.",
        ),
    ] = None,
    dataset: Annotated[str, Option(metavar="NAME", help="The dataset that --predictions is about.")] = "default",
    task: Annotated[
        list[str] | None,
        Option(metavar="TEXT", help="A task that --predictions answers. May be repeated. Default: all."),
    ] = None,
    where: options.Where = None,
    by: Annotated[str | None, Option(metavar="COLUMN", help="Break AP down by a column of the metadata.")] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the result, as .png, .svg or .pdf.")] = None,
    report: Annotated[
        Path | None, Option(metavar="FILE", help="Write the runs' page, photos included, as one .html file.")
    ] = None,
    samples: Annotated[int, Option(metavar="N", min=1, max=100_000, help="How many bootstrap draws.")] = 1000,
    seed: Annotated[int, Option(metavar="N", min=0, help="Seeds the draws.")] = 0,
    replace: options.Replace = False,
    overwrite: options.Overwrite = False,
    store: options.Store = None,
) -> None:
    """Show each task's average precision with its interval, and how runs differ."""
    from ...pipelines import evaluate as job
    from ...pipelines.compare import Stale, compare
    from ..plot import check_plot_path, save_plot
    from ..progress import ShownStages
    from ..web.report import check_report_path, save_report

    runs = runs or ([predictions.stem] if predictions else [])
    if not runs:
        raise UsageError("Name a run, or give --predictions. `affordex status` lists the runs.")
    if task and not predictions:
        raise UsageError("--task is for --predictions.")
    if (by is not None and (plot or report)) or (where is not None and report):
        raise UsageError("--by draws no --plot, and a --report shows all photos, without --where or --by.")
    if plot:
        check_plot_path(plot, overwrite)
    if report:
        check_report_path(report, store, overwrite)
    stages = ShownStages()
    if predictions:
        job.check_slices(store, dataset, where, by)
        left_out = job.import_predictions(
            predictions, run=runs[0], dataset=dataset, tasks=task or (), store=store, replace=replace, stages=stages
        )
        if left_out:
            say(f"Left out {counted(left_out, 'prediction')} about photos or tasks that the labels do not judge.")
    if by is not None:
        show_breakdown(job.evaluate(runs, store=store, where=where, by=by, stages=stages))
        return
    try:
        comparison = compare(runs, store=store, where=where, samples=samples, seed=seed, stages=stages)
    except Stale as error:
        if len(runs) > 1 or plot or report:
            raise
        show_task_ap(error.task_ap)
        return
    show_comparison(comparison)
    if plot:
        save_plot(comparison, plot, overwrite)
        say(f"Wrote {plot}.")
    if report:
        say(f"Wrote {report}. {save_report(comparison, report, store, overwrite)}")


def show_task_ap(task_ap: "pl.DataFrame") -> None:
    for (run,), rows in task_ap.group_by("run", maintain_order=True):
        means = ("mean", *rows.select(FIGURES).mean().row(0), None, None)
        show_table(["task", *FIGURES, *COUNTS], [*rows.select("task", *FIGURES, *COUNTS).rows(), means], f"Run {run}")
        _show_cautions(run, rows)


def show_breakdown(task_ap: "pl.DataFrame") -> None:
    """`task_ap` has the column that it is broken down by in second place."""
    by = task_ap.columns[1]
    for (run,), of_run in task_ap.group_by("run", maintain_order=True):
        rows = []
        for (value,), own in of_run.group_by(of_run[by], maintain_order=True):
            shown = "(none)" if value is None else str(value)
            rows += [(shown, *row) for row in own.select("task", *FIGURES, *COUNTS).iter_rows()]
            rows.append((shown, "mean", *own.select(FIGURES).mean().row(0), own["positives"].sum(), None))
        show_table([by, "task", *FIGURES, *COUNTS], rows, f"Run {run}")
        _show_cautions(run, of_run)


def show_comparison(comparison: "Comparison") -> None:
    first, interval = comparison.runs[0], f"{comparison.level:.0%} interval"
    for run in comparison.runs:
        measured = comparison.task_ap.filter(run=run).join(comparison.figures, "task", "semi")
        others = {task: rest for task, *rest in measured.select("task", "ap", *COUNTS).iter_rows()}
        others[None] = [measured["ap"].mean(), None, None]
        rows = []
        for task, of_task in _by_task(comparison.figures, run).items():
            (ap50, low, high), (ap, *counts) = of_task["ap50"], others[task]
            decided = [of_task[metric][0] for metric in DECIDED]
            rows.append([task or "mean", ap50, _span(low, high), ap, *decided, *counts])
        show_table(["task", "ap50", interval, "ap", *DECIDED, *COUNTS], rows, f"Run {run}")
        _show_cautions(run, measured)
        print()
    for run in comparison.runs[1:]:
        rows = []
        for task, of_task in _by_task(comparison.differences, run).items():
            ap50, low, high = of_task["ap50"]
            better = None if low is None else run if low > 0 else first if high < 0 else "unclear"
            rows.append([task or "mean", ap50, _span(low, high), better, *(of_task[metric][0] for metric in DECIDED)])
        show_table(["task", "ap50", interval, "better", *DECIDED], rows, f"{run} minus {first}")
        print()
    if comparison.tasks_left_out:
        say(f"Left out the tasks that not every run has: {', '.join(comparison.tasks_left_out)}.")
    say(f"Intervals are from {counted(comparison.samples, 'draw')} of {counted(comparison.photos, 'photo')}.")


def _by_task(figures: "pl.DataFrame", run: str) -> dict[str | None, dict[str, list[Any]]]:
    tasks: dict[str | None, dict[str, list[Any]]] = {}
    for task, metric, *numbers in figures.filter(run=run).drop("run").iter_rows():
        tasks.setdefault(task, {})[metric] = [number and round(number, 4) for number in numbers]
    return tasks


def _span(low: float | None, high: float | None) -> str | None:
    return None if low is None else f"{low:6.3f} to {high:6.3f}"


def _show_cautions(run: str, task_ap: "pl.DataFrame") -> None:
    if task_ap["stale"].any():
        say(f"The run {run} is stale: it no longer covers the dataset's pairs. Score it again.")
    if missing := task_ap["photos_missing"].sum():
        say(f"The photo is missing in {counted(int(missing), 'pair')}. Their labels count as missed.")
    if seen := task_ap["photos_seen_in_training"].sum():
        say(f"The model was trained on the photos of {counted(int(seen), 'pair')}, so these figures flatter it.")
