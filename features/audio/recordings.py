"""Decodes a recording of any common format and rate."""

import io
from pathlib import Path

import av
import numpy as np
from av.error import FFmpegError

from ...domain.errors import AffordexError

RATE = 16_000
MAX_SECONDS = 30
# FFmpeg goes by content, and would follow a playlist to other files and hosts.
CONTAINERS = "wav,w64,flac,mp3,ogg,matroska,webm,mov,mp4,aac,aiff,caf,amr"


def read_recording(recording: Path | bytes) -> np.ndarray:
    """One channel of `RATE` samples a second, in -1..1."""
    name = "The recording" if isinstance(recording, bytes) else f"The recording {recording}"
    if isinstance(recording, Path) and not recording.is_file():
        raise AffordexError(f"There is no recording {recording}.")
    source = io.BytesIO(recording) if isinstance(recording, bytes) else str(recording.absolute())
    resampler, parts, length = av.AudioResampler("flt", "mono", RATE), [np.zeros(0, np.float32)], 0
    try:
        with av.open(source, "r", options={"format_whitelist": CONTAINERS}) as container:
            if not container.streams.audio:
                raise AffordexError(f"{name} has no sound track.")
            for frame in container.decode(audio=0):
                length += frame.samples / frame.sample_rate
                # Lossy formats pad a recording a little.
                if length > MAX_SECONDS + 0.2:
                    raise AffordexError(f"{name} is past the limit of {MAX_SECONDS} seconds. Say the task alone.")
                parts += [part.to_ndarray()[0] for part in resampler.resample(frame)]
            parts += [part.to_ndarray()[0] for part in resampler.resample(None)]
    except PermissionError as error:
        raise AffordexError(f"{name} cannot be read: {error.strerror}.") from None
    except (FFmpegError, OSError, ValueError):
        raise AffordexError(f"{name} is damaged, or is not WAV, FLAC, MP3, Ogg, WebM or MP4.") from None
    return np.nan_to_num(np.concatenate(parts)[: MAX_SECONDS * RATE], posinf=0, neginf=0)
