"""A score is a product of probabilities: that the box fits an object, that this answers, and of each condition."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...domain.tasks import TaskEntry
from ...features.encoders import Encoder, with_text
from ...features.language.bank import bank
from ..candidates import Candidates
from ..overlaps import NESTED, SAME_OBJECT, nested, overlaps, suppressed
from ..scorer import Leads, Scores
from .coefficients import FITTED, Features, logistic, weighted_sum
from .conditions import colour_features, extreme_probability, place_features, relation_probability
from .recognition import Recognition, area_shares, covered, hypotheses, outside_probabilities, recognise
from .suitability import Suitability, class_objects, least_weight, suitability

TINY = 1e-12
SAYS_STAND_IN = ", a stand-in"


@dataclass(frozen=True)
class Leading:
    """For each of N boxes, the hypothesis that adds most to its worth for one request."""

    objects: np.ndarray
    """Places in the bank, and past its end among the entry's objects that it lacks."""
    by_class: np.ndarray
    """It is the box's own class."""
    weight: np.ndarray
    stand_in: np.ndarray
    probability: np.ndarray
    """Of that object. Other wanted objects count in proportion to their weights."""


class ZeroShot:
    def __init__(self, encoders: Sequence[Encoder]) -> None:
        self._encoders = tuple(with_text(encoders))

    def score(self, candidates: Candidates, entry: TaskEntry) -> Scores:
        if not entry.objects:
            nothing = np.zeros(len(candidates), np.float32)
            return Scores(nothing, nothing > 0, lambda _: "the request was not understood", understood=False)
        suits = suitability(entry)
        lead = self.leading(candidates, suits)
        fits = fit_probability(candidates, lead)
        # Only the object that is named answers a name.
        answers = (
            lead.weight
            if suits.request.by_name
            else logistic("answer", answer_features(candidates, lead.weight, fits, lead.stand_in))
        )
        met = dict(self.conditions(candidates, entry, fits * np.minimum(lead.weight / max(entry.weights), 1)))
        product = np.prod([fits, answers, *met.values()], axis=0)
        odds = np.exp(weighted_sum("first answer", odds_features(candidates, lead, suits, product)))
        score = odds * product / (1 + (odds - 1) * product)
        names = [*(item.name for item in bank()), *suits.outside]

        def recognised(index: int) -> str | None:
            place, own = lead.objects[index], candidates.class_names[candidates.classes[index]]
            return names[place] if place >= 0 else own or None

        def reason(index: int) -> str:
            name = candidates.class_names[candidates.classes[index]] if lead.by_class[index] else recognised(index)
            how = "looks like" if not lead.by_class[index] else "detected as" if candidates.detected else "labelled as"
            return in_words(f"{how} {name}", met, index, lead.stand_in[index])

        colour = None if self._sees(candidates) else suits.request.conditions.colour
        unused = " ".join(filter(None, [colour, suits.request.unused if entry.source == "bank" else ""]))
        listed = score * (lead.weight >= np.float32(max(min(entry.weights), least_weight(entry))))
        # Only one object is the largest.
        rivals = candidates.photo_max(listed) * (
            1 if suits.request.conditions.size else FITTED["selection"]["share of the photo's best"]
        )
        selected = listed >= np.maximum(FITTED["selection"]["threshold"], rivals)
        if candidates.detected:
            # On the tuning photos, three in four of these are a part of a better answer, or a group that holds it.
            selected &= ~nested(candidates, listed, _alike(candidates, lead)).any(0)
        return Scores(score, selected, reason, recognised, unused=unused, stand_ins=lead.stand_in)

    def leads(self, entry: TaskEntry) -> Leads:
        return Leads((entry,))

    def recognition(self, candidates: Candidates, known: Recognition | None = None) -> Recognition:
        """What the boxes are. One that is `known` from before stands in for their embeddings from then on."""
        if known:
            hypotheses(self._encoders, candidates, known)
        key = ("recognition", *(encoder.id for encoder in self._encoders))
        return candidates.shared(key, lambda: known or recognise(self._encoders, candidates))

    def leading(self, candidates: Candidates, suits: Suitability) -> Leading:
        known, rows = self.recognition(candidates), np.arange(len(candidates))
        objects, probabilities, weights = known.objects, known.probabilities, suits.weights
        if suits.outside and self._sees(candidates):
            more = outside_probabilities(self._encoders, candidates, list(suits.outside))
            objects = np.hstack([objects, np.broadcast_to(len(weights) + np.arange(more.shape[1]), more.shape)])
            probabilities, weights = (
                np.hstack([probabilities, more]),
                np.append(weights, np.asarray([*suits.outside.values()], np.float32)),
            )
        gains = probabilities * weights.take(objects)
        best, seen = objects[rows, gains.argmax(1)], gains.sum(1)
        class_weight = suits.of_classes(candidates.class_names)[candidates.classes]
        said = known.class_probability * class_weight
        by_class = (said >= seen) & (known.class_probability > 0)
        classes = class_objects(candidates.class_names)
        weight = np.where(by_class, class_weight, weights.take(best))
        probability = np.maximum(said, seen) / np.maximum(weight, TINY)
        if suits.excluded.any():
            # The detector calls a glass a cup, so the encoders say whether it is what was to be left out.
            banned = (known.probabilities * suits.excluded[known.objects]).sum(1)
            banned += known.class_probability * np.append(suits.excluded, False)[classes[candidates.classes]]
            allowed = (known.probabilities * suits.listed[known.objects]).sum(1)
            probability *= 1 - banned / (banned + allowed + TINY)
        leads = np.where(by_class, classes[candidates.classes], best)
        stand_in = np.pad(suits.stand_ins, (0, len(suits.outside) + 1))[leads]
        return Leading(leads, by_class, weight, stand_in, probability.clip(0, 1))

    def conditions(
        self, boxes: Candidates, entry: TaskEntry, probability: np.ndarray
    ) -> Iterator[tuple[str, np.ndarray]]:
        """Each condition in words, with its probability. A later one is judged among the boxes that meet the rest."""
        asked = suitability(entry).request.conditions
        if asked.colour and self._sees(boxes):
            yield asked.colour, (met := logistic("colour", colour_features(self._encoders, boxes, entry, asked.colour)))
            probability = probability * met
        if asked.relation and asked.anchor:
            anchor = self.leading(boxes, suitability(TaskEntry(asked.anchor, (asked.anchor,), (1.0,), (), "user")))
            met = relation_probability(
                boxes, probability, fit_probability(boxes, anchor) * anchor.weight, asked.relation
            )
            yield f"{asked.relation} the {asked.anchor}", met
            probability = probability * met
        if asked.size:
            yield f"the {asked.size}", (met := extreme_probability(boxes, probability, asked.size))
            probability = probability * met
        if asked.place:
            words = {"middle": "in the", "top": "at the", "bottom": "at the"}.get(asked.place, "on the")
            yield f"{words} {asked.place}", logistic("place", place_features(boxes, probability, asked.place))

    def _sees(self, candidates: Candidates) -> bool:
        return bool(self._encoders and candidates.embeddings)


