"""The default's exemplars: hypervectors shortlist a photo's boxes, and kernel ridge regression re-ranks those."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...features.encoders import Embeddings, Encoder
from ...features.encoders.dinov2 import Dinov2
from ...features.hypervectors import distance, encode
from ..candidates import Candidates
from .settings import Settings
from .support import SupportSet

SHORTLIST_BITS = 1024
SHARES = {"dinov2": 0.6, "regions": 0.2, "crops": 0.05}
"""Of two boxes' similarity. A crop shows the neighbours too, so it counts least, and beside DINOv2 not at all."""
CENTRING = 0.9
"""Crops' vectors lie in a narrow cone, so this much of their mean comes off."""
BACKGROUND_BOXES = 20
"""The most confident boxes of a photo are the ones that could be mistaken for a tool."""
POOR_BOX, GOOD_BOX = 0.45, 0.85
"""A box's target rises from 0 to 1 between these overlaps with a marked box."""
FAINT = 10
"""From this rank on, an unmarked box is hardly ever a tool."""
TWIN = 0.85
LOOKALIKE = 0.2
"""The support from which an unmarked box is taken for a tool."""
JUDGES = 384
ROWS_AT_ONCE = 1024
BOXES_AT_ONCE = 400
"""So many boxes' vectors fit the processor's cache."""


@dataclass(frozen=True, eq=False)
class Exemplars:
    """M boxes, among them parts of tools and background, with their dual coefficients for T tools."""

    vectors: np.ndarray
    coefficients: np.ndarray
    """M x T."""
    is_tool: np.ndarray
    """M x T."""
    tool_bits: np.ndarray
    """The hypervectors of those that are tools."""
    centres: np.ndarray
    """The centre of each encoder, end to end."""

    def support(self, encoders: Sequence[Encoder], boxes: Candidates, settings: Settings) -> np.ndarray:
        """2 x N x T: about 1 for a box that is the tool and 0 for one that is not; and its nearest example's cosine."""
        encoders, examples = _compared(encoders), self.is_tool.any(1)
        tools, is_tool, rank = self.vectors[examples], self.is_tool[examples], boxes_rank(boxes)
        found = np.zeros((2, len(boxes), self.coefficients.shape[1]), np.float32)
        cuts = np.unique([*boxes.starts[boxes.photo[::BOXES_AT_ONCE]], len(boxes)])
        for block in map(slice, cuts, cuts[1:]):
            vectors = joined(encoders, [boxes.embeddings[each.id][block] for each in encoders], self.centres)
            rows = np.arange(block.start, block.stop)
            if not (kept := rank[block] < settings.shortlist).all():
                nearest = np.lexsort((self._apart(vectors, tools), boxes.photo[block]))[kept]
                vectors, rows = vectors[nearest], rows[nearest]
            cosines = self.vectors @ vectors.T
            to_tools = cosines[examples]
            found[1, rows] = np.column_stack([to_tools[own].max(0, initial=0) for own in is_tool.T])
            cosines -= 1
            cosines *= settings.falloff
            found[0, rows] = np.exp(cosines, out=cosines).T @ self.coefficients
        return found

    def _apart(self, vectors: np.ndarray, tools: np.ndarray) -> np.ndarray:
        # Cosines to a few examples cost far less than the projection that makes a box's hypervector.
        if len(tools) < SHORTLIST_BITS // 4:
            return -(tools @ vectors.T).max(0)
        return distance(encode(vectors, SHORTLIST_BITS), self.tool_bits).min(1)


def main_role(encoders: Sequence[Encoder]) -> str:
    """The kind of encoder that counts most among these."""
    return max(map(_role, encoders), key=SHARES.__getitem__)


def by_share(encoders: Sequence[Encoder]) -> list[Encoder]:
    """Those that are compared, from the one that counts most."""
    return sorted(_compared(encoders), key=lambda encoder: -SHARES[_role(encoder)])


def _role(encoder: Encoder) -> str:
    return "dinov2" if isinstance(encoder, Dinov2) else "crops" if encoder.crops else "regions"


def _compared(encoders: Sequence[Encoder]) -> list[Encoder]:
    """Of crops, the first encoder's will do. A second one has seen few of the boxes."""
    crops = [encoder for encoder in encoders if encoder.crops][: main_role(encoders) != "dinov2"]
    return [*crops, *(encoder for encoder in encoders if not encoder.crops)]


