"""Finds the object that some photos were taken to show."""

from collections.abc import Sequence

from ...features.encoders import Encoder
from ..candidates import Candidates


def subject_boxes(
    photos: Sequence[Candidates], names: Sequence[str], tool: str, encoders: Sequence[Encoder]
) -> list[int]:
    return [int(photo.confidence.argmax()) for photo in photos]
