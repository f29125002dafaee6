"""From the words of a request to the objects that answer it, the conditions on them, and the words left unused."""

import difflib
import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ...domain.ids import fingerprint
from ...domain.tasks import TaskEntry
from ..runtime.sources import source_id
from .bank import bank, bank_id, contents, fitted
from .bank.names import family, kinds, named, places, spelling, spellings
from .classifier import Sort, class_logits, softmax, sort_of, uses_of
from .grammar import FETCH, PURPOSE, QUESTION, Parts, noun_phrase, parts_of, without_adjectives
from .purposes import purpose_of
from .sentences import embed_sentences

OBJECTS = 60
ATTRIBUTES = 20
LEAST_WEIGHT = 0.01
LEAST_PERSON = 0.2
"""People go with every activity and are in most photos, so a smaller weight would only make wrong answers."""
STAND_IN = 0.5
"""The most that a stand-in weighs. In the user's or an LLM's entry, an object that weighs less is one."""
MENTIONED = -6.0
"""Added to the logit of an object that a request names: 'saw a plank' does not ask for the plank."""
USING = re.compile(r"\b(play|ride|drive|fly|eat|drink|read|wear|watch|use|take|with|using|by|on|in|into|from)( \w+)?$")
"""Except in a job, after words that use their object: 'play the guitar', 'sit on a chair'."""
VERB_WEIGHT = 6
"""A job's verb counts as this many words: 'stir my tea' asks for what stirs, and not for what goes with tea."""
LIKELY_JOB = 0.15
"""'Water plant' reads like a name, but the bank's jobs have this share of its probability."""
SAME_THING = 0.7
"""From this cosine to its last words, a longer name is a kind of that object: a wooden chair is, a sea lion is not."""
LONGEST_NAME = 4
SENTENCE = re.compile(r"^[^(]+ (is|are|to|for) ")
"""No name has these words."""
MISSPELT = 0.85
"""How alike, by difflib, an unknown word must be to a name to be taken for it."""


@dataclass(frozen=True)
class Conditions:
    excluded: tuple[str, ...] = ()
    colour: str | None = None
    size: str | None = None
    """largest or smallest."""
    place: str | None = None
    """left, right, top, bottom or middle."""
    relation: str | None = None
    """How the answer lies to the object `anchor`: a value of `grammar.RELATIONS`."""
    anchor: str | None = None


@dataclass(frozen=True)
class Request:
    weights: dict[str, float] = field(default_factory=dict)
    """Objects and categories, best first, each standing for its kinds too. Empty when it was not understood."""
    stand_ins: frozenset[str] = frozenset()
    by_name: bool = False
    conditions: Conditions = Conditions()
    unused: str = ""
    """Words that have no part in the answer."""
    all_weights: np.ndarray | None = field(default=None, compare=False)
    """For a purpose, a weight for each object of the bank, also for those that are too poor a choice to be listed."""


@functools.cache
def lookup_id() -> str:
    """Changes whenever the bank's answers could."""
    return fingerprint(bank_id(), source_id(__file__))


def bank_entries(tasks: Sequence[str]) -> list[TaskEntry]:
    entries = []
    for task in tasks:
        weights = understand(task).weights
        members = (
            bank()[place] for name in weights for place in ([places()[name]] if name in places() else family(name))
        )
        looks = tuple(dict.fromkeys(look for item in members for look in item.looks))[:ATTRIBUTES]
        entries.append(TaskEntry(task, tuple(weights), tuple(weights.values()), looks, "bank"))
    return entries


@functools.lru_cache(4096)
def understand(text: str) -> Request:
    parts, unused = parts_of(text), []
    if (purpose := purpose_of(parts.core)).core != parts.core and (purpose.has_job or not parts.names):
        bare, unused = parts_of(purpose.core), purpose.unused
        conditions = bare.conditions | purpose.conditions
        parts = replace(bare, excluded=parts.excluded, conditions=parts.conditions | conditions)
    request = _by_name(parts) if parts.names else _by_classifier(parts)
    excluded = tuple(name for phrase in parts.excluded for name in _called(phrase))
    wanted = {place for name in request.weights for place in family(name)}
    if request.by_name and not any(wanted.intersection(family(name)) for name in excluded):
        # 'A person without a hat' leaves out no kind of person.
        unused, excluded = [*unused, *(f"not {name}" for name in parts.excluded)], ()
    return replace(
        request,
        weights={name: weight for name, weight in request.weights.items() if name not in excluded},
        conditions=Conditions(excluded, **parts.conditions),
        unused=" ".join(filter(None, [*unused, request.unused])),
    )


def _by_name(parts: Parts) -> Request:
    # 'A container for soup' says more by its purpose than by its noun.
    if parts.rest.startswith(("to ", "for ", "that ", "which ")) and parts.names[0] not in places():
        return _for_purpose(parts.core)
    return Request(dict.fromkeys(parts.names, 1.0), by_name=True, unused=parts.rest)


def _by_classifier(parts: Parts) -> Request:
    phrase, adjectives = without_adjectives(noun_phrase(parts.core))
    words = phrase.split()
    if not words or (any(map(str.isdigit, words[0])) and len(words) == 1):
        return Request()
    sort = sort_of(phrase if (parts.definite or adjectives) and not SENTENCE.search(phrase) else parts.core)
    if sort == "unrelated" and uses_of(words[0]) and re.match(r"\S+ (my|our) ", phrase):
        sort = "request"
    if sort != "unrelated" and _is_job(parts, words, sort):
        return _for_purpose(FETCH.sub("", parts.core))
    if names := _misspelt(phrase):
        parts.conditions |= adjectives
        return Request(dict.fromkeys(names, 1.0), by_name=True)
    if sort == "unrelated":
        return Request()
    parts.conditions |= adjectives
    for start in range(1, len(words)):
        if names := named(" ".join(words[start:])):
            if np.dot(*embed_sentences([phrase, names[0]])) >= SAME_THING:
                return Request({names[0]: 1.0}, by_name=True, unused=" ".join(words[:start]))
            break
    # The encoders know more names than the bank.
    return Request({phrase.partition(" (")[0]: 1.0}, by_name=True)


