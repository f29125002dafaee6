"""Refuses an option that takes one value and is given twice, of which Click would keep the last."""

from collections import Counter
from typing import Any

from typer import Typer
from typer.core import TyperCommand, TyperOption

from ..domain.errors import UsageError


class SingleOptions(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times > 1 and isinstance(option, TyperOption) and not option.multiple:
                names = [*option.opts, *option.secondary_opts]
                if not option.is_flag or option.secondary_opts:
                    raise UsageError(f"{'/'.join(names)} takes one value, and is given {times} times.")
        return super().parse_args(ctx, args)


def refuse_repeats(app: Typer) -> None:
    """For all the commands that the app and its groups have by now."""
    for command in app.registered_commands:
        command.cls = SingleOptions
    for group in app.registered_groups:
        if group.typer_instance:
            refuse_repeats(group.typer_instance)
