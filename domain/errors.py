"""The errors that are shown to users as one message."""

import sys
from collections.abc import Iterable

from .flags import as_arguments, literals


class AffordexError(Exception):
    """A job could not run. The message names the cause and, where there is one, the fix.

    It is written with flags, as `with_flags` keeps it for commands and flows. Python shows arguments in their place.
    """

    def __init__(self, message: str) -> None:
        self.with_flags = message
        super().__init__(as_arguments(message, literals(sys._getframe(1))))


class UsageError(AffordexError):
    """The call itself was wrong, such as two options that exclude each other."""


def unknown(kind: str, name: str, known: Iterable[str]) -> AffordexError:
    """The error for a name that is not among the valid ones."""
    names = sorted(known)
    choices = f"Choose from: {', '.join(names)}." if names else "There is none yet."
    return AffordexError(f"There is no {kind} named {name!r}. {choices}")
