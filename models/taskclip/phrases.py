"""The texts that stand for a task."""

from ...domain.tasks import TaskEntry
from .settings import Settings

ATTRIBUTES = 20


def phrase_slots(settings: Settings) -> int:
    return ATTRIBUTES + (1 + settings.objects if settings.objects else 0)


def phrases_of(entry: TaskEntry, settings: Settings) -> list[str]:
    """From one to `phrase_slots` texts. Attributes are sorted, so the order that they were listed in never counts."""
    named = [entry.task, *entry.objects[: settings.objects]] if settings.objects else []
    return [*named, *sorted(entry.attributes[:ATTRIBUTES])] or [entry.task]
