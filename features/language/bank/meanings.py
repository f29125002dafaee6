"""The bank's words as sentence vectors. They are computed once a machine."""

import functools
import logging
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from ....domain.ids import fingerprint
from ...runtime.cache import cached_folder
from ..sentences import SENTENCE_MODEL, embed_sentences
from . import bank, bank_id

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Meanings:
    """Phrases lie object by object, in the bank's order, each with the index of its object."""

    names: np.ndarray
    name_objects: np.ndarray
    jobs: np.ndarray
    """What objects are for, and what they can stand in for."""
    job_objects: np.ndarray
    actions: np.ndarray
    """The distinct `action_of` the jobs."""
    job_actions: np.ndarray
    stands_in: np.ndarray
    """For each job, whether its object only stands in."""
    profiles: np.ndarray
    """One unit vector an object. Two are near when the objects look alike, do alike and are named alike."""
    job_axis: np.ndarray
    """A linear classifier, with its offset last: positive for a job, negative for a name."""


@functools.cache
def meanings() -> Meanings:
    names = [field.name for field in fields(Meanings)]
    folder = cached_folder(f"meanings-{fingerprint(bank_id(), SENTENCE_MODEL, names)}", _compute)
    return Meanings(*(np.load(folder / f"{name}.npy", mmap_mode="r") for name in names))


def action_of(job: str) -> str:
    return f"to {job.split()[0]}"


def _compute(folder: Path) -> None:
    log.info("Reading the bank of objects. This happens once.")
    names, name_objects = _embedded([(item.name, *item.names) for item in bank()])
    jobs, job_objects = _embedded([(*item.uses, *item.stands_in) for item in bank()])
    looks = embed_sentences([", ".join(item.looks) for item in bank()])
    does = np.zeros_like(looks)
    np.add.at(does, job_objects, jobs - jobs.mean(0))
    called = names[np.searchsorted(name_objects, np.arange(len(looks)))]
    profiles = _unit(np.hstack([_unit(does), _unit(looks - looks.mean(0)), _unit(called - called.mean(0))]))
    stands_in = np.array([flag for item in bank() for flag in [False] * len(item.uses) + [True] * len(item.stands_in)])
    verbs = [action_of(job) for item in bank() for job in (*item.uses, *item.stands_in)]
    distinct, job_actions = np.unique(verbs, return_inverse=True)
    actions = embed_sentences(distinct.tolist())
    axis = _axis(names, jobs)
    computed = Meanings(names, name_objects, jobs, job_objects, actions, job_actions, stands_in, profiles, axis)
    for field in fields(Meanings):
        np.save(folder / f"{field.name}.npy", getattr(computed, field.name))


def _embedded(phrases: list[tuple[str, ...]]) -> tuple[np.ndarray, np.ndarray]:
    distinct, places = np.unique([text for texts in phrases for text in texts], return_inverse=True)
    return embed_sentences(distinct.tolist())[places], np.repeat(np.arange(len(phrases)), list(map(len, phrases)))


def _axis(names: np.ndarray, jobs: np.ndarray) -> np.ndarray:
    """Fisher's discriminant between the two."""
    scatter = np.cov(names.T) + np.cov(jobs.T) + 1e-3 * np.eye(names.shape[1])
    direction = np.linalg.solve(scatter, jobs.mean(0) - names.mean(0))
    return np.append(direction, -direction @ (jobs.mean(0) + names.mean(0)) / 2).astype(np.float32)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
