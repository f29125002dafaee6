"""Which enrolled tools a request asks for: by name, by kind or by purpose."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...domain.tasks import TaskEntry
from ...features.language.bank import bank
from ...features.language.bank.names import index_of, spelling
from ...features.language.grammar import EXCLUSION, noun_phrase, parts_of, wish_in, without_adjectives
from ...features.language.requests import bank_entries, understand
from ..wording import same_task
from ..zero_shot.suitability import suitability


@dataclass(frozen=True)
class Asked:
    """What a request wants of T tools."""

    weights: np.ndarray
    """As an object's in an entry."""
    exact: np.ndarray
    """It names the tool, or one of its purposes."""
    excluded: np.ndarray


def bank_object(tool: str) -> int | None:
    """The bank's object that a tool's name ends in: 'my needle-nose pliers' are those. 'Serve wine' is no wine."""
    words = tool.split()
    if understand(tool).weights and not understand(tool).by_name:
        return None
    return next(
        (place for start in range(len(words)) if (place := index_of(" ".join(words[start:]))) is not None), None
    )


def bank_purposes(tool: str) -> tuple[str, ...]:
    return () if (place := bank_object(tool)) is None else bank()[place].uses


class Vocabulary:
    """The words by which T tools can be asked for."""

    def __init__(self, tools: Sequence[str], purposes: Mapping[str, Sequence[str]], kinds: np.ndarray) -> None:
        """`kinds` is T x len(bank): the probability that a tool is each object."""
        self._tools, self._kinds = tools, kinds
        # A task of COCO-Tasks' sort is enrolled under its purpose, so a name may be a job too.
        jobs = [[tool] if understand(tool).weights and not understand(tool).by_name else [] for tool in tools]
        own = [(place, text) for place, tool in enumerate(tools) for text in (*purposes.get(tool, ()), *jobs[place])]
        self._owners, self._purposes = (
            np.array([place for place, _ in own], np.intp),
            bank_entries([text for _, text in own]),
        )

    def asked(self, entry: TaskEntry) -> Asked:
        suits, text = suitability(entry), entry.task
        excluded = self._kinds @ suits.excluded > 0.5
        for found in EXCLUSION.finditer(text):
            if (named := self._named(found[1])).any():
                excluded, text = excluded | named, text.replace(found[0], "")
        weights = np.maximum(
            self._kinds @ (suits.weights * suits.listed), [suits.outside.get(tool, 0) for tool in self._tools]
        )
        exact = self._named(text) * 1.0
        if entry.source != "user" and self._purposes and not exact.any():
            np.maximum.at(exact, self._owners, same_task(self._purposes, entry))
        return Asked(np.maximum(weights, exact) * ~excluded, (exact > weights) | (exact == 1), excluded)

    def _named(self, text: str) -> np.ndarray:
        """Spaces and hyphens do not count. A code counts anywhere, but 'sharpen a drill' does not ask for the drill."""
        core = noun_phrase(parts_of(text).core)
        whole = {spelling(form) for form in (text, wish_in(text), core, without_adjectives(core)[0])}
        words = re.findall(r"[^\W_]+", text)
        spans = {
            "".join(words[start:end])
            for start in range(len(words))
            for end in range(start + 1, min(start + 5, len(words)) + 1)
        }
        lengths = np.array(
            [
                len(key) * (key in whole or (key in spans and not key.isalpha()))
                for key in (spelling(tool) or tool for tool in self._tools)
            ]
        )
        return (lengths >= max(lengths.max(), 1)) | (np.array(self._tools) == text)
