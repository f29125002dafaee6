"""Embeds the names of many requests ahead of scoring. Left to the scorer, all text networks stay in memory."""

from collections.abc import Iterable, Sequence

from ...domain.tasks import TaskEntry
from ...features.encoders import Encoder, with_text
from ...features.language.bank.vectors import name_vectors
from ...features.runtime.runners import text_runner
from .conditions import colour_names
from .suitability import suitability


def cache_names(encoders: Sequence[Encoder], entries: Iterable[TaskEntry]) -> None:
    """Loads one text network at a time, and leaves none loaded."""
    lists = []
    for entry in (entry for entry in entries if entry.objects):
        suits = suitability(entry)
        lists.append(list(suits.outside))
        if suits.request.conditions.colour:
            lists.append(colour_names(entry))
    for encoder in with_text(encoders):
        text_runner.cache_clear()
        for names in filter(None, lists):
            name_vectors(encoder, names)
    text_runner.cache_clear()
