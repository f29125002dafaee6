"""Turns speech into words with Whisper, without torch."""

import os
import re

import numpy as np
from tokenizers import Tokenizer

from ...domain.errors import AffordexError
from ..runtime.network import Network
from ..runtime.runners import converted, text_runner
from ..runtime.weights import local_id, local_path
from .recordings import RATE

SPEECH_MODEL = "openai/whisper-base"
# Whisper takes this for what was said before. A lone "pliers" is otherwise heard as "flyers".
CONTEXT = " Asking for a tool or a household object. Wrench. Pliers. Cut a rope. Tighten a nut. Find the scissors."
QUIETEST = 3e-4
NO_SPEECH = 0.5
TOKENS_A_SECOND = 6
# Whisper describes other sounds, as in "(knocking)".
SOUNDS = re.compile(r"\[[^\]]*\]?|\([^)]*\)?|\*[^*]*\*?|♪[^♪]*♪?")


def words_in(samples: np.ndarray, model: str | None = None) -> str:
    """The English words in up to 30 seconds of samples. Whisper would invent some for silence, so that is refused."""
    samples = samples - samples.mean() if len(samples) else samples
    if (loudest := np.abs(samples).max(initial=0)) < QUIETEST:
        raise AffordexError("The recording is silent. Check the microphone, and say the task again.")
    text = _decode(samples / loudest / 2, speech_networks(model))
    words = " ".join(SOUNDS.sub(" ", text).split()).strip(' .,!?-"')
    if not any(letter.isalnum() for letter in words):
        raise AffordexError(
            "No speech was heard in the recording, only noise. Say the task again, near the microphone."
        )
    return words


def speech_networks(model: str | None = None) -> list[Network]:
    """Whisper's encoder and decoder."""
    model = model or os.environ.get("AFFORDEX_SPEECH_MODEL") or SPEECH_MODEL
    source, identity = (str(path), local_id([path])) if (path := local_path(model)) else (model, model)
    return [Network(f"whisper:{part}", source, identity) for part in ("hearing", "next_token")]


def _decode(samples: np.ndarray, networks: list[Network]) -> str:
    hearing, decoder = map(text_runner, networks)
    padded = np.pad(samples, (0, hearing.notes["samples"] - len(samples)))
    states = hearing.run(padded[None].astype(np.float32))[0][0]

    def log_chances(tokens: list[int]) -> np.ndarray:
        rows = np.repeat(np.array(tokens, np.float32)[:, None], states.shape[1], axis=1)
        return decoder.run(np.concatenate([states, rows])[None])[0][0]

    notes, tokenizer = decoder.notes, Tokenizer.from_file(str(converted(networks[1]) / "tokenizer.json"))
    if np.exp(log_chances(notes["start"][:1])[notes["no_speech"]]) > NO_SPEECH:
        return ""
    before = [notes["before"], *tokenizer.encode(CONTEXT, add_special_tokens=False).ids, *notes["start"]]
    said = []
    for _ in range(TOKENS_A_SECOND * (len(samples) // RATE + 2)):
        # With the context alone, its words take the place of others: "drink tea" is heard as "wrench".
        both = log_chances(before + said) + log_chances(notes["start"] + said)
        # Only timestamps and other marks come after the end token in the vocabulary.
        if (token := int(both[: notes["end"] + 1].argmax())) == notes["end"]:
            return tokenizer.decode(said)
        said.append(token)
    # Nobody speaks so fast: the model is repeating itself.
    return ""
