"""The bank's objects as recognition asks for them: a text vector for each encoder, and a prior."""

import functools

import numpy as np

from ...features.encoders import Encoder
from ...features.language.bank import bank, contents
from ...features.language.bank.names import places
from ...features.language.bank.vectors import bank_vectors
from .coefficients import FITTED
from .evidence import role_of


@functools.cache
def parents() -> np.ndarray:
    """For each object, the place of the object that it is a kind of, or else its own."""
    above = ([name for name in contents().kind_of[item.name] if name in places()] or [item.name] for item in bank())
    return np.array([places()[names[0]] for names in above])


@functools.cache
def object_vectors(encoder: Encoder) -> np.ndarray:
    """The regions know a wrench far better than its kinds, so a kind's vector leans towards its parent's."""
    own = bank_vectors(encoder)
    if role_of(encoder) != "regions":
        return own
    return own + np.float32(FITTED["kinds"]["parent's share of the regions"]) * (own[parents()] - own)


@functools.cache
def prior_logits() -> np.ndarray:
    """A general name fits every kind, and would take the probability that belongs to the right one."""
    is_kind = parents() != np.arange(len(bank()))
    common = np.array([item.common for item in bank()])
    return np.asarray(FITTED["kinds"]["common"] * common + FITTED["kinds"]["prior"] * is_kind, np.float32)
