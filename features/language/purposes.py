"""Parts a purpose into its job and the words that describe the wanted object, before or after the job.

Such words become conditions or are reported as unused. Those that say which kinds of object will do stay in the job.
"""

import itertools
import re
from dataclasses import dataclass, field

from .bank import contents
from .bank.names import family, index_of, named, places
from .grammar import ADJECTIVES, COLOURS, FETCH, PLACE, QUESTION, RELATIONS, noun_phrase

TRAIT = re.compile(
    r"(?<!look)(?<!th)ing$|(proof|tight|resistant|safe|shaped)$|^((port|st|comfort|flex|ed|fold|dispos)[ai]ble|"
    r"sharp|pointed|pointy|blunt|serrated|long|short|tall|high|low|deep|shallow|wide|narrow|thin|thick|flat|round|"
    r"straight|curved|hollow|heavy|light|lightweight|hard|soft|firm|solid|rigid|stiff|strong|sturdy|tough|steady|"
    r"rough|smooth|sticky|stretchy|elastic|absorbent|abrasive|padded|fluffy|comfy|cozy|magnetic|electric|electronic|"
    r"shiny|bright|clear|transparent|loud|fast|quick|easy|fun|formal|warm|hot|cold|cool|wet|sweet|sour|salty|savou?ry|"
    r"spicy|crunchy|juicy|healthy|alcoholic|musical|kitchen|garden|office)$"
)
"""Tells kinds of object apart, where 'wooden', 'clean' and 'cheap' tell one chair from another."""
TRAIT_CLAUSE = re.compile(r"\b(enough|too)\b|^with (?!an? |the )")
FILLER = re.compile(
    r"an?|the|some|any|and|but|that|which|that's|is|are|in|it|one|ones|something|very|really|preferably|ideally|"
    r"colou?r(ed)?|good|best|suitable|useful|you|we|i|used?|needs?|meant|else|kind|sort|type|of|with|using"
)
NEGATION = re.compile(r"\b(not|no|non|isn't|or|without|except)\b")

THING = r"things?|objects?|items?|ones?|stuff"
WANTED = re.compile(rf"^(something|anything|somewhere|anywhere)\b(.*)|^(.*?)\b({THING}|places?|spots?)\b(.*)")
JOB = re.compile(
    r",? ((?<!next )(?<!close )(?<!est )to(?! (the|my|your) (left|right))|for|(that|which)(?! is| are)|"
    r"(i|we|you) (can|could)|can|could|should) "
)
DETERMINER = re.compile(r"(an?|the|my|your|our|some|any|all|another|two|three|four|five|six|several|\d+) ")

NEARBY = r"next to|beside|near|(?:close|closest|nearest) to|(?:(?:to|on) the )?(?:left|right) of|behind|in front of"
ELSEWHERE = (
    r"(?:(?:in|from|inside|at) (?:the|my|our|this|that|your) (?:\w+ )?(?:\w*room|kitchen|garage|garden|yard|office|"
    r"workshop|shed|basement|attic|hall|hallway|lab|house|corner|background|foreground|photo|picture|image|scene)|"
    r"(?:over|in|around) t?here|nearby|upstairs|downstairs|within reach)(?=$|,| )"
)
PREPOSITION = r"on top of|on|inside|in|underneath|under|beneath|below|above|over|by|between|opposite|from|at|with"
REMARK = r"that is|which is|that's|that isn't|that are|made (?:of|from)|(?:but )?not|without|preferably|ideally"
CLAUSE = re.compile(
    rf"(?:,? |^)(?:(?P<elsewhere>{ELSEWHERE})|(?P<nearby>{NEARBY})\b|(?P<remark>{REMARK}|in (?:{'|'.join(COLOURS)})$)"
    rf"(?!\w)|(?P<preposition>{PREPOSITION})(?= (?:an?|the|my|our|your|this|that|his|her) ))|, "
)
COMPLETE = re.compile(r"\w (with|on|in|into|onto|at|(drink|eat|sip|pour)(ing)?( \w+)? (from|out of))$")
"""A job that ends in its preposition has no room for more: what follows 'to write with' is about the pen."""
LONE_VERB = re.compile(r"(to|for|i|can) (eat|drink|read|wear|sit|ride|play|use)(ing)?$")
PLACING = re.compile(
    r"\b(put|plac|set|hang|keep|stor|reach|get(?! me)|clean|sweep|dust|look|see|stand|stick|fit|"
    r"mov|hid|stuck|fell|is|are)(e|\w?ing)?\b"
)
"""Jobs of which a place is a part: 'something to put next to the bed'."""
OCCASION = re.compile(
    r"\b(rain|snow|sun|dark|cold|wind|shade|water|sea|pool|beach|morning|evening|night|winter|summer|trip|picnic|party)$"
)
AFTERTHOUGHT = re.compile(r",? (preferably|ideally|but not) |, (not|something|(the|an?) (\w+ )*one)\b")
MEANS = re.compile(
    r"(.* (?:with|using|on|in|from) something) (.+)()|"
    r"((?:(?:sit|lie|sleep|stand|drink|eat) (?:on|in|from)|.* (?:with|using)) (?:an?|the)) (.+?) ((?:\w+ )?\w+)"
)
"""An order that says what to do it with: 'cut paper with something red', 'drink from the blue cup'."""


