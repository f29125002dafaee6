"""`affordex watch`."""

import json
import signal
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from .. import options
from ..terminal import counted, say

if TYPE_CHECKING:
    from ...pipelines.watch import WatchedFrame


def watch(
    tasks: Annotated[list[str], Argument(metavar="TEXT...", help="Purposes or names, each in quotes.")],
    source: Annotated[
        str, Option("--camera", "--video", metavar="SOURCE", help="A camera's number or device, a file or a URL.")
    ] = "0",
    model: options.Model = None,
    encoder: Annotated[list[str] | None, Option(metavar="NAME", help="`regions` alone is the fastest.")] = None,
    top: Annotated[int, Option(metavar="N", help="At most this many boxes a task.")] = 3,
    min_score: options.MinScore = None,
    near_misses: options.NearMisses = False,
    as_json: Annotated[bool, Option("--json", help="Print one JSON line a frame.")] = False,
    out: Annotated[Path | None, Option(metavar="VIDEO", help="Save the frames with their boxes drawn.")] = None,
    every_frame: Annotated[bool, Option("--every-frame", help="Drop no frame of a file.")] = False,
    frames: Annotated[int | None, Option(metavar="N", min=1, help="Stop after looking at this many.")] = None,
    depth: Annotated[bool, Option("--depth", help="The frames are 16-bit depth maps.")] = False,
    overwrite: options.Overwrite = False,
    store: options.Store = None,
) -> None:
    """Look for tasks in a camera or a video, and show the boxes in a window or as JSON lines."""
    from ...pipelines.watch import watch as job
    from ..window import open_window

    window = None if as_json or out else open_window(f"Affordex: {', '.join(tasks)}")
    sightings = job(
        tasks,
        source,
        model=model,
        store=store,
        encoders=encoder or (),
        depth=depth,
        top=top,
        min_score=min_score,
        near_misses=near_misses,
        every_frame=every_frame,
        out=out,
        overwrite=overwrite,
    )
    # A service is stopped with SIGTERM, and its video must still be finished.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    seen = dropped = 0
    with suppress(KeyboardInterrupt), closing(sightings):
        for sighting in islice(sightings, frames):
            seen, dropped = seen + 1, dropped + sighting.dropped
            if as_json or not (window or out):
                print(_line(sighting), flush=True)
            if window:
                window.show(sighting.picture())
                if not window.is_open:
                    break
    say(f"Looked at {counted(seen, 'frame')} and dropped {dropped:,}." + (f" Saved {out}." if out and seen else ""))


def _line(sighting: "WatchedFrame") -> str:
    matches = [
        {"task": task, "rank": rank}
        | {side: round(getattr(match, side), 1) for side in "xywh"}
        | {"score": round(match.score, 4)}
        | {name: getattr(match, name) for name in ("reason", "object", "stand_in", "near_miss")}
        for task, found in sighting.matches.items()
        for rank, match in enumerate(found, 1)
    ]
    width, height = sighting.photo.size
    when = {"frame": sighting.frame, "seconds": round(sighting.seconds, 3), "dropped": sighting.dropped}
    outcomes = {task: answer.outcome for task, answer in sighting.answers.items()}
    return json.dumps(when | {"width": width, "height": height, "matches": matches, "outcomes": outcomes})
