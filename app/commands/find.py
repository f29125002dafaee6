"""`affordex find`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ...domain.errors import UsageError
from .. import options
from ..terminal import counted, say, short_path, show_table

if TYPE_CHECKING:
    from ...pipelines.retrieval.ranking import Answer, Match

Dataset = Annotated[str | None, Option(metavar="NAME", help="Default: `default`, or the only one.")]
Top = Annotated[int, Option(metavar="N", help="Show at most this many.")]
Json = Annotated[bool, Option("--json", help="Print one JSON array.")]
Picture = Annotated[Path | None, Option(metavar="PICTURE", help="Save the photos with their boxes drawn.")]


def find(
    text: Annotated[str | None, Argument(help="A purpose, such as 'open a parcel', or an object's name.")] = None,
    audio: Annotated[
        Path | None, Option(metavar="FILE", help="Take the task from a recording of up to 30 seconds, in English.")
    ] = None,
    dataset: Dataset = None,
    photo: Annotated[Path | None, Option(metavar="FILE", help="Look in this photo, which need not be built.")] = None,
    where: options.Where = None,
    model: options.Model = None,
    top: Top = 10,
    min_score: options.MinScore = None,
    near_misses: options.NearMisses = False,
    as_json: Json = False,
    explain: Annotated[
        bool, Option("--explain", help="Print one JSON object, with the outcome beside the matches.")
    ] = False,
    out: Picture = None,
    depth: options.Depth = False,
    llm: options.Llm = None,
    overwrite: options.Overwrite = False,
    store: options.Store = None,
) -> None:
    """Find the objects that suit a task, best first."""
    from ...pipelines.find import find as run
    from ...pipelines.output.pictures import check_picture_path
    from ..progress import ShownStages

    if out:
        check_picture_path(out, overwrite)
    text = _asked(text, audio)
    answer = run(
        text,
        store=store,
        dataset=dataset,
        photo=photo,
        where=where,
        model=model,
        top=top,
        min_score=min_score,
        near_misses=near_misses,
        depth=depth,
        llm=llm,
        stages=ShownStages(),
    )
    rows = [{"rank": rank, "task": answer.entry.task, **asdict(match)} for rank, match in enumerate(answer.matches, 1)]
    if explain:
        about = {"outcome": answer.outcome, "unused": answer.unused, "objects": answer.entry.objects}
        print(json.dumps({"task": answer.entry.task, **about, "photos": answer.photos, "matches": rows}, indent=2))
    elif as_json:
        print(json.dumps(rows, indent=2))
    show_answer(answer, table=not (as_json or explain))
    save_matches(answer.matches, out, answer.depth, overwrite)


def save_matches(matches: "list[Match]", out: Path | None, depth: bool, overwrite: bool) -> None:
    from ...pipelines.output.pictures import save_picture

    if out and matches:
        save_picture(matches, out, depth=depth, overwrite=overwrite)
    if out:
        say(f"Saved {out}." if matches else f"{out} was not written.")


def show_matches(matches: "list[Match]", title: str | None = None) -> None:
    rows = (
        (
            "near miss" if match.near_miss else rank,
            f"{match.score:.2f}",
            short_path(match.path),
            f"{match.x:.0f},{match.y:.0f},{match.w:.0f},{match.h:.0f}",
            match.reason,
        )
        for rank, match in enumerate(matches, 1)
    )
    show_table(["rank", "score", "photo", "box (x,y,w,h)", "reason"], rows, title)


def show_answer(answer: "Answer", title: str | None = None, table: bool = True) -> None:
    task, objects = answer.entry.task, answer.entry.objects
    if answer.outcome == "not understood":
        say(f"The request {task!r} was not understood. Say it in other English words, or name an object.")
    elif answer.outcome == "not there":
        from ...features.language.requests import understand

        conditions = f" ({asked})" if (asked := str(understand(task).conditions)) else ""
        sought = f" Looked for: {', '.join(objects[:4])}{conditions}." if objects else ""
        say(f"Nothing in {counted(answer.photos, 'photo')} suits {task!r}.{sought}")
    if table and answer.matches:
        show_matches(answer.matches, title)
    if answer.unused:
        say(f"These words were not used: {answer.unused}.")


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
