"""A trainable scorer's settings, from its defaults, a preset and `--set KEY=VALUE`."""

import dataclasses
import math
import typing
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import msgspec

from ...domain.errors import UsageError, unknown

DEFAULT_PRESET = "default"
KINDS = {bool: "true or false", int: "a whole number", float: "a number"}

Settings = TypeVar("Settings")


def split_assignments(assignments: Sequence[str]) -> dict[str, str]:
    """`KEY=VALUE` texts as a mapping. The last one for a key holds."""
    parts = [assignment.partition("=") for assignment in assignments]
    if bare := [key for key, sign, _ in parts if not sign]:
        raise UsageError(f"--set takes KEY=VALUE, not {bare[0]!r}.")
    return {key.strip(): value.strip() for key, _, value in parts}


def parse_settings(
    settings_class: type[Settings],
    presets: Mapping[str, Mapping[str, Any]],
    preset: str | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> Settings:
    """An override is a value or its text. A ValueError from the dataclass's own checks is shown as a wrong call."""
    presets = {DEFAULT_PRESET: {}, **presets}
    if preset is not None and preset not in presets:
        raise UsageError(str(unknown("preset", preset, presets)))
    hints = typing.get_type_hints(settings_class, include_extras=True)
    types = {field.name: hints[field.name] for field in dataclasses.fields(typing.cast(Any, settings_class))}
    values = {}
    for written, value in {**presets[preset or DEFAULT_PRESET], **(overrides or {})}.items():
        key = written.replace("-", "_")
        if key not in types:
            raise UsageError(str(unknown("setting", written, types)))
        values[key] = _value(key, value, types[key])
    try:
        return settings_class(**values)
    except ValueError as error:
        raise UsageError(str(error)) from error


def _value(key: str, given: Any, kind: Any) -> Any:
    try:
        value = msgspec.convert(given, kind, strict=False)
    except msgspec.ValidationError as error:
        if typing.get_origin(kind) is typing.Literal:
            wanted = "one of " + ", ".join(map(str, typing.get_args(kind)))
        else:
            wanted = KINDS.get(kind) or str(error).removeprefix("Expected ").partition(", got")[0].replace("`", "")
        raise UsageError(f"The setting {key} takes {wanted}, not {given!r}.") from error
    if isinstance(value, float) and not math.isfinite(value):
        raise UsageError(f"The setting {key} takes a finite number, not {given!r}.")
    return value
