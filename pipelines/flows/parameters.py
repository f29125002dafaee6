"""The types of flow parameters. `--param` reads a value as JSON where it can, so these take back what was meant."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator


def _text(value: object) -> object:
    """`dataset=2024` arrives as a number, and `boxes=true` as a boolean."""
    return str(value).lower() if isinstance(value, int) else value


def _texts(value: object) -> object:
    """One text, a JSON list, or `[one, two]` typed without quotes. A comma alone stays part of the text."""
    if isinstance(value, str) and value.startswith("[") and value.endswith("]"):
        return [item.strip().strip("'") for item in value[1:-1].split(",") if item.strip()]
    if isinstance(value, list | tuple):
        return [_text(item) for item in value]
    return [] if value is None or value == "" else [_text(value)]


def _names(value: object) -> object:
    return _texts(f"[{value}]" if isinstance(value, str) and not value.startswith("[") else value)


def _assignments(value: object) -> object:
    if isinstance(value, dict):
        return [f"{key}={_text(item)}" for key, item in value.items()]
    if isinstance(value, str) and "=" in value and not value.startswith("["):
        return re.split(r"[,\s]+(?=[\w-]+=)", value.strip())
    return _texts(value)


_Typed = str | int
_Several = list[_Typed] | _Typed | None
_Spelled = Literal["True", "False", "yes", "no", "on", "off", 1, 0]

Text = Annotated[str, BeforeValidator(_text, json_schema_input_type=_Typed)]
Location = Annotated[str | Path, BeforeValidator(_text, json_schema_input_type=_Typed)]
Texts = Annotated[tuple[str, ...], BeforeValidator(_texts, json_schema_input_type=_Several)]
Names = Annotated[tuple[str, ...], BeforeValidator(_names, json_schema_input_type=_Several)]
Assignments = Annotated[tuple[str, ...], BeforeValidator(_assignments, json_schema_input_type=_Several | dict)]
Flag = Annotated[bool, BeforeValidator(lambda value: value, json_schema_input_type=bool | _Spelled)]
Boxes = Annotated[
    Literal["detected", "true"], BeforeValidator(_text, json_schema_input_type=Literal["detected", "true", True])
]
