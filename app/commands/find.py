"""`affordex find`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ...domain.errors import UsageError
from .. import options
from ..terminal import counted, say, show_table

if TYPE_CHECKING:
    from ...pipelines.find import Answer


def find(
    text: Annotated[str | None, Argument(help="A purpose, such as 'open a parcel', or an object's name.")] = None,
    audio: Annotated[
        Path | None, Option(metavar="FILE", help="Take the task from a recording of up to 30 seconds, in English.")
    ] = None,
    dataset: Annotated[str | None, Option(metavar="NAME", help="Default: `default`, or the only one.")] = None,
    photo: Annotated[Path | None, Option(metavar="FILE", help="Look in this photo, which need not be built.")] = None,
    model: options.Model = None,
    top: Annotated[int, Option(metavar="N", help="Show at most this many.")] = 10,
    as_json: Annotated[bool, Option("--json", help="Print one JSON array.")] = False,
    out: Annotated[Path | None, Option(metavar="PICTURE", help="Save the photos with their boxes drawn.")] = None,
    depth: options.Depth = False,
    llm: options.Llm = None,
    overwrite: options.Overwrite = False,
    store: options.Store = None,
) -> None:
    """Find the objects that suit a task, best first."""
    from ...pipelines.find import find as run
    from ...pipelines.output.pictures import check_picture_path, save_picture
    from ..progress import ShownStages

    if out:
        check_picture_path(out, overwrite)
    text = _asked(text, audio)
    answer = run(
        text,
        store=store,
        dataset=dataset,
        photo=photo,
        model=model,
        top=top,
        depth=depth,
        llm=llm,
        stages=ShownStages(),
    )
    if as_json:
        rows = [
            {"rank": rank, "task": answer.entry.task, **asdict(match)} for rank, match in enumerate(answer.matches, 1)
        ]
        print(json.dumps(rows, indent=2))
    if not as_json or not answer.matches:
        show_answer(answer)
    if out and answer.matches:
        save_picture(answer.matches, out, depth=answer.depth, overwrite=overwrite)
        say(f"Saved {out}.")
    elif out:
        say(f"{out} was not written.")


def show_answer(answer: "Answer", title: str | None = None) -> None:
    task, objects = answer.entry.task, answer.entry.objects
    if answer.matches:
        rows = (
            (
                rank,
                f"{match.score:.2f}",
                _short(match.path),
                f"{match.x:.0f},{match.y:.0f},{match.w:.0f},{match.h:.0f}",
                match.reason,
            )
            for rank, match in enumerate(answer.matches, 1)
        )
        show_table(["rank", "score", "photo", "box (x,y,w,h)", "reason"], rows, title)
    elif objects:
        say(f"Nothing in {counted(answer.photos, 'photo')} suits {task!r}. It would take: {', '.join(objects[:4])}.")
    else:
        say(f"Nothing suits: Affordex does not know the task {task!r}. Try other words, or name an object.")


def _asked(text: str | None, audio: Path | None) -> str:
    if text is not None and audio:
        raise UsageError("Give the task as text or as --audio, not both.")
    if text is not None:
        return text
    if not audio:
        raise UsageError("Give a task, such as 'open a parcel', or a recording of one with --audio.")
    from ...pipelines.speech import transcribe

    heard = transcribe(audio)
    say(f'Heard: "{heard}"')
    return heard


def _short(path: str) -> str:
    for base, prefix in ((Path.cwd(), ""), (Path.home(), "~/")):
        if Path(path).is_relative_to(base):
            return f"{prefix}{Path(path).relative_to(base)}"
    return path
