"""`affordex enroll`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ...domain.errors import UsageError
from .. import options
from ..terminal import counted, say, short_path, show_table


def enroll(
    tool: Annotated[str, Option(metavar="TEXT", help="The tool's name. Any text will do, a part number too.")],
    photos: Annotated[list[Path] | None, Argument(help="Photos of the tool, or a folder of them.")] = None,
    purpose: Annotated[list[str] | None, Option(metavar="TEXT", help="What it is for. May be repeated.")] = None,
    box: Annotated[
        list[str] | None,
        Option(
            metavar="X,Y,W,H", help="Where it is, once for each photo. Default: the object that they have in common."
        ),
    ] = None,
    model: Annotated[
        str | None, Option(metavar="NAME", help="The model to teach. Default: the one that a plain `find` uses.")
    ] = None,
    remove: Annotated[
        bool, Option("--remove", help="Take back the tool, or only the PHOTOS and --purpose given.")
    ] = False,
    out: Annotated[
        Path | None, Option(metavar="PICTURE", help="Save the photos with the boxes that were taken.")
    ] = None,
    encoder: Annotated[
        list[str] | None, Option(metavar="NAME", help="For a new model. `regions` alone is the fastest.")
    ] = None,
    depth: options.Depth = False,
    overwrite: options.Overwrite = False,
    store: options.Store = None,
) -> None:
    """Teach a tool from a few photos, or remove one."""
    from ...pipelines.enroll import enroll as job
    from ...pipelines.enroll import remove_tool
    from ...pipelines.output.pictures import check_picture_path, save_picture

    if remove:
        if box or out or encoder:
            raise UsageError("--remove takes no --box, --out or --encoder.")
        left = remove_tool(tool, photos=photos or (), purposes=purpose or (), model=model, store=store, depth=depth)
        parts = [counted(len(own), noun) for own, noun in ((photos, "photo"), (purpose, "purpose")) if own]
        what = f"{' and '.join(parts)} of {tool!r}" if parts else repr(tool)
        say(f"Removed {what}. " + (f"Still enrolled: {', '.join(left)}." if left else "No tool is left."))
        return
    if out:
        check_picture_path(out, overwrite)
    boxes = [_numbers(text) for text in box or ()]
    summary = job(
        photos or (),
        tool,
        purposes=purpose or (),
        boxes=boxes,
        model=model,
        store=store,
        depth=depth,
        encoders=encoder or (),
    )
    taken = [(short_path(box.path), f"{box.x:.0f},{box.y:.0f},{box.w:.0f},{box.h:.0f}") for box in summary.taken]
    show_table(["photo", "box taken (x,y,w,h)"], taken)
    say(
        f"Enrolled {summary.tool!r} in the model {summary.model}: {counted(summary.added, 'new example')}, "
        f"{summary.examples} in all, in {summary.seconds:.1f} s. It knows {counted(len(summary.tools), 'tool')}."
    )
    if out:
        save_picture(summary.taken, out, [summary.tool] * len(taken), summary.depth, overwrite)
        say(f"Saved {out}.")


def _numbers(text: str) -> list[float]:
    try:
        x, y, w, h = map(float, text.split(","))
    except ValueError:
        raise UsageError(f"--box takes four numbers, X,Y,W,H, not {text!r}.") from None
    return [x, y, w, h]
