"""Turns a task into objects and attributes, from the nearest phrases of the shipped bank."""

import functools
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ...domain.ids import fingerprint
from ...domain.tasks import TaskEntry
from .bank import bank, bank_id
from .bank.meanings import action_of, meanings
from .bank.names import exactly_named, kinds_of
from .sentences import SENTENCE_MODEL, embed_sentences

# Raise this when the lookup changes, so that stored entries are looked up again.
REVISION = 2
OBJECTS = 20
ATTRIBUTES = 20
NEAR = 0.5
"""A task is unknown when no phrase has this cosine to it."""
SAME_JOB = 0.9
"""Above this cosine, two phrases differ only in their words."""
ACTION_PENALTY = 0.2
STAND_IN_PENALTY = 0.04
POOLING = 0.1
"""How softly an object's phrases are pooled: several near ones count for more than one."""
LEADERS = 0.08
"""How softly the best objects are chosen, which pass credit on to those like them."""
LIKENESS = 1.25
TEMPERATURE = 0.2
KIND_WEIGHT = 0.8
COMMON_VERB = 6
AKIN = 0.75

REQUEST = re.compile(
    r"^(please,? )?((can|could|would) you )?"
    r"((i (need|want|would like)|i'd like|where (is|are)|where's|(find|give|hand|pass|bring|get|show|fetch) me|find) )?"
    r"(((something|anything|a tool|a thing|an object)|what (can|could|do|should) i use) (to|for) "
    r"|to |(the|an?|my|some) )?"
)


def lookup_id() -> str:
    """Changes whenever the bank's answers could."""
    return fingerprint(bank_id(), SENTENCE_MODEL, REVISION)


def bank_entries(tasks: Sequence[str]) -> list[TaskEntry]:
    return [_entry(task, _objects(wish_in(task))) for task in tasks]


def wish_in(task: str) -> str:
    """The job or the name in a request: 'i need the hammer, please.' asks for 'hammer'."""
    wish = re.sub(r"(,? please)?[.?! ]*$", "", REQUEST.sub("", task)) or task
    if " " in wish or exactly_named(wish) is not None:
        return wish
    # Alone, 'cut' or 'cutting' would pass for a name.
    stem = wish.removesuffix("ing")
    forms = [wish] if stem == wish else [f"{stem}e", stem, stem[:-1]]
    return next((f"{verb} something" for verb in forms if verb in _verbs()), wish)


@functools.cache
def _verbs() -> frozenset[str]:
    """Words that start many jobs. One that starts few, such as 'flag', is more often a noun."""
    counts = Counter(job.split()[0] for item in bank() for job in (*item.uses, *item.stands_in))
    return frozenset(word for word, count in counts.items() if count >= COMMON_VERB)


def _objects(wish: str) -> dict[str, float]:
    if (index := exactly_named(wish)) is not None:
        own = bank()[index].name
        return {own: 1.0} | {bank()[kind].name: KIND_WEIGHT for kind in kinds_of(wish) if kind != index}
    known = meanings()
    # One task at a time, so that its entry never depends on what was asked with it.
    vector, action = embed_sentences([wish, action_of(wish)])
    jobs, names = known.jobs @ vector, known.names @ vector
    if max(jobs.max(), names.max()) < NEAR:
        return {}
    # 'water plant' reads like a name, but it starts with a verb and is nearer to a job than to any name.
    commands = wish.split()[0] in _verbs() and jobs.max() > names.max()
    if not commands and known.job_axis[:-1] @ vector + known.job_axis[-1] < 0:
        return _unlisted_name(wish, names)
    # Sentence vectors follow nouns, which would put 'wrap a parcel' next to 'open a parcel'.
    other_action = 1 - (known.actions @ action)[known.job_actions]
    jobs = np.minimum(jobs, SAME_JOB) - ACTION_PENALTY * other_action - STAND_IN_PENALTY * known.stands_in
    fit = POOLING * np.log(np.bincount(known.job_objects, np.exp(jobs / POOLING), len(bank())) + 1e-3)
    # No list of uses is complete, so an object also gains from being like those that fit best.
    fit += LIKENESS * likeness(np.exp((fit - fit.max()) / LEADERS))
    best = np.argsort(-fit, kind="stable")[:OBJECTS]
    return {bank()[index].name: float(np.exp((fit[index] - fit.max()) / TEMPERATURE)) for index in best}


def likeness(weights: np.ndarray) -> np.ndarray:
    """Each object's mean similarity to the objects of the bank, weighted by `weights`."""
    profiles = meanings().profiles
    return profiles @ (np.float32(weights / weights.sum()) @ profiles)


def _unlisted_name(name: str, similarity: np.ndarray) -> dict[str, float]:
    """The encoders know more names than the bank, so the user's own words lead."""
    nearest = bank()[meanings().name_objects[similarity.argmax()]].name
    return {name: 1.0} | ({nearest: float(similarity.max()) ** 4} if similarity.max() >= AKIN else {})


def _entry(task: str, objects: dict[str, float]) -> TaskEntry:
    listed = (bank()[index] for name in objects if (index := exactly_named(name)) is not None)
    looks = tuple(dict.fromkeys(look for item in listed for look in item.looks))[:ATTRIBUTES]
    return TaskEntry(task, tuple(objects), tuple(round(weight, 4) for weight in objects.values()), looks, "bank")
