"""From the words of a request to the objects that answer it, the conditions on them, and the words left unused."""

import difflib
import functools
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ...domain.ids import fingerprint
from ...domain.tasks import TaskEntry
from ..runtime.sources import source_id
from .bank import COEFFICIENTS, bank, bank_id, contents, fitted
from .bank.names import family, kinds, named, places, spelling, spellings
from .classifier import Sort, class_logits, softmax, sort_logits, sort_of, stems, uses_of
from .grammar import ARTICLE, FETCH, PURPOSE, QUESTION, Parts, noun_phrase, parts_of, without_adjectives
from .purposes import purpose_of
from .sentences import embed_sentences

OBJECTS = 60
ATTRIBUTES = 20
LEAST_WEIGHT = 0.01
STAND_IN = 0.5
"""The most that a stand-in weighs. In the user's or an LLM's entry, an object that weighs less is one."""
USING = re.compile(r"\b(play|ride|drive|fly|eat|read|wear|watch|use|take|with|using|by|on|in|into|from)( \w+)?$")
"""After these words an order may name its own answer: 'play the guitar', 'sit on a chair'."""
NO_OBJECT = re.compile(r"\b(to|i|we|you|can|people|game of|during|playing)$")
"""After these words a name is a verb or a sport: 'to ski', 'a game of baseball'."""
PEOPLE = re.compile(r"^(some(one|body)|(what|which) (person|man|woman|people|player))\b|\bwho\b")
LONGEST_NAME = 4
SENTENCE = re.compile(r"^[^(]+ (is|are|to|for|that|which) |^whatever ")
"""No name has these words."""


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

    def __str__(self) -> str:
        beside = self.relation and f"{self.relation} the {self.anchor}"
        return ", ".join(filter(None, [self.colour, self.size, self.place, beside]))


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
    if parts.like:
        parts = _substituted(parts)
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


def _substituted(parts: Parts) -> Parts:
    """Asks for the first of the object's uses that is a job of the bank. Without one, only it is like itself."""
    place = next((places()[name] for name in named(parts.like) if name in places()), None)
    uses, jobs = [] if place is None else list(bank()[place].uses), contents().jobs
    nearest = (class_logits(use)[-len(jobs) :].argmax() for use in uses)
    own = [jobs[job] for job in nearest if fitted("job objects")[job, place] == 255]
    if own or (uses and parts.excluded):
        return Parts(f"something to {(own or uses)[0]}", excluded=parts.excluded, conditions=parts.conditions)
    return Parts("") if parts.excluded else replace(parts_of(f"a {parts.like}"), conditions=parts.conditions)


def _by_name(parts: Parts) -> Request:
    # 'A container for soup' says more by its purpose than by its noun.
    if parts.rest.startswith(("to ", "for ", "that ", "which ")) and parts.names[0] not in places():
        return _for_purpose(FETCH.sub("", parts.core))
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
            if _holds(kind_signs(" ".join(words[:start]), " ".join(words[start:]))):
                return Request({names[0]: 1.0}, by_name=True, unused=" ".join(words[:start]))
            break
    # The encoders know more names than the bank.
    return Request({phrase.partition(" (")[0]: 1.0}, by_name=True)


def _is_job(parts: Parts, words: Sequence[str], sort: Sort) -> bool:
    """A word or two say too little to the classifier of sorts."""
    wish, phrase = FETCH.sub("", parts.core), " ".join(words)
    if QUESTION.match(parts.core) or PURPOSE.match(wish) or len(words) > LONGEST_NAME or SENTENCE.search(phrase):
        return True
    if "(" in phrase:
        return False
    if len(words) > 2:
        return sort == "request"
    if len(words) == 1:
        stem = phrase.removesuffix("ing")
        forms = {phrase, stem, f"{stem}e", stem[:-1] * (stem != phrase)}
        return not parts.definite and not forms.isdisjoint(contents().openers)
    if ARTICLE.match(wish) and named(words[1]):
        return False
    return stems(phrase) in map(stems, contents().jobs) or _holds(job_signs(*words))


def job_signs(first: str, second: str) -> dict[str, float]:
    """Inputs of a logistic regression that tells a job, such as 'dress wound', from a name, such as 'dress hat'."""
    text = f"{first} {second}"
    as_name, as_request, _ = sort_logits(text)
    own, *others = embed_sentences([text, second, f"{first} the {second}", f"a {text}"])
    noun, order, name = np.stack(others) @ own
    return {
        "job: offset": 1,
        "job: logit of a request": as_request - as_name,
        "job: probability of the bank's jobs": softmax(purpose_logits(text))[-len(contents().jobs) :].sum(),
        "job: cosine to its second word": noun,
        "job: percent nearer to an order than to a name": 100 * (order - name),
    }


def kind_signs(modifier: str, name: str) -> dict[str, float]:
    """Inputs of a logistic regression that tells a kind, as a wooden chair, from a namesake, as a sea lion."""
    own, general = embed_sentences([f"{modifier} {name}", named(name)[0]])
    return {"kind: offset": 1, "kind: cosine": own @ general, "kind: modifier is a name": bool(named(modifier))}


def _holds(signs: Mapping[str, float]) -> bool:
    return sum(COEFFICIENTS[name] * value for name, value in signs.items()) > 0


def purpose_logits(text: str) -> np.ndarray:
    """The classifier's, less for the objects that the text mentions."""
    logits = class_logits(text)
    logits[: len(bank())] += COEFFICIENTS["mentioned"] * _mentioned(text, logits)
    return logits


