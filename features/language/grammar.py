"""Takes a request apart: its conditions, the objects that it names, and the words that are left for the classifier."""

import re
from dataclasses import dataclass, field, replace

from .bank.names import named

COLOURS = ("red", "orange", "yellow", "green", "blue", "purple", "pink", "brown", "black", "white", "grey")
ADJECTIVES = {
    **{colour: ("colour", colour) for colour in COLOURS},
    **dict.fromkeys(("gray", "silver"), ("colour", "grey")),
    **dict.fromkeys(("big", "bigger", "biggest", "large", "larger", "largest", "huge"), ("size", "largest")),
    **dict.fromkeys(("small", "smaller", "smallest", "little", "tiny"), ("size", "smallest")),
    **{word: ("place", side) for side in ("left", "right", "top", "bottom") for word in (side, f"{side}most")},
    **dict.fromkeys(("middle", "center", "centre"), ("place", "middle")),
    "upper": ("place", "top"),
    "lower": ("place", "bottom"),
}
RELATIONS = {
    **dict.fromkeys(("next to", "beside", "near", "close to", "closest to", "nearest to", "by"), "next to"),
    **dict.fromkeys(("on top of", "on"), "on"),
    **dict.fromkeys(("inside", "in"), "in"),
    **dict.fromkeys(("underneath", "under", "beneath", "below"), "under"),
    **dict.fromkeys(("above", "over"), "above"),
    **dict.fromkeys(("with", "holding", "wearing", "riding", "carrying"), "with"),
    **{f"{start}{side} of": f"{side} of" for side in ("left", "right") for start in ("to the ", "on the ", "")},
}

POLITE = re.compile(r"^((please|hey|ok),? )*((can|could|would|will) you )?(please )?|,? (please|thanks)$")
FETCH = re.compile(
    r"^(i (need|want|would like)|i'd like|i('m| am) looking for|look for|search for|where (is|are)|where's|"
    r"(is|are) there|do you see|(find|give|hand|pass|bring|get|show|fetch) me|find|fetch|locate|detect|pick up|grab|"
    r"retrieve|identify|select|choose|point (to|at)|hand over|we need|have you seen) "
)
ABOUT_A_NAME = re.compile(
    r"((go|move|navigate|walk|drive|head) (over )?(to|towards?)|approach|"
    r"(take|get|bring|give|hand|pass|pick|grasp)(?= the| my)|"
    r"where did i (leave|put)|i('ve| have)? lost|i (can't|cannot) find|(i|we) need more|see|how many|is|are|"
    r"which( one)? (is|are)|((find|show)( me)? )?(photo|picture|image)s (of|with)) (?P<name>.+?)"
    r"( (are|are there|do you see|can you see))?( here| anywhere| in (this|the|my) (photo|picture|image)s?)?"
)
"""These ask for an object only where its name is all that follows: 'take the apple', but not 'take the lid off'."""
ARTICLE = re.compile(r"^(all )?(the|an?|my|your|our|his|her|some|any|all|that|this) ")
PORTION = re.compile(r"^(pairs?|pieces?|slices?|bunch|roll|set|bar|sheet|loaf) of ")
PURPOSE = re.compile(
    r"^(((something|anything|a tool|a thing|an object)|what (can|could|do|should) (i|we|you) use) (to|for)|to) "
)
QUESTION = re.compile(r"^(what|which|who|where|how)")
EXCLUSION = re.compile(
    r"(?:^|,? )(?:(?:but|and|that is|which is) )?(?:not|no|isn't|that isn't|other than|except(?: for)?|besides|"
    r"without(?: using)?|instead of|in place of|apart from|rather than|i have no|i don't have|don't use) ([^,]+)"
)
TO_USE = r"(what (else )?(can|could|should|do) (i|we|you) |(something|anything) (else )?(to|i can) )?use"
SUBSTITUTE = re.compile(
    rf"({TO_USE} as|(something|anything) (like|similar to)|(?P<other>what (can|could) (replace|stand in for)|"
    rf"{TO_USE} (instead|in place) of|(what is |what's )?(an? )?(substitute|stand-in|alternative) (for|to))) "
    r"(?P<name>.+)"
)
PLACE = re.compile(
    r",? (?:(?:that|which) is )?(?:on|to|at|in) (?:the|(?:my|your)(?! \w+ hand$)) (?:far |very )?"
    r"(left|right|top|bottom|middle|cent(?:er|re))"
    r"(?:[- ]hand)?(?: side)?(?: of the (?:photo|picture|image))?$"
)
RELATION = re.compile(rf"^(?:(?:that|which) is )?(?:\w+ing |parked )??({'|'.join(RELATIONS)}) (.+)")
LINK = re.compile(
    r"^(to|for|that|which|who|so|because|of|from|at|behind|in front|without|not|but|\w+ing|i|and \w+ (the|it|my))\b"
)
LIST = re.compile(r",? (?:and|or|nor) |, ")


