"""Turns the flags in a message into the arguments of Python: `--keep-top` into `keep_top=`."""

import re
from collections.abc import Iterable
from types import FrameType

IRREGULAR = {
    "--boxes true": 'boxes="true"',
    "--box": "boxes=",
    "--encoder regions": 'encoders=["regions"]',
    "--set": "settings=",
    "--video": "source=",
    "--views": "export_views()",
    **{f"--{one}": f"{one}s=" for one in ("attribute", "encoder", "object", "purpose", "task")},
    **{
        f"--{switch}": f"{switch.replace('-', '_')}=True"
        for switch in ("depth", "every-frame", "exact", "overwrite", "reapply-labels", "replace", "selected")
    },
}
COMMAND_OR_FLAG = re.compile(
    r"`[^`]*`|(?<![\w-])(?P<flag>--boxes true|--encoder regions|--[a-z][a-z-]*)(?P<before_value> (?=[A-Z']))?"
)


def literals(frame: FrameType) -> list[str]:
    """The texts that a running function spells out, or takes from its module's constants."""
    values = (*frame.f_code.co_consts, *map(frame.f_globals.get, frame.f_code.co_names))
    return [value for value in values if isinstance(value, str)]


def as_arguments(message: str, literals: Iterable[str]) -> str:
    """Only the parts that are `literals` change, so users' text stays as it is. So does a command in backticks."""
    own = [range(*found.span()) for text in literals if "--" in text for found in re.finditer(re.escape(text), message)]

    def argument(found: re.Match[str]) -> str:
        flag = found["flag"]
        if not flag or not any(found.start() in span and found.end("flag") - 1 in span for span in own):
            return found[0]
        name = IRREGULAR.get(flag, f"{flag[2:].replace('-', '_')}=")
        return name if name.endswith("=") else name + (found["before_value"] or "")

    return COMMAND_OR_FLAG.sub(argument, message)