def _for_purpose(text: str) -> Request:
    """A weight is the root of an object's probability against the likeliest one's, since many answers can be fair."""
    names, logits = [*places(), *contents().categories], class_logits(text, COEFFICIENTS["verb"])
    mentioned = np.pad(_mentioned(text, logits), (0, len(contents().categories)))
    if not QUESTION.match(text):
        # The likelier that an order is one of the bank's jobs, the less its nouns count: 'pull it from the fire'.
        logits[len(names) :] += COEFFICIENTS["job"] * softmax(logits)[len(names) :].sum()
    odds = np.exp(logits - logits.max())
    own, jobs = odds[: len(names)].copy(), odds[len(names) :]
    likely = np.flatnonzero(jobs > LEAST_WEIGHT**2)
    serves = fitted("job objects")[likely] / np.float32(255)
    own[: len(bank())] += jobs[likely] @ (serves == 1)
    # A detector may say only `ball` where the answer is a baseball.
    for name, share in [(name, own[place]) for place, name in enumerate(places()) if own[place] > LEAST_WEIGHT**2]:
        for parent in places().keys() & set(contents().kind_of[name]):
            own[places()[parent]] += share / len(kinds()[parent])
    own *= np.exp(COEFFICIENTS["mentioned"] * mentioned)
    # People go with every activity and are in most photos, so a small weight would only make wrong answers.
    people = family("person")
    own[people] *= own[people] >= COEFFICIENTS["least person"] ** 2 * own.max()
    proper, makeshift = np.sqrt(own / own.max()), np.zeros(len(names))
    # A job is also meant as far as its proper things are, which take most of the probability of 'hold flowers'.
    by_things = np.sqrt(jobs[likely] / jobs.sum()) * (proper[: len(bank())] * (serves == 1)).max(1)
    meant = np.maximum(np.sqrt(jobs[likely] / own.max()).clip(max=1), by_things)
    makeshift[: len(bank())] = (meant[:, None] * serves).max(0, initial=0)
    makeshift *= STAND_IN * ~mentioned
    weights = dict(zip(names, np.maximum(proper, makeshift).round(4).tolist(), strict=True))
    # A kind that weighs no more than its general name is covered by that.
    best = sorted(
        (name for name, weight in weights.items() if weight >= LEAST_WEIGHT and weight > _inherited(name, weights)),
        key=lambda name: -weights[name],
    )[:OBJECTS]
    poor = makeshift > proper
    if len(likely):
        poor[: len(bank())] &= serves[meant.argmax()] < 1
    if not QUESTION.match(text) or " i " in text:
        poor |= (proper < STAND_IN) & _not_proper(serves == 1, names[proper.argmax()], len(names))
    stand_ins = frozenset(names[place] for place in np.flatnonzero(poor)).intersection(best)
    return Request(
        {name: weights[name] for name in best}, stand_ins, all_weights=np.maximum(proper, makeshift)[: len(bank())]
    )


def _not_proper(proper: np.ndarray, best: str, count: int) -> np.ndarray:
    """Flags what is no proper thing for those jobs for which `best` is one. `proper` is jobs x objects."""
    meant = np.flatnonzero(proper[proper[:, family(best)].any(1)].any(0))
    kinds_too = [place for each in meant for place in family(bank()[each].name)]
    return np.isin(np.arange(count), kinds_too, invert=True) & bool(kinds_too)


def _inherited(name: str, weights: dict[str, float]) -> float:
    return max((max(weights[parent], _inherited(parent, weights)) for parent in contents().kind_of[name]), default=0)


def _mentioned(text: str, logits: np.ndarray) -> np.ndarray:
    """Flags the objects that a request names and does not ask for: the plank in 'saw a plank', but not 'which cup'."""
    words, is_question = text.replace(",", "").removeprefix("what kind of").split(), bool(QUESTION.match(text))
    found, start = [], 1 + is_question
    # A category is what is asked for in 'a tool to cut wood', and is mentioned in 'water the plant'.
    known = kinds().keys() | places().keys() if words[0] in contents().openers and len(words) <= 3 else places()
    while start < len(words):
        length = next((length for length in (3, 2, 1) if named(" ".join(words[start : start + length]))), 0)
        before, names = " ".join(words[:start]), named(" ".join(words[start : start + length]))
        if length and not NO_OBJECT.search(before):
            may_answer = not is_question and not PURPOSE.match(text) and USING.search(before)
            found += [name for name in names if name in known and not (may_answer and _leads(name, logits))]
        start += length or 1
    if not is_question:
        # Nor does 'open a parcel' ask for another box.
        found += [parent for name in found for parent in contents().kind_of[name] if parent in places()]
    # 'Call someone' and 'what does the bride hold' ask for no other person.
    if set(words) & {"someone", "somebody", "people"} or any(family(name)[0] in family("person") for name in found):
        found.append("person")
    flags = np.isin(np.arange(len(bank())), [place for name in found for place in family(name)])
    flags[family("person")] &= not PEOPLE.search(text)
    return flags


def _leads(name: str, logits: np.ndarray) -> bool:
    """'Drive a truck' asks for a truck, and 'drive a nail' for no nail."""
    return logits[: len(bank())].argmax() in family(name)


def _called(phrase: str) -> list[str]:
    """To be safe, 'not a glass' also leaves out a wine glass and a shot glass."""
    return [*named(phrase), *(name for name in places() if name.endswith(f" {phrase}"))]


def _misspelt(phrase: str) -> tuple[str, ...]:
    close = None if all(map(uses_of, phrase.split())) else nearest_spelling(spelling(phrase), spellings())
    return spellings()[close] if close else ()


def nearest_spelling(unknown: str, known: Iterable[str]) -> str | None:
    """The most similar name that has the same letters, in another number or order."""
    same_letters = [name for name in known if set(name) == set(unknown)]
    return next(iter(difflib.get_close_matches(unknown, same_letters, 1, COEFFICIENTS["least likeness"])), None)
