"""What an LLM is asked about a task, and what a good reply is. The four steps are those of the TaskCLIP paper."""

import json
from collections.abc import Iterable, Sequence
from typing import Annotated, Any

import msgspec

from .llm import Question

PHRASES = 20
FEWEST_PHRASES = 5
"""A reply has all its phrases, and at least this many after repeats are dropped."""
MOST_ITEMS = 15
LONGEST = 60

ITEMS = """A robot looks at a photo and must pick an object for a task. List up to 15 everyday objects that it could \
pick, best first. Begin with the proper thing, and go on to what a person would make do with if that were missing. \
Leave out whatever the task is done to. If the task only names an object, list that object and its kinds. Give each a \
short, common, singular name in English, and a suitability from 1 (a last resort) to 10 (ideal).

Reply with one line of JSON. For "weigh down papers" it could be: {{"items": [{{"name": "paperweight", "suitability": \
10}}, {{"name": "stone", "suitability": 7}}, {{"name": "stapler", "suitability": 4}}]}}

The task is {task}."""

ATTRIBUTES = """Sum up how the objects that serve a task look, in exactly 20 different phrases of two to five words \
each. A phrase describes one visible trait that makes an object fit for the task, and names no object.

Reply with one line of JSON. For "weigh down papers" it could begin: {{"attributes": ["flat steady base", "dense solid \
body", "polished glass surface", "fits in a palm", "smooth rounded top", ...]}}

The task is {task}, and the objects are: {objects}."""

CHOICE = """These phrases describe how objects look: {phrases}

Choose exactly 20 different phrases from that list that best describe the objects that serve a task, best first, and \
copy them letter for letter. Reply with one line of JSON: {{"attributes": [...]}}

The task is {task}, and the objects are: {objects}."""

SYNONYM = """Say a task in other words, so that the same objects would serve it. Keep it short, and name no tool that \
the task does not name. Reply with one line of JSON.

Task: "weigh down papers"
{{"synonym": "keep loose sheets from blowing away"}}

Task: "dry your hair"
{{"synonym": "get the wet out of your hair"}}

Task: {task}"""


class _Item(msgspec.Struct):
    name: str
    suitability: Annotated[float, msgspec.Meta(ge=0, le=10)]


def list_items(task: str) -> Question[dict[str, float]]:
    """The objects that serve a task, best first, with weights of which the best is 1."""

    def read(reply: Any) -> dict[str, float]:
        items = sorted(_field(reply, "items", list[_Item]), key=lambda item: -item.suitability)
        weights: dict[str, float] = {}
        for item in items:
            if item.suitability and (name := _phrase(item.name)):
                weights.setdefault(name, round(item.suitability / items[0].suitability, 4))
        if not weights:
            raise ValueError("it names no object")
        return dict(list(weights.items())[:MOST_ITEMS])

    item = _object(name=_text(LONGEST), suitability={"type": "integer", "minimum": 1, "maximum": 10})
    schema = _object(items=_array(item, 1, MOST_ITEMS))
    return Question("items", task, ITEMS, ITEMS.format(task=_quoted(task)), schema, read)


def sum_up(task: str, objects: Iterable[str]) -> Question[tuple[str, ...]]:
    """New phrases for how the objects look."""
    prompt = ATTRIBUTES.format(task=_quoted(task), objects=", ".join(objects))
    schema = _object(attributes=_array(_text(LONGEST), PHRASES, PHRASES))
    return Question("attributes", task, ATTRIBUTES, prompt, schema, _phrases)


def choose(task: str, objects: Iterable[str], offered: Sequence[str]) -> Question[tuple[str, ...]]:
    """Those of the `offered` phrases that fit the objects."""
    prompt = CHOICE.format(task=_quoted(task), objects=", ".join(objects), phrases=_quoted(offered))
    schema = _object(attributes=_array({"type": "string", "enum": list(offered)}, PHRASES, PHRASES))

    def check(chosen: tuple[str, ...]) -> None:
        if strangers := [phrase for phrase in chosen if phrase not in map(_phrase, offered)]:
            raise ValueError(f"{strangers[0]!r} is not in the list")

    return Question("choice", task, CHOICE, prompt, schema, _phrases, check)


def reword(task: str) -> Question[str]:
    def read(reply: Any) -> str:
        synonym = _phrase(_field(reply, "synonym", str), longest)
        if not synonym or synonym == _phrase(task, longest):
            raise ValueError("it gives no other words")
        return synonym

    longest = min(LONGEST + 2 * len(task), 500)
    schema = _object(synonym=_text(longest))
    return Question("synonym", task, SYNONYM, SYNONYM.format(task=_quoted(task)), schema, read)


def _phrases(reply: Any) -> tuple[str, ...]:
    written = _field(reply, "attributes", list[str])
    if len(written) < PHRASES:
        raise ValueError(f"it has {len(written)} phrases and not {PHRASES}")
    phrases = tuple(dict.fromkeys(filter(None, map(_phrase, written))))
    if len(phrases) < FEWEST_PHRASES:
        raise ValueError(f"only {len(phrases)} of its phrases differ")
    return phrases[:PHRASES]


def _field(reply: Any, name: str, kind: Any) -> Any:
    try:
        return msgspec.convert(reply[name], kind, strict=False)
    except KeyError:
        raise ValueError(f"it has no field {name!r}") from None
    except msgspec.ValidationError as error:
        raise ValueError(f"{name!r} has the wrong form: {error}") from None


def _phrase(text: str, longest: int = 2 * LONGEST) -> str:
    """In one spelling. Empty if it has no letter or digit, or is more than a phrase."""
    phrase = " ".join("".join(sign if sign.isprintable() else " " for sign in text).lower().split()).strip(" .,;")
    return phrase if len(phrase) <= longest and any(map(str.isalnum, phrase)) else ""


def _quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


# Every string and array is bounded, so that a small model that follows the schema comes to an end.
def _text(longest: int) -> dict[str, Any]:
    return {"type": "string", "minLength": 2, "maxLength": longest}


def _array(items: dict[str, Any], fewest: int, most: int) -> dict[str, Any]:
    return {"type": "array", "items": items, "minItems": fewest, "maxItems": most}


def _object(**fields: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