@dataclass
class Parts:
    core: str
    """The request without its conditions."""
    names: tuple[str, ...] = ()
    """The bank's objects and categories that the core names."""
    rest: str = ""
    """What follows the name, if it is no condition."""
    definite: bool = False
    """The core came with an article or a verb of fetching, so it is likely a name."""
    excluded: tuple[str, ...] = ()
    """Names, as they were written."""
    like: str = ""
    """The object whose job is to be done, as the hammer in 'a substitute for a hammer'."""
    conditions: dict[str, str] = field(default_factory=dict)
    """Any of colour, size, place, relation and anchor."""


def parts_of(text: str) -> Parts:
    parts = Parts(POLITE.sub("", text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").strip(" .?!")))
    for found in EXCLUSION.finditer(parts.core):
        if names := _listed_names(found[1]):
            parts.core, parts.excluded = parts.core.replace(found[0], "").strip(", "), (*parts.excluded, *names)
    if found := PLACE.search(parts.core):
        parts.core, parts.conditions["place"] = parts.core[: found.start()], ADJECTIVES[found[1]][1]
    if found := SUBSTITUTE.fullmatch(FETCH.sub("", parts.core)):
        parts.like = noun_phrase(found["name"])
        parts.excluded += (parts.like,) if found["other"] else ()
    elif parts.excluded and re.fullmatch(f"{TO_USE}( instead)?", FETCH.sub("", parts.core)):
        parts.like = parts.excluded[0]
    if found := ABOUT_A_NAME.fullmatch(parts.core):
        _take_name(inner := replace(parts, core=found["name"], conditions={**parts.conditions}))
        described = re.fullmatch(r"(?:the|an?|my) \w+ (\w+)", inner.core)
        if re.fullmatch(r"(to \w+)?", inner.rest) and (inner.names or (described and named(described[1]))):
            return inner
    _take_name(parts)
    return parts


def wish_in(text: str) -> str:
    """The bare job or name: 'i need the hammer, please.' asks for 'hammer', and 'something to dig' for 'dig'."""
    return noun_phrase(PURPOSE.sub("", FETCH.sub("", POLITE.sub("", text.strip(" .?!"))))) or text


def noun_phrase(text: str) -> str:
    return PORTION.sub("", ARTICLE.sub("", FETCH.sub("", text)))


def without_adjectives(phrase: str) -> tuple[str, dict[str, str]]:
    """What follows the leading colour, size and place, and those conditions. 'Orange juice' has none."""
    conditions = {}
    while not named(phrase) and " " in phrase and (word := phrase.partition(" ")[0].rstrip(",")) in ADJECTIVES:
        if (kind := ADJECTIVES[word][0]) in conditions:
            break
        phrase, conditions[kind] = phrase.partition(" ")[2], ADJECTIVES[word][1]
    return phrase, conditions


def _listed_names(text: str) -> tuple[str, ...]:
    phrases = tuple(noun_phrase(phrase) for phrase in LIST.split(text))
    return phrases if all(map(named, phrases)) else ()


def _take_name(parts: Parts) -> None:
    """Reads `[article] [adjectives] NAME [relation ANCHOR | other words]`, with the longest name that fits."""
    phrase = noun_phrase(parts.core)
    parts.definite = phrase != parts.core and not PURPOSE.match(FETCH.sub("", parts.core))
    if not named(phrase) and (several := _listed_names(phrase)):
        parts.names = tuple(name for one in several for name in named(one))
        return
    words = phrase.split()
    for end in range(len(words), 0, -1):
        (head, adjectives), rest = without_adjectives(" ".join(words[:end])), " ".join(words[end:])
        relation = RELATION.match(rest)
        anchor = relation and named(without_adjectives(noun_phrase(relation[2]))[0])
        # Without an article, 'saw through cardboard' and 'iron on a patch' are jobs.
        other_words = (parts.definite and (relation or LINK.match(rest))) or rest.startswith(("of ", "("))
        if named(head) and (not rest or anchor or other_words):
            parts.names, parts.rest = named(head), "" if anchor else rest
            parts.conditions |= adjectives
            if relation and anchor:
                parts.conditions |= {"relation": RELATIONS[relation[1]], "anchor": anchor[0]}
                parts.rest = (
                    noun_phrase(relation[2]).removesuffix(without_adjectives(noun_phrase(relation[2]))[0]).strip()
                )
            return
