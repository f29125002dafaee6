"""Reads a camera, a stream or a video file, and writes a video file."""

import queue
import sys
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.error import FFmpegError
from PIL import Image

from ...domain.errors import AffordexError, UsageError

CODECS = {".mp4": "libx264", ".mov": "libx264", ".mkv": "libx264", ".webm": "libvpx"}
FASTEST = {"libx264": {"preset": "ultrafast"}, "libvpx": {"deadline": "realtime"}}
STREAM_TIMEOUT = 10


@dataclass(frozen=True)
class Shot:
    number: int
    """Counted from 0, dropped frames included."""
    seconds: float
    """Since the first frame."""
    frame: av.VideoFrame

    def pixels(self, depth: bool) -> np.ndarray:
        """Upright RGB, or distances."""
        if depth and not self.frame.format.name.startswith("gray"):
            raise AffordexError("This video has colour frames, and a depth map has one channel of distances.")
        pixels = self.frame.to_ndarray(format="gray16le" if depth else "rgb24")
        return np.rot90(pixels, round(self.frame.rotation / 90))


class Video:
    """A camera's number or device, a stream's URL, or a file. One that is not there raises `AffordexError`."""

    def __init__(self, source: int | str | Path) -> None:
        self.name = str(source)
        self.is_file = not isinstance(source, int) and Path(source).expanduser().is_file()
        if self.is_file:
            self._container = _open(str(Path(self.name).expanduser().absolute()), f"The video {source}")
        elif "://" in self.name:
            # A URL may hold a password.
            self.name = self.name.rpartition("@")[2]
            self._container = _open(str(source), f"The stream {self.name}", timeout=STREAM_TIMEOUT)
        elif self.name.isdigit() or self.name.startswith(("/dev/", "video=")):
            self._container = _open_camera(self.name)
        else:
            raise AffordexError(f"There is no video file {source}. A camera goes by its number, such as 0.")

    def every_shot(self) -> Generator[Shot]:
        with self._container as container:
            first, rate = None, float(container.streams.video[0].guessed_rate or 25)
            try:
                for number, frame in enumerate(container.decode(video=0)):
                    seconds = number / rate if frame.time is None else frame.time
                    first = seconds if first is None else first
                    yield Shot(number, seconds - first, frame)
            except FFmpegError as error:
                raise AffordexError(f"The video from {self.name} broke off: {error.strerror}.") from None
        if first is None:
            raise AffordexError(f"No frame came from {self.name}.")

    def newest_shots(self) -> Generator[Shot]:
        """Whenever the caller is ready, the newest frame: those between are dropped. A file plays at its own speed."""
        waiting: queue.SimpleQueue[Shot | Exception | None] = queue.SimpleQueue()
        stop = threading.Event()

        def read() -> None:
            started = time.monotonic()
            try:
                with closing(self.every_shot()) as shots:
                    for shot in shots:
                        if stop.wait(started + shot.seconds - time.monotonic() if self.is_file else 0):
                            break
                        with suppress(queue.Empty):
                            waiting.get_nowait()
                        waiting.put(shot)
                waiting.put(None)
            except Exception as error:
                waiting.put(error)

        reader = threading.Thread(target=read, daemon=True)
        reader.start()
        try:
            while isinstance(newest := waiting.get(), Shot):
                yield newest
        finally:
            stop.set()
            reader.join(1)
        if newest:
            raise newest


class Recorder:
    """Writes pictures at their own times, so that a video with dropped frames keeps its speed."""

    MARK = "Affordex video of matches"

    def __init__(self, out: Path) -> None:
        if out.suffix.lower() not in CODECS:
            raise UsageError(f"A video's name ends in {', '.join(CODECS)}, and {out} does not.")
        self._out, self._stream, self._last = out, None, -1

    def add(self, picture: Image.Image, seconds: float) -> None:
        with self._writing():
            if not self._stream:
                self._out.parent.mkdir(parents=True, exist_ok=True)
                container, codec = av.open(str(self._out.absolute()), "w"), CODECS[self._out.suffix.lower()]
                container.metadata["comment"] = self.MARK
                self._stream = container.add_stream(codec, options=FASTEST[codec])
                assert isinstance(self._stream, av.VideoStream)
                encoder = self._stream.codec_context
                # Players want even sides.
                encoder.width, encoder.height = (side + side % 2 for side in picture.size)
                encoder.time_base = Fraction(1, 1000)
            frame = av.VideoFrame.from_image(picture)
            self._last = max(round(seconds * 1000), self._last + 1)
            frame.pts, frame.time_base = self._last, Fraction(1, 1000)
            self._encode(frame)

    def close(self) -> None:
        if self._stream:
            with self._writing():
                self._encode(None)
                self._stream.container.close()

    def _encode(self, frame: av.VideoFrame | None) -> None:
        stream: Any = self._stream
        stream.container.mux(stream.encode(frame))

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except (OSError, FFmpegError) as error:
            self._stream = None
            raise AffordexError(f"Could not write {self._out}: {error.strerror}.") from None


def _open_camera(name: str) -> InputContainer:
    if sys.platform == "darwin":
        return _open(name, f"The camera {name}", format="avfoundation", options={"framerate": "30"})
    if sys.platform == "win32":
        return _open(name, f"The camera {name} (on Windows, give video=NAME)", format="dshow")
    device = f"/dev/video{name}" if name.isdigit() else name
    if not Path(device).exists():
        others = ", ".join(sorted(map(str, Path("/dev").glob("video*"))))
        advice = f"This machine has {others}." if others else "Plug one in, or give a video file with --video."
        raise AffordexError(f"There is no camera at {device}. {advice}")
    return _open(device, f"The camera {device}", format="v4l2")


def _open(source: str, name: str, **how: Any) -> InputContainer:
    try:
        container = av.open(source, "r", **how)
    except (OSError, FFmpegError) as error:
        raise AffordexError(f"{name} cannot be opened: {error.strerror}.") from None
    if not container.streams.video:
        container.close()
        raise AffordexError(f"{name} has no pictures.")
    return container
