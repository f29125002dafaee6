"""Which enrolled tools a query asks for: by name, by kind or by purpose."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...domain.tasks import TaskEntry
from ...features.language.attributes import bank_entries, wish_in
from ...features.language.bank import bank
from ...features.language.bank.meanings import action_of, meanings
from ...features.language.bank.names import exactly_named, kinds_of, object_named
from ...features.language.sentences import embed_sentences
from ..suitability import suitability

MADE_FOR = 0.62
"""From this merit on, a query is one of a tool's purposes in other words."""
SAME_WORDS = 1.1
"""The same, for a query that reads like a name rather than a job."""
ACTION_PENALTY = 0.1
POOLING = 0.05
ROLE = 0.4
"""What it adds to a tool's merit that it is the same sort of thing as the objects which the bank proposes."""
GENERAL_PENALTY = 0.15
"""For a purpose of pliers at large, where the tool is one kind of pliers."""
SHARPNESS = 0.02
UNSUITED = 0.01
STANDS_IN = 0.3
"""The least weight in a task's entry at which a tool that is not made for the job will do."""


@dataclass(frozen=True)
class Request:
    fit: np.ndarray
    """T values in 0..1: how well each tool answers the query."""
    others: TaskEntry | None
    """The objects that would do as well and are not enrolled, if any."""
    stand_ins: bool
    """No enrolled tool is made for the job, so those objects lead."""


def bank_objects(tool: str) -> list[int]:
    """The bank's objects that a tool is, the most exact first: 'my needle-nose pliers' are those, and pliers."""
    words = tool.split()
    endings = [exactly_named(" ".join(words[start:])) for start in range(len(words))]
    found = [endings[0] if endings[0] is not None or is_code(tool) else object_named(tool), *endings]
    return [index for index in dict.fromkeys(found) if index is not None]


def is_code(tool: str) -> bool:
    return any(character.isdigit() for character in tool)


def bank_purposes(tool: str) -> tuple[str, ...]:
    return next((bank()[index].uses for index in bank_objects(tool)), ())


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The words by which T tools can be asked for. They have J purposes between them."""

    tools: list[str]
    objects: list[list[str]]
    """For each tool, the names of its `bank_objects`."""
    jobs: np.ndarray
    """J x D."""
    actions: np.ndarray
    """J x D: the verb of each."""
    penalties: np.ndarray
    """T x J: what comes off a purpose's likeness to a query. Infinite where it is another tool's."""
    roles: np.ndarray
    """T rows: the `_role` of each tool's name and purposes."""

    @staticmethod
    def of(tools: Sequence[str], purposes: Mapping[str, Sequence[str]]) -> "Vocabulary":
        objects = [[bank()[index] for index in bank_objects(tool)] for tool in tools]
        jobs, roles = [], []
        for number, (tool, kinds) in enumerate(zip(tools, objects, strict=True)):
            # A task of COCO-Tasks' sort is enrolled under its purpose, so a name may be a job too.
            said = [*purposes.get(tool, ()), *([tool] if not kinds and _is_job(embed_sentences([tool])[0]) else [])]
            jobs += [(number, wish_in(job), 0.0) for job in said]
            roles.append(_role(bank_entries([kinds[0].name] if kinds else said)))
            for kind in kinds:
                penalty = GENERAL_PENALTY * bool(len(kinds_of(kind.name)) > 1 and kind.name != tool)
                jobs += [(number, job, penalty) for job in kind.uses]
        penalties = np.full((len(tools), len(jobs)), np.inf, np.float32)
        for column, (number, _, penalty) in enumerate(jobs):
            penalties[number, column] = penalty
        texts = [job for _, job, _ in jobs]
        vectors = embed_sentences([*texts, *map(action_of, texts)]) if jobs else np.zeros((0, 0), np.float32)
        names = [[kind.name for kind in kinds] for kinds in objects]
        return Vocabulary(list(tools), names, vectors[: len(jobs)], vectors[len(jobs) :], penalties, np.stack(roles))

    def request(self, entry: TaskEntry) -> Request:
        wish = wish_in(entry.task)
        called = np.array([_plain(tool) in (_plain(entry.task), _plain(wish)) for tool in self.tools])
        if called.any() and entry.source != "user":
            return Request(called.astype(np.float32), None, False)
        weights = dict(zip(entry.objects, entry.weights, strict=True))
        listed = np.array(
            [
                max(weights.get(name, 0) for name in [tool, *kinds])
                for tool, kinds in zip(self.tools, self.objects, strict=True)
            ]
        )
        if entry.source == "user" or exactly_named(wish) is not None:
            fit = np.maximum(called, listed * (listed >= STANDS_IN))
            return Request(fit, self._others(entry, len(entry.objects)), not fit.any())
        vector, action = embed_sentences([wish, action_of(wish)])
        if (mentioned := self._mentioned(wish, _is_job(vector))).any():
            return Request(mentioned.astype(np.float32), None, False)
        merit = self._likeness(vector, action) + ROLE * self.roles @ _role([entry])
        fit = np.exp((merit - merit.max()) / SHARPNESS)
        if merit.max() >= MADE_FOR and (_is_job(vector) or merit.max() >= SAME_WORDS):
            return Request(fit, self._others(entry, 1), False)
        fit = np.maximum(UNSUITED * fit * bool(entry.objects), listed * (listed >= STANDS_IN))
        return Request(fit, self._others(entry, len(entry.objects)), True)

    def _likeness(self, vector: np.ndarray, action: np.ndarray) -> np.ndarray:
        if not len(self.jobs):
            return np.full(len(self.tools), -1.0)
        # Sentence vectors follow nouns, which would put 'pull a nail' next to 'drive a nail'.
        alike = self.jobs @ vector - ACTION_PENALTY * (1 - self.actions @ action) - self.penalties
        return np.maximum(POOLING * np.logaddexp.reduce(alike / POOLING, axis=1), -1)

    def _mentioned(self, wish: str, is_job: bool) -> np.ndarray:
        """The tools whose name is the longest in the query. 'Sharpen a drill' does not ask for the drill."""
        words, lengths = f" {_plain(wish)} ", []
        for tool, kinds in zip(self.tools, self.objects, strict=True):
            name = _plain(tool)
            place = rf" (with|using|use|get|need|grab|take|fetch) (the |an? |my )?{re.escape(name)} "
            if is_job and not is_code(tool):
                found = re.search(place, words)
            else:
                found = re.search(rf" {re.escape(name)} {'$' if kinds else ''}|{place}", words)
            lengths.append(len(name) if found else 0)
        return np.array(lengths) >= max(*lengths, 1)

    def _others(self, entry: TaskEntry, most: int) -> TaskEntry | None:
        own = {*self.tools, *(kinds[0] for kinds in self.objects if kinds)}
        kept = [place for place, name in enumerate(entry.objects[:most]) if name not in own]
        objects, weights = (tuple(column[place] for place in kept) for column in (entry.objects, entry.weights))
        return replace(entry, objects=objects, weights=weights) if kept else None


def _plain(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text)) or text


def _is_job(vector: np.ndarray) -> bool:
    axis = meanings().job_axis
    return bool(axis[:-1] @ vector + axis[-1] >= 0)


def _role(entries: Sequence[TaskEntry]) -> np.ndarray:
    """A unit vector for the sort of object that serves some tasks, or zeros if the bank does not know them."""
    weights = sum((suitability(entry).weights ** 2 for entry in entries if entry.objects), np.zeros(len(bank())))
    role = np.float32(weights * (weights > 1e-9)) @ meanings().profiles
    return role / max(np.linalg.norm(role), 1e-9)
