"""`affordex similar`."""

import json
from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

from ...domain.errors import UsageError
from .. import options
from .find import Dataset, Json, Picture, Top, save_matches, show_matches


def similar(
    photo: Annotated[str, Argument(help="Any photo, or a stored one's id or file name.")],
    box: Annotated[
        str | None, Option(metavar="X,Y,W,H|ID", help="In pixels, or a stored box_id. Default: the whole photo.")
    ] = None,
    dataset: Dataset = None,
    encoder: Annotated[
        str | None, Option(metavar="NAME", help="One of the dataset's. Default: dinov2, else regions.")
    ] = None,
    where: options.Where = None,
    top: Top = 10,
    as_json: Json = False,
    out: Picture = None,
    overwrite: options.Overwrite = False,
    store: options.Store = None,
) -> None:
    """Find the objects that look most like the one in a box, best first."""
    from ...pipelines.output.pictures import check_picture_path
    from ...pipelines.similar import similar as run
    from ..progress import ShownStages

    if out:
        check_picture_path(out, overwrite)
    found = run(
        photo, _box(box), store=store, dataset=dataset, encoder=encoder, where=where, top=top, stages=ShownStages()
    )
    if as_json:
        print(json.dumps([{"rank": rank, **asdict(match)} for rank, match in enumerate(found.matches, 1)], indent=2))
    else:
        show_matches(found.matches)
    save_matches(found.matches, out, found.depth, overwrite)


def _box(text: str | None) -> int | list[float] | None:
    try:
        return None if text is None else [float(side) for side in text.split(",")] if "," in text else int(text)
    except ValueError:
        raise UsageError(f"--box takes X,Y,W,H or a box_id, not {text!r}.") from None
