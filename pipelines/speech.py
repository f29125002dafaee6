"""Hears a task in a recording."""

from pathlib import Path

from ..features.audio.recordings import read_recording
from ..features.audio.speech import words_in


def transcribe(recording: str | Path | bytes, model: str | None = None) -> str:
    """The words in a sound file, or in its bytes. Silence, noise and more than 30 seconds raise `AffordexError`.

    `model` is a Whisper model's name or folder. The default is `AFFORDEX_SPEECH_MODEL`, else `openai/whisper-base`.
    """
    return words_in(read_recording(recording if isinstance(recording, bytes) else Path(recording).expanduser()), model)