@dataclass
class Purpose:
    core: str
    """The request without its conditions and unused words."""
    has_job: bool = False
    """It has the form `[words] THING [words] to JOB`."""
    conditions: dict[str, str] = field(default_factory=dict)
    unused: list[str] = field(default_factory=list)


def purpose_of(text: str) -> Purpose:
    purpose, question = Purpose(text), re.match(r"(what|which|where)\b ?", text)
    link = JOB.search(text)
    front = FETCH.sub("", text[: link.start()]) if link else ""
    if question and link and not FETCH.match(text):
        # In a riddle, such as 'which large animal has a trunk', every word is a clue.
        wanted = link[1] in ("can", "could", "should") and _wanted_by_question(front[question.end() :])
    else:
        wanted, question = link and _wanted(front), None
    if link and wanted:
        before, head, after = wanted
        traits, job = _describe(purpose, before) + _describe(purpose, after), text[link.start(1) :]
        if not question or job.split()[1] == "i":
            job, more = _without_clauses(purpose, job)
            traits += more
        if purpose.conditions or purpose.unused:
            thing = (
                [question[1], *traits, head] if question else ["a", *traits, head] if head else ["something", *traits]
            )
            purpose.core, purpose.has_job = " ".join(filter(None, [*thing, job])), True
    elif not QUESTION.match(text):
        job, traits = _without_clauses(purpose, text)
        if (found := MEANS.fullmatch(job)) and (means := [part for part in found.groups() if part is not None]):
            words = f"{means[1]} {means[2]}".split()
            start = _name_start(words) if means[2] else len(words)
            if start is not None and start <= 3:
                job = " ".join([means[0], *_describe(purpose, " ".join(words[:start])), *words[start:]])
        if purpose.conditions or purpose.unused:
            purpose.core = " ".join([job, *traits])
    return purpose


def _wanted(front: str) -> tuple[str, str, str] | None:
    """The words before the noun, the noun unless it is as vague as 'thing', and the words after it."""
    found = WANTED.match(front)
    if found and found[1]:
        return "", "", found[2]
    front = front.replace(",", "")
    clause = CLAUSE.search(front)
    phrase, after = (front[: clause.start()], front[clause.start() :]) if clause else (front, "")
    words = phrase.split()
    # 'Move things to the car' is an order.
    if not words or re.search(r" (an?|the|my|is|are) |^(we|i|you)\b", phrase.replace(" a few ", " ")):
        return None
    if not DETERMINER.match(phrase) and (words[0] in contents().openers or not found):
        return None
    if found and len(found[3].split()) < len(words):
        return found[3], "", found[5]
    start = _name_start(words)
    return None if start is None else (" ".join(words[:start]), " ".join(words[start:]), after)


