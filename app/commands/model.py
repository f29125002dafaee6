"""`affordex model`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from .. import options
from ..terminal import counted, say, show_frame

model = Typer(help="List models, and take one to another machine as a file.", no_args_is_help=True)


@model.command("list")
def list_models(store: options.Store = None) -> None:
    """List the trained and enrolled models."""
    from ...pipelines.model_files import model_list

    show_frame(model_list(store))


@model.command()
def show(
    name: Annotated[str | None, Argument(help="An hd model. Default: the one that `enroll` teaches.")] = None,
    store: options.Store = None,
) -> None:
    """List a model's enrolled tools, with their examples and purposes."""
    from ...pipelines.enrolment.models import enrolled_tools

    show_frame(enrolled_tools(name, store=store))


@model.command()
def export(
    name: Annotated[str | None, Argument(help="The model. Default: the one that `enroll` teaches.")] = None,
    file: Annotated[Path | None, Argument(help="The file to write. Default: NAME.safetensors.")] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="The same as FILE.")] = None,
    overwrite: options.Overwrite = False,
    store: options.Store = None,
) -> None:
    """Write a model as one file, which needs nothing else from this store."""
    from ...domain.errors import UsageError
    from ...pipelines.model_files import export_model

    if file and out:
        raise UsageError("Give the file once.")
    written = export_model(name, file or out, store=store, overwrite=overwrite)
    say(f"Wrote {written.name} to {written.path}: {counted(len(written.tasks), 'task')}, {written.size / 1e6:.1f} MB.")


@model.command("import")
def import_file(
    file: Annotated[Path, Argument(help="A file that `affordex model export` wrote.")],
    name: Annotated[
        str | None,
        Option("--name", metavar="MODEL", help="Default: the name that it had. `enrolled` makes it the default."),
    ] = None,
    replace: options.Replace = False,
    store: options.Store = None,
) -> None:
    """Put an exported model in this store, which need not exist yet."""
    from ...pipelines.model_files import import_model

    read = import_model(file, name=name, store=store, replace=replace)
    say(f"Imported the {read.scorer} model {read.name}: {counted(len(read.tasks), 'task')}.")
