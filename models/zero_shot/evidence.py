"""What the encoders say of boxes and names."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...features.encoders import Embeddings, Encoder
from ...features.encoders.clip import Siglip
from .coefficients import FITTED

ROLES = ("regions", "crops", "siglip")
"""The kinds of encoder that have coefficients of their own. `crops` is CLIP, or any other that looks at crops."""


class Evidence:
    """N boxes against T names."""

    def __init__(
        self, encoders: Sequence[Encoder], embeddings: Mapping[str, Embeddings], texts: Sequence[np.ndarray]
    ) -> None:
        self.shape = len(embeddings[encoders[0].id].scale), len(texts[0])
        self.present = {role: np.zeros(self.shape[0], bool) for role in ROLES}
        self._logits: dict[str, np.ndarray] = {}
        """Of the boxes that are `present`, for each role."""
        for role in ROLES:
            own = [(embeddings[e.id], text) for e, text in zip(encoders, texts, strict=True) if role_of(e) == role]
            if own:
                self.present[role] = rows = np.all([embedded.present for embedded, _ in own], axis=0)
                self._logits[role] = np.mean([embedded[rows].logits(text) for embedded, text in own], axis=0)

    def joint(self, prior: np.ndarray) -> np.ndarray:
        """N x T logits, from T prior ones. Each box is weighed by the coefficients for the encoders that saw it."""
        combination = np.sum([self.present[role] * 2**bit for bit, role in enumerate(ROLES)], axis=0)
        stages = [FITTED.get(mixing_stage(number), {}) for number in range(2 ** len(ROLES))]
        joint = np.tile(np.asarray(prior, np.float32), (self.shape[0], 1))
        for role, logits in self._logits.items():
            weights = np.asarray([stage.get(role, 0) for stage in stages], np.float32)
            joint[self.present[role]] += weights[combination[self.present[role]], None] * logits
        return joint

    def logits(self, role: str, names: np.ndarray) -> np.ndarray:
        """One role's own logits for N x K indices of names, and 0 for the boxes that it did not see."""
        taken = np.zeros(names.shape, np.float32)
        if role in self._logits:
            taken[self.present[role]] = np.take_along_axis(self._logits[role], names[self.present[role]], axis=1)
        return taken


def role_of(encoder: Encoder) -> str:
    return "siglip" if isinstance(encoder, Siglip) else "crops" if encoder.crops else "regions"


def mixing_stage(combination: int) -> str:
    """The name of the coefficients for the roles whose bits are set."""
    return f"mixing {'+'.join(role for bit, role in enumerate(ROLES) if combination >> bit & 1)}"