def _wanted_by_question(front: str) -> tuple[str, str, str] | None:
    if not front or CLAUSE.match(front):
        return "", "", front
    wanted = _wanted(f"the {front}")
    if wanted and (not wanted[1] or named(wanted[1])[0] in places()):
        return wanted[0], wanted[1] or "thing", wanted[2]
    return None


def _name_start(words: list[str]) -> int | None:
    """Where the longest name that ends the words begins."""
    return next((start for start in range(len(words)) if named(" ".join(words[start:]))), None)


def _without_clauses(purpose: Purpose, text: str) -> tuple[str, list[str]]:
    """The job up to the first clause that is about the wanted object, and the traits in the rest."""
    for found in CLAUSE.finditer(text):
        job, rest = text[: found.start()], text[found.start() :]
        complete, lone = COMPLETE.search(job) or _is_described_name(job), LONE_VERB.search(job)
        if found["preposition"]:
            is_about_it = (complete and not OCCASION.search(rest)) or (lone and _holds_things(text[found.end() + 1 :]))
        elif found["nearby"] or found["elsewhere"]:
            is_about_it = complete or not (PLACING.search(job) or job in ("to", "for"))
        else:
            is_about_it = complete or (lone and found["remark"] != "without") or AFTERTHOUGHT.match(rest)
        if job and is_about_it:
            return job, _describe(purpose, rest)
    return text, []


def _is_described_name(text: str) -> bool:
    """As 'a striped cup' is."""
    words = FETCH.sub("", text).split()
    return len(words) in (3, 4) and words[0] in ("a", "an", "the") and bool(named(words[-1]))


def _holds_things(phrase: str) -> bool:
    place = index_of(noun_phrase(phrase).rpartition(" ")[2])
    holders = ("table", "desk", "countertop", "shelf", "cabinet", "refrigerator", "container", "plate", "tray")
    return any(place in family(name) for name in holders)


def _describe(purpose: Purpose, text: str) -> list[str]:
    """Adds a description's conditions and unused words to the purpose, and returns its traits."""
    starts = [0, *(found.start() for found in CLAUSE.finditer(text)), len(text)]
    traits, negated = [], False
    for start, end in itertools.pairwise(starts):
        clause, found = text[start:end].strip(", "), CLAUSE.match(text[start:end])
        relation = found and (found["nearby"] or found["preposition"])
        negated = negated or bool(NEGATION.search(clause))
        if not negated and TRAIT_CLAUSE.search(clause):
            traits.append(clause)
        elif not negated and (side := PLACE.fullmatch(f" {clause}")) and "place" not in purpose.conditions:
            purpose.conditions["place"] = ADJECTIVES[side[1]][1]
        elif not negated and relation and _take_relation(purpose, relation, clause.removeprefix(relation).strip()):
            continue
        elif negated or relation or (found and found["elsewhere"]) or clause.startswith("made "):
            purpose.unused.append(clause.removeprefix("a "))
        else:
            traits += _take_adjectives(purpose, clause)
    return traits


def _take_relation(purpose: Purpose, relation: str, phrase: str) -> bool:
    words = noun_phrase(phrase).split()
    start = _name_start(words)
    if start is None or RELATIONS.get(relation, "with") == "with" or "relation" in purpose.conditions:
        return False
    purpose.conditions |= {"relation": RELATIONS[relation], "anchor": named(" ".join(words[start:]))[0]}
    purpose.unused += words[:start]
    return True


def _take_adjectives(purpose: Purpose, clause: str) -> list[str]:
    """Returns the traits."""
    traits, words = [], re.findall(r"a (?:few|couple of|lot of)|[^\s,]+", clause)
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if word in ADJECTIVES and ADJECTIVES[word][0] not in purpose.conditions:
            purpose.conditions[ADJECTIVES[word][0]] = ADJECTIVES[word][1]
        elif TRAIT.search(word) and following not in COLOURS:
            traits.append(word)
        elif not FILLER.fullmatch(word):
            purpose.unused.append(word)
    return traits