def fit_exemplars(support: SupportSet, encoders: Sequence[Encoder], settings: Settings) -> Exemplars:
    seen, marked, encoders = support.seen, support.marked, _compared(encoders)
    rows = np.flatnonzero((boxes_rank(seen) < BACKGROUND_BOXES) | (support.overlap.max(1) > 0.5))
    parts = [(marked, slice(None)), *([(seen, rows)] if len(seen) else [])]
    sides = [[boxes.embeddings[encoder.id][some] for encoder in encoders] for boxes, some in parts]
    apart = [np.vstack([embedded.vectors for embedded in own]) for own in zip(*sides, strict=True)]
    centres = np.hstack([CENTRING * encoder.crops * own.mean(0) for encoder, own in zip(encoders, apart, strict=True)])
    vectors = np.vstack([joined(encoders, side, centres) for side in sides]).astype(np.float16).astype(np.float32)
    overlap = np.vstack([support.marked_overlap, support.overlap[rows]])
    targets = np.clip((overlap - POOR_BOX) / (GOOD_BOX - POOR_BOX), 0, 1)

    photo = np.hstack([marked.photo, seen.photo[rows]])
    unmarked = (overlap.max(1) < POOR_BOX) & (np.arange(len(photo)) >= len(marked))
    doubtful = ~support.judged[photo] & unmarked[:, None]
    if doubtful.any():
        # In a photo that nobody labelled fully, an unmarked box may be a tool that other photos enrolled, and must not
        # count as background. Each tool's own photos say which boxes are it.
        rank, kept = np.hstack([np.zeros(len(marked)), boxes_rank(seen)[rows]]), np.ones(len(photo), bool)
        for tool in np.flatnonzero(doubtful.any(0)):
            own = np.isin(photo, marked.photo[marked.classes == tool])
            twins = (vectors @ vectors[np.flatnonzero(marked.classes == tool)].T).max(1) > TWIN
            certain = ~doubtful[:, tool] | ((own | (rank >= FAINT)) & ~twins)
            suspects = np.flatnonzero(~certain)
            landmarks, coefficients = _fit(
                vectors[certain], targets[certain, tool, None], replace(settings, exemplars=JUDGES)
            )
            alike = _kernel(vectors[suspects], vectors[certain][landmarks], settings) @ coefficients
            kept[suspects[alike[:, 0] > LOOKALIKE]] = False
        vectors, targets = vectors[kept], targets[kept]
    landmarks, coefficients = _fit(vectors, targets, settings)
    tool_bits = encode(vectors[landmarks[targets[landmarks].max(1) >= 0.5]], SHORTLIST_BITS)
    return Exemplars(vectors[landmarks], coefficients, targets[landmarks] >= 0.5, tool_bits, centres)


def boxes_rank(boxes: Candidates) -> np.ndarray:
    """N: each box's place in its photo, from 0."""
    return np.arange(len(boxes)) - boxes.starts[boxes.photo]


def joined(encoders: Sequence[Encoder], embedded: Sequence[Embeddings], centres: np.ndarray) -> np.ndarray:
    """One unit vector a box, in which each encoder has its share."""
    shares = np.array([SHARES[_role(encoder)] for encoder in encoders], np.float32)
    whole, start = np.zeros((len(embedded[0].scale), len(centres)), np.float32), 0
    for own, share in zip(embedded, shares / shares.sum(), strict=True):
        part = own[own.present].vectors
        columns = slice(start, start := start + part.shape[1])
        if centres[columns].any():
            part -= centres[columns]
        part *= np.sqrt(share) / (np.sqrt(np.vecdot(part, part))[:, None] + 1e-9)
        whole[own.present, columns] = part
    assert start == len(centres)
    return whole


def _kernel(a: np.ndarray, b: np.ndarray, settings: Settings) -> np.ndarray:
    return np.exp(settings.falloff * (a @ b.T - 1))


def _spread(targets: np.ndarray, most: int) -> np.ndarray:
    """At most `most` rows: half of them for the background, and the rest alike for each tool."""
    groups = np.where(targets.max(1) >= 0.5, targets.argmax(1), -1)
    turn = np.zeros(len(groups))
    for group in np.unique(groups):
        members = groups == group
        # Multiples of the golden ratio scatter a group's first turns evenly over its photos.
        scattered = (np.arange(members.sum()) * 0.6180339887 % 1).argsort().argsort()
        turn[members] = (scattered + (group < 0)) / (targets.shape[1] if group < 0 else 1)
    return np.sort(np.argsort(turn, kind="stable")[:most])


def _fit(vectors: np.ndarray, targets: np.ndarray, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
    landmarks = _spread(targets, settings.exemplars)
    return landmarks, _coefficients(vectors, targets, landmarks, settings)


def _coefficients(vectors: np.ndarray, targets: np.ndarray, chosen: np.ndarray, settings: Settings) -> np.ndarray:
    """Kernel ridge regression on all the rows, with the chosen ones as landmarks (Nystroem)."""
    landmarks = vectors[chosen].astype(np.float64)
    among = _kernel(landmarks, landmarks, settings)
    if len(chosen) == len(vectors):
        return np.linalg.solve(among + settings.ridge * np.eye(len(among)), targets).astype(np.float32)
    # Two exemplars may be the same, which only the second term keeps solvable.
    left, right = settings.ridge * among + 1e-5 * np.eye(len(among)), np.zeros((len(among), targets.shape[1]))
    for part, wanted in zip(_blocks(vectors), _blocks(targets), strict=True):
        alike = _kernel(part, vectors[chosen], settings).astype(np.float64)
        left += alike.T @ alike
        right += alike.T @ wanted
    return np.linalg.solve(left, right).astype(np.float32)


def _blocks(rows: np.ndarray) -> list[np.ndarray]:
    return np.split(rows, range(ROWS_AT_ONCE, len(rows), ROWS_AT_ONCE))
