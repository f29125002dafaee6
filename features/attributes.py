"""Turns a task into objects and attributes, from the nearest phrases of the shipped bank."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..domain.ids import fingerprint
from ..domain.tasks import TaskEntry
from .bank import bank, bank_id
from .sentences import SENTENCE_MODEL, embed_sentences
from .texts import embed_once

OBJECTS = 60
ATTRIBUTES = 20
NEAR = 0.5
STAND_IN_PENALTY = 0.08
TEMPERATURE = 0.1


@dataclass(frozen=True)
class Phrases:
    """The bank's names, uses and stand-in uses, object by object."""

    texts: list[str]
    vectors: np.ndarray
    penalty: np.ndarray
    starts: np.ndarray


def lookup_id() -> str:
    """Changes whenever the bank's answers could."""
    return fingerprint(bank_id(), SENTENCE_MODEL, OBJECTS, NEAR, STAND_IN_PENALTY, TEMPERATURE)


def bank_entries(tasks: Sequence[str]) -> list[TaskEntry]:
    phrases, entries = _phrases(), []
    for task, vector in zip(tasks, embed_sentences(tasks), strict=True):
        fit = np.maximum.reduceat(phrases.vectors @ vector - phrases.penalty, phrases.starts)
        best = np.argsort(-fit, kind="stable")[: OBJECTS if fit.max() >= NEAR else 0]
        weights = np.exp((fit[best] - fit.max()) / TEMPERATURE)
        objects = [bank()[index] for index in best]
        looks = list(dict.fromkeys(look for item in objects for look in item.looks))[:ATTRIBUTES]
        names = tuple(item.name for item in objects)
        entries.append(TaskEntry(task, names, tuple(round(float(w), 4) for w in weights), tuple(looks), "bank"))
    return entries


@functools.cache
def _phrases() -> Phrases:
    texts, penalty, starts = [], [], []
    for item in bank():
        starts.append(len(texts))
        texts += [item.name, *item.names, *item.uses, *item.stands_in]
        penalty += [0] * (1 + len(item.names) + len(item.uses)) + [STAND_IN_PENALTY] * len(item.stands_in)
    return Phrases(texts, embed_once(SENTENCE_MODEL, texts, embed_sentences), np.float32(penalty), np.array(starts))
