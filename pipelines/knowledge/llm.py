"""Makes task entries from an LLM's answers. The phrases that it writes form a word bank, which later tasks draw on."""

from collections.abc import Sequence

import numpy as np

from ...domain.tasks import TaskEntry
from ...features.language.llm import Llm, Question
from ...features.language.questions import PHRASES, choose, list_items, sum_up
from ...features.language.requests import bank_entries
from ...features.language.sentences import embed_sentences
from ...store.tables import Store
from .replies import answers, request_id, stored_replies

OFFERED = 150
"""Of a larger word bank, a prompt holds the phrases nearest to the task."""


def llm_source(llm: Llm) -> str:
    return f"llm:{llm.model}"


def llm_entries(store: Store, llm: Llm, tasks: Sequence[str], word_bank: Sequence[str]) -> list[TaskEntry]:
    """Attributes are chosen from `word_bank` if it offers a choice, and else are written anew."""
    items = dict(zip(tasks, answers(store, llm, [list_items(task) for task in tasks]), strict=True))
    questions: dict[str, Question[tuple[str, ...]]] = {task: sum_up(task, items[task]) for task in tasks}
    spare: dict[str, Sequence[str]] = {}
    if len(word_bank) > PHRASES:
        paid = stored_replies(store, [request_id(llm, question) for question in questions.values()])
        if new := [task for task in tasks if request_id(llm, questions[task]) not in paid]:
            texts = [f"{task}: {', '.join(items[task])}" for task in new]
            spare = dict(zip(new, _nearest(word_bank, texts), strict=True))
            questions |= {task: choose(task, items[task], spare[task]) for task in new}
    entries = []
    for task, phrases in zip(tasks, answers(store, llm, list(questions.values())), strict=True):
        objects = items[task]
        if len(phrases) < PHRASES:
            phrases = tuple(dict.fromkeys([*phrases, *(spare.get(task) or _looks([*objects, task]))]))[:PHRASES]
        entries.append(TaskEntry(task, tuple(objects), tuple(objects.values()), phrases, llm_source(llm)))
    return entries


def _nearest(phrases: Sequence[str], texts: Sequence[str]) -> list[list[str]]:
    similarity = embed_sentences(texts) @ embed_sentences(phrases).T
    return np.array(phrases)[np.argsort(-similarity, axis=1, kind="stable")[:, :OFFERED]].tolist()


def _looks(names: Sequence[str]) -> list[str]:
    """What the shipped bank says of these, to take the place of the phrases that a model repeated."""
    return [phrase for entry in bank_entries(names) for phrase in entry.attributes]