def in_words(what: str, met: Mapping[str, np.ndarray], index: int, stand_in: bool) -> str:
    """A box's reason. It names only the conditions that this box likely meets."""
    words = [what, *(words for words, probability in met.items() if probability[index] >= 0.5)]
    return ", ".join(words) + SAYS_STAND_IN * bool(stand_in)


def fit_probability(boxes: Candidates, lead: Leading) -> np.ndarray:
    """That a box is the one box on such an object. A labelled box is.

    A second box on an object keeps enough of it for a place in the tail of a ranking.
    """
    if not boxes.detected:
        return lead.probability
    fits = logistic("fit", fit_features(boxes, lead))
    return np.where(suppressed(boxes, fits * lead.weight), FITTED["tail"]["second box"] * fits, fits)


def _alike(boxes: Candidates, lead: Leading) -> np.ndarray:
    """A flag for each pair of `overlaps`: both boxes are taken for objects that suit equally, mostly of one kind."""
    pairs = overlaps(boxes)
    return lead.weight[pairs.own] == lead.weight[pairs.other]


def fit_features(boxes: Candidates, lead: Leading) -> Features:
    pairs, alike = overlaps(boxes), _alike(boxes, lead)
    inside, around = nested(boxes, lead.probability * lead.weight, alike)
    probability = lead.probability.clip(TINY, 0.999)
    logit, seen = np.log(probability / (1 - probability)), ~lead.by_class
    part = (pairs.inside > NESTED) & (pairs.iou < SAME_OBJECT) & alike
    return {
        "class logit": logit * lead.by_class,
        "by encoders": seen,
        "encoders' logit": logit * seen,
        "inside a likelier box": inside,
        "around a likelier box": around,
        "root probability of a box around it": np.sqrt(pairs.max(probability[pairs.other] * part)) * seen,
    }


def answer_features(
    boxes: Candidates, weight: np.ndarray, fits: np.ndarray, stand_in: np.ndarray, rivals: np.ndarray | float = 0
) -> Features:
    """Suitability is relative: a mug is the answer only where there is no wine glass."""
    weight = np.maximum(weight, TINY)
    return {
        "log weight": np.log(weight),
        "stand-in": stand_in,
        "stand-in's log weight": stand_in * np.log(weight),
        "log weight against the photo's best": np.log(
            weight / np.maximum(boxes.photo_max(np.maximum(weight * fits, rivals)), weight)
        ),
        "log area": np.log(area_shares(boxes)),
        # A purpose has many objects, and so many chances of one that is only faintly seen.
        "log fit": np.log(fits + 1e-4),
    }


def odds_features(boxes: Candidates, lead: Leading, suits: Suitability, product: np.ndarray) -> Features:
    """For a factor on the score's odds, since a request is likelier than chance to be made where its answer is.

    All the boxes of a photo share it, so it leaves their order alone.
    """
    # A request with conditions describes a photo that the asker has in mind.
    bare_name = suits.request.by_name and not str(suits.request.conditions)
    of_detector = np.isin(lead.objects, np.flatnonzero(covered(boxes.known_classes))) & bare_name & boxes.detected
    doubtful = boxes.photo_max(of_detector & ~lead.by_class & (product == boxes.photo_max(product)))
    return {"labelled": not boxes.detected, "encoders are surer than the detector of its own class": doubtful}
