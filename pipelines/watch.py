"""Asks the same tasks of a camera's or a video's frames as they come."""

from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from ..domain.errors import AffordexError, UsageError
from ..domain.tasks import task_name
from ..features.images.photos import Photo
from ..features.images.video import Recorder, Video
from ..store.tables import Location
from .live import Finder
from .output.files import check_output
from .output.pictures import draw_boxes
from .retrieval.ranking import Answer, Match, Wanted


@dataclass(frozen=True)
class WatchedFrame:
    frame: int
    """Counted from 0, dropped frames included."""
    seconds: float
    """Since the first frame."""
    dropped: int
    """Frames skipped since the sighting before."""
    answers: dict[str, Answer]
    """By task."""
    photo: Photo

    @property
    def matches(self) -> dict[str, list[Match]]:
        """By task, best first."""
        return {task: answer.matches for task, answer in self.answers.items()}

    def picture(self) -> Image.Image:
        """The frame with its boxes drawn."""
        picture = self.photo.image.copy()
        answers = ([(match, f"{task} {match.score:.2f}") for match in found] for task, found in self.matches.items())
        draw_boxes(picture, *answers)
        return picture


def watch(
    tasks: Sequence[str],
    source: int | str | Path = 0,
    *,
    model: str | None = None,
    store: Location = None,
    encoders: Sequence[str] = (),
    depth: bool = False,
    top: int = 3,
    min_score: float | None = None,
    near_misses: bool = False,
    every_frame: bool = False,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> Generator[WatchedFrame]:
    """Runs until the source ends or the generator is closed. `out` is a video file for the frames with their boxes.

    Frames that come while one is being looked at are dropped, unless `every_frame` asks for all of a file.
    """
    names = list(dict.fromkeys(map(task_name, [tasks] if isinstance(tasks, str) else tasks)))
    if not names:
        raise UsageError("Give one or more tasks to watch for, such as 'open a parcel'.")
    wanted = vars(Wanted(top, min_score, near_misses))
    target = Path(out).expanduser() if out else None
    recorder, video = target and Recorder(target), Video(source)
    if every_frame and not video.is_file:
        raise UsageError("--every-frame is for a video file. A camera would fall ever further behind.")
    if target and target.exists() and video.is_file and target.samefile(Path(video.name).expanduser()):
        raise AffordexError(f"{target} is the video that is watched. Choose another name for the new one.")
    if target:
        check_output(target, None, overwrite, mark=Recorder.MARK)
    finder, last = Finder(model, store=store, encoders=encoders, depth=depth), -1
    depth = finder.settings.depth
    with ExitStack() as stack:
        if recorder:
            stack.callback(recorder.close)
        for shot in stack.enter_context(closing(video.every_shot() if every_frame else video.newest_shots())):
            pixels, dropped = shot.pixels(depth), shot.number - last - 1
            # A depth camera that is covered or still starting measures nothing.
            if depth and not pixels.any():
                continue
            frame, last = finder.see(pixels, "depth" if depth else "rgb"), shot.number
            sighting = WatchedFrame(
                last, shot.seconds, dropped, {task: frame.answer(task, **wanted) for task in names}, frame.photo
            )
            if recorder:
                recorder.add(sighting.picture(), shot.seconds)
            yield sighting
