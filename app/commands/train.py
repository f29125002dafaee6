"""`affordex train`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .. import options
from ..terminal import counted, say
from .evaluate import show_task_ap


def train(
    scorer: Annotated[str, Argument(metavar="SCORER", help="context, taskclip or hd.")],
    name: Annotated[str, Option("--name", metavar="MODEL", help="The model's name.")],
    dataset: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A dataset with labels or marks. May be repeated. Default: default."),
    ] = None,
    purposes: Annotated[
        Path | None, Option(metavar="CSV", help="Other words for the tasks, in the columns `task` and `text`.")
    ] = None,
    folds: Annotated[
        int | None, Option(metavar="K", help="Also write a run in which each photo's model never saw it.")
    ] = None,
    hold_out: Annotated[
        list[str] | None, Option(metavar="TASK", help="Leave a task out of training. May be repeated.")
    ] = None,
    where: options.Where = None,
    preset: Annotated[str | None, Option(metavar="NAME", help="A named set of settings.")] = None,
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting. May be repeated.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same model and folds.")] = 0,
    replace: options.Replace = False,
    llm: options.Llm = None,
    store: options.Store = None,
) -> None:
    """Train a model on labels and stored features. No photo is opened."""
    from ...models import SCORERS
    from ...pipelines.train import train as job
    from ...pipelines.training.settings import split_assignments
    from ..progress import ShownStages

    summary = job(
        scorer,
        dataset or ["default"],
        name=name,
        store=store,
        folds=folds,
        preset=preset,
        settings=split_assignments(assignments or ()),
        seed=seed,
        hold_out=hold_out or (),
        where=where,
        purposes=purposes,
        replace=replace,
        llm=llm,
        stages=ShownStages(),
    )
    tasks, pairs = ("tool", "example") if SCORERS[scorer].learns_from == "enrolments" else ("task", "pair")
    state = "was trained already" if summary.already_done else f"trained in {summary.seconds:.1f} s"
    say(f"Model {summary.model}: {counted(summary.tasks, tasks)}, {counted(summary.pairs, pairs)}, {state}.")
    if summary.held_out:
        say(f"Held out: {', '.join(summary.held_out)}.")
    if summary.without_preferred:
        say(f"Not learned, since no box is preferred: {', '.join(summary.without_preferred)}.")
    if summary.runs:
        show_task_ap(summary.task_ap)