def _is_job(parts: Parts, words: Sequence[str], sort: Sort) -> bool:
    """A word or two say too little to the classifier, so they are a name unless they start as requests do."""
    if QUESTION.match(parts.core) or PURPOSE.match(FETCH.sub("", parts.core)) or len(words) > LONGEST_NAME:
        return True
    if SENTENCE.search(" ".join(words)):
        return True
    if len(words) > 2 and "(" not in parts.core:
        return sort == "request"
    stem = words[0].removesuffix("ing")
    opens = not parts.definite and not {words[0], stem, f"{stem}e", stem[:-1] * (stem != words[0])}.isdisjoint(
        contents().openers
    )
    if len(words) == 1 or (opens and sort == "request"):
        return opens
    jobs = softmax(purpose_logits(parts.core))[-len(contents().jobs) :]
    return (opens or sort == "request") and jobs.sum() > LIKELY_JOB


def purpose_logits(text: str) -> np.ndarray:
    """The classifier's, less for the objects that the text mentions."""
    logits = class_logits(text)
    logits[: len(bank())] += MENTIONED * _mentioned(text)
    return logits


def _for_purpose(text: str) -> Request:
    """A weight is the root of an object's probability against the likeliest one's, since many answers can be fair."""
    names, logits = [*places(), *contents().categories], class_logits(text, VERB_WEIGHT)
    mentioned = np.pad(_mentioned(text), (0, len(contents().categories)))
    odds = np.exp(logits - logits.max())
    own, jobs = odds[: len(names)].copy(), odds[len(names) :]
    likely = np.flatnonzero(jobs > LEAST_WEIGHT**2)
    serves = fitted("job objects")[likely] / np.float32(255)
    own[: len(bank())] += jobs[likely] @ (serves == 1)
    # A detector may say only `ball` where the answer is a baseball.
    for name, share in [(name, own[place]) for place, name in enumerate(places()) if own[place] > LEAST_WEIGHT**2]:
        for parent in places().keys() & set(contents().kind_of[name]):
            own[places()[parent]] += share / len(kinds()[parent])
    own *= np.exp(MENTIONED * mentioned)
    people = family("person")
    own[people] *= own[people] >= LEAST_PERSON**2 * own.max()
    proper, makeshift = np.sqrt(own / own.max()), np.zeros(len(names))
    makeshift[: len(bank())] = (np.sqrt(jobs[likely, None] / own.max()).clip(max=1) * serves).max(0, initial=0)
    makeshift *= STAND_IN * ~mentioned
    weights = dict(zip(names, np.maximum(proper, makeshift).round(4).tolist(), strict=True))
    # A kind that weighs no more than its general name is covered by that.
    best = sorted(
        (name for name, weight in weights.items() if weight >= LEAST_WEIGHT and weight > _inherited(name, weights)),
        key=lambda name: -weights[name],
    )[:OBJECTS]
    stand_ins = frozenset(names[place] for place in np.flatnonzero(makeshift > proper)).intersection(best)
    return Request(
        {name: weights[name] for name in best}, stand_ins, all_weights=np.maximum(proper, makeshift)[: len(bank())]
    )


def _inherited(name: str, weights: dict[str, float]) -> float:
    return max((max(weights[parent], _inherited(parent, weights)) for parent in contents().kind_of[name]), default=0)


def _mentioned(text: str) -> np.ndarray:
    """Flags the objects that a request names, apart from what it asks for ('which cup') and from verbs ('to ski')."""
    words, is_question = text.replace(",", "").removeprefix("what kind of").split(), bool(QUESTION.match(text))
    found, start = [], 1 + is_question
    # A category is what is asked for in 'a tool to cut wood', and is mentioned in 'water the plant'.
    known = kinds().keys() | places().keys() if words[0] in contents().openers and len(words) <= 3 else places()
    while start < len(words):
        length = next((length for length in (3, 2, 1) if named(" ".join(words[start : start + length]))), 0)
        used = not is_question and USING.search(" ".join(words[:start]))
        if length and not used and words[start - 1] not in ("to", "i", "we", "you", "can", "people"):
            found += [name for name in named(" ".join(words[start : start + length])) if name in known]
        start += length or 1
    if not is_question:
        # Nor does 'open a parcel' ask for another box.
        found += [parent for name in found for parent in contents().kind_of[name] if parent in places()]
    return np.isin(np.arange(len(bank())), [place for name in found if name != "person" for place in family(name)])


def _called(phrase: str) -> list[str]:
    """To be safe, 'not a glass' also leaves out a wine glass and a shot glass."""
    return [*named(phrase), *(name for name in places() if name.endswith(f" {phrase}"))]


def _misspelt(phrase: str) -> tuple[str, ...]:
    """The nearest name, where a word is unknown and has the same letters, in another number or order."""
    key = spelling(phrase)
    if all(map(uses_of, phrase.split())):
        return ()
    close = difflib.get_close_matches(key, [name for name in spellings() if set(name) == set(key)], 1, MISSPELT)
    return spellings()[close[0]] if close else ()
