"""`affordex task`."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from ...domain.tasks import TaskEntry
from .. import options
from ..terminal import counted, say, show_frame, show_table

task = Typer(no_args_is_help=True, rich_markup_mode=None, help="Show and correct what is known of a task.")

Text = Annotated[str, Argument(metavar="TEXT", help="The task, such as 'open a parcel'.")]


@task.command("list")
def list_(store: options.Store = None) -> None:
    """List the tasks that the store has an entry for."""
    from ...pipelines.tasks import list_tasks

    show_frame(list_tasks(store))


@task.command()
def show(
    text: Text,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    llm: options.Llm = None,
    store: options.Store = None,
) -> None:
    """Show the objects and attributes that a task is answered with."""
    from ...pipelines.tasks import show_task

    entry = show_task(text, store=store, llm=llm)
    print(json.dumps(asdict(entry))) if as_json else _show(entry)


@task.command("set")
def set_(
    text: Text,
    objects: Annotated[
        list[str] | None,
        Option("--object", metavar="NAME[=WEIGHT]", help="Replaces the objects. Repeat it, best first."),
    ] = None,
    attributes: Annotated[
        list[str] | None, Option("--attribute", metavar="PHRASE", help="Replaces the attributes. May be repeated.")
    ] = None,
    add: Annotated[
        list[str] | None, Option(metavar="NAME[=WEIGHT]", help="Adds an object, or reweighs it. Default weight: 1.")
    ] = None,
    remove: Annotated[list[str] | None, Option(metavar="TEXT", help="Takes an object or attribute out.")] = None,
    store: options.Store = None,
) -> None:
    """Correct a task's entry. Yours comes before an LLM's and the bank's. What you do not mention stays."""
    from ...pipelines.tasks import set_task

    lists = {"objects": _weighted(objects or ()), "add": _weighted(add or ())}
    _show(set_task(text, store=store, attributes=attributes or (), remove=remove or (), **lists))
    say("`find` uses this now, and a run when it is scored again. `affordex task undo` takes it back.")


@task.command()
def undo(text: Text, store: options.Store = None) -> None:
    """Take back your latest correction of a task."""
    from ...pipelines.tasks import undo_task

    _show(undo_task(text, store=store))


@task.command()
def reset(
    text: Text,
    to_bank: Annotated[bool, Option("--to-bank", help="Drop an LLM's entry too.")] = False,
    store: options.Store = None,
) -> None:
    """Take back all your corrections of a task."""
    from ...pipelines.tasks import reset_task

    _show(reset_task(text, store=store, to_bank=to_bank))


@task.command()
def history(text: Text, store: options.Store = None) -> None:
    """List every entry that a task has had."""
    from ...pipelines.tasks import task_history

    show_frame(task_history(text, store=store))


@task.command()
def reword(
    texts: Annotated[list[str] | None, Argument(metavar="TEXT...", help="Tasks. Default: the dataset's.")] = None,
    dataset: options.Dataset = "default",
    out: Annotated[Path | None, Option(metavar="CSV", help="Write them for --wording or --purposes.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the file if it exists.")] = False,
    llm: options.Llm = None,
    store: options.Store = None,
) -> None:
    """Have an LLM say tasks in other words."""
    from ...pipelines.tasks import reword_tasks

    rows = reword_tasks(texts or (), dataset=dataset, store=store, llm=llm, out=out, overwrite=overwrite)
    show_frame(rows)
    if out:
        say(f"Wrote {counted(len(rows), 'task')} to {out}.")


def _weighted(texts: Sequence[str]) -> dict[str, float | None]:
    objects: dict[str, float | None] = {}
    for text in texts:
        name, _, weight = text.rpartition("=")
        try:
            objects[name or text] = float(weight) if name else None
        except ValueError:
            objects[text] = None
    return objects


def _show(entry: TaskEntry) -> None:
    if not entry.objects:
        say(f"The bank does not know {entry.task!r}. Name its objects with `affordex task set`, or ask with --llm.")
        return
    objects = [("object", name, float(weight)) for name, weight in zip(entry.objects, entry.weights, strict=True)]
    attributes = [("attribute", phrase, None) for phrase in entry.attributes]
    show_table(["kind", "text", "weight"], objects + attributes, f"{entry.task} (source: {entry.source})")
