"""Scores boxes with a trained `context` model."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...domain.tasks import TaskEntry
from ...features.encoders import Encoder
from ..candidates import Candidates
from ..scorer import Findings, Leads, Scores, Survey
from ..wording import trained_shares
from ..zero_shot import ZeroShot
from ..zero_shot.scorer import SAYS_STAND_IN
from .hypotheses import Logits, class_numbers, class_places, name_logits
from .parameters import Learned, Words
from .prototypes import NOTHING
from .rescorer import Detections, assumed_scene
from .scene import Scene, scene_of

NAMED_OBJECTS = 12
BESIDE_CLASSES = 0.01
"""Where the detector knows each class that people preferred, a box without a class only fills the ranking's tail."""
DECIDES = 0.5
"""An answer with a smaller share ranks boxes, and selects none."""


@dataclass(frozen=True)
class View:
    """What the model makes of some candidates, whatever the task."""

    scene: Scene
    around: np.ndarray
    unclassified: np.ndarray
    """For each candidate, whether it is none of the scene's objects."""


class Context:
    def __init__(self, words: Words, learned: Learned, encoders: Sequence[Encoder]) -> None:
        self._words, self._learned, self._encoders = words, learned, encoders
        self._bank = ZeroShot(encoders)
        self._shares = functools.cache(functools.partial(trained_shares, words.tasks))

    def score(self, candidates: Candidates, entry: TaskEntry) -> Scores:
        if not (shares := self._shares(entry)):
            return self._untrained(candidates, entry)
        answers = [(share, self._trained(candidates, task, entry)) for task, share in shares.items()]
        # The bank's scores run higher than probabilities do, so its share falls faster.
        if (rest := (1 - max(shares.values())) ** 2) > 0:
            answers.append((rest, self._untrained(candidates, entry)))
        scores = np.stack([share * answer.score for share, answer in answers])
        selected = np.any([answer.selected & (share >= DECIDES) for share, answer in answers], axis=0)

        def leading(index: int) -> Scores:
            return answers[scores[:, index].argmax()][1]

        def recognised(index: int) -> str | None:
            own = leading(index).recognised
            return own(index) if own else None

        return Scores(
            scores.max(0),
            np.asarray(selected),
            lambda index: leading(index).reason(index),
            recognised,
            stand_ins=np.choose(scores.argmax(0), [np.asarray(answer.stand_ins) for _, answer in answers]),
        )

    def leads(self, entry: TaskEntry) -> Leads:
        if not (shares := self._shares(entry)):
            return Leads((entry,))
        learned, tallies = self._learned, self._learned.preference.tallies
        rates = np.where(tallies.preferred > 0, tallies.rate(), learned.unobserved)
        worth = np.max([share * rates[task] for task, share in shares.items()], axis=0)
        worth = (worth / worth.max(initial=np.finfo(np.float32).tiny)).astype(np.float32)
        # With a rescorer every box has a class, so the bank speaks only for its own share.
        entries = [entry] * (max(shares.values()) < 1) + [*map(self._as_entry, () if learned.rescorer else shares)]
        survey = Survey(self._look, lambda columns: worth[columns[0].astype(np.intp)] * columns[1])
        return Leads(tuple(entries), survey=survey)

    def _untrained(self, candidates: Candidates, entry: TaskEntry) -> Scores:
        found = self._bank.score(candidates, entry)
        return replace(found, reason=lambda index: f"from the bank: {found.reason(index)}")

    def _trained(self, candidates: Candidates, task: int, entry: TaskEntry) -> Scores:
        view, own = self._view(candidates), self._words.tasks[task][0]
        preferred = self._preferred(view, task)
        score = self._summed(view, preferred)
        selected = score >= self._learned.thresholds[int(candidates.detected)]
        named = self._bank.score(candidates, self._as_entry(task)) if view.unclassified.any() else None
        if named:
            known = class_places(candidates.known_classes, self._words.classes)
            needed = not np.isin(np.flatnonzero(self._learned.preference.tallies.preferred[task]), known).all()
            score = np.where(view.unclassified, named.score * (1 if needed else BESIDE_CLASSES), score)
            selected = np.where(view.unclassified, named.selected & needed, selected)

        def reason(index: int) -> str:
            # The labels, and not the bank, say what is proper for a trained task.
            if named and view.unclassified[index]:
                words = named.reason(index).removesuffix(SAYS_STAND_IN)
            else:
                words = self._reason(view, preferred, index)
            return words if own.task == entry.task else f"as for '{own.task}': {words}"

        def recognised(index: int) -> str | None:
            if named and named.recognised and view.unclassified[index]:
                return named.recognised(index)
            kind = view.scene.objects.classes[_best_reading(view, preferred, index)]
            return self._words.classes[kind] or None

        return Scores(score, selected, reason, recognised)

    def probabilities(self, candidates: Candidates, task: int) -> np.ndarray:
        """For each box, the probability that it is a hit for a trained task."""
        view = self._view(candidates)
        return self._summed(view, self._preferred(view, task))

    def _preferred(self, view: View, task: int) -> np.ndarray:
        preference, classes = self._learned.preference, view.scene.objects.classes
        observed = preference.tallies.preferred[task, classes] > 0
        return np.where(
            observed, preference.probabilities(view.scene, view.around, task), self._learned.unobserved[task, classes]
        )

    def _summed(self, view: View, preferred: np.ndarray) -> np.ndarray:
        return np.minimum(
            np.bincount(view.scene.rows, view.scene.objects.confidence * preferred, len(view.unclassified)), 1
        )

    def _view(self, candidates: Candidates) -> View:
        def compute() -> View:
            found = candidates.shared(self._look, lambda: self._look(candidates))
            scene = scene_of(candidates, found.rows, found.columns[0].astype(np.intp), found.columns[1])
            return View(scene, found.columns[2:].T.copy(), np.bincount(scene.rows, minlength=len(candidates)) == 0)

        return candidates.shared(self, compute)

    def _look(self, candidates: Candidates) -> Findings:
        """For each object of the scene: its class, its probability and its surroundings."""
        scene = self._scene(candidates)
        columns = [scene.objects.classes, scene.objects.confidence, self._learned.preference.describe(scene).T]
        return Findings(scene.rows, np.vstack(columns, dtype=np.float32))

    def _scene(self, candidates: Candidates) -> Scene:
        learned, classes = self._learned, self._words.classes
        predicted = class_numbers(candidates, classes)
        usable = {encoder.id: encoder for encoder in self._encoders if encoder.id in candidates.embeddings}
        if candidates.detected and learned.rescorer is None:
            if usable and candidates.known_classes:
                return assumed_scene(candidates, predicted, (), self._bank.recognition(candidates).class_probability)
            has_class = predicted != NOTHING
            named = [name_logits(candidates, e, classes, has_class) for e in usable.values() if has_class.any()]
            return assumed_scene(candidates, predicted, named)
        nameless = ~candidates.classed
        known = np.flatnonzero(predicted != NOTHING)
        if not candidates.detected and (not nameless.any() or (learned.rescorer is None and usable)):
            return scene_of(candidates, known, predicted[known], np.ones(len(known)))
        by_encoder = [
            Logits(
                name_logits(candidates, usable[name], classes),
                prototypes.similarity(candidates.embeddings[name].vectors),
            )
            for name, prototypes in zip(self._words.encoders, learned.prototypes, strict=False)
            if name in usable
        ]
        boxes = Detections(candidates, predicted, by_encoder)
        hypotheses = learned.calibrator.hypotheses(boxes)
        if candidates.detected and learned.rescorer:
            return learned.rescorer.scene(boxes, hypotheses, learned.calibrator)
        guessed = nameless[hypotheses.rows]
        rows = np.concatenate([known, hypotheses.rows[guessed]])
        kinds = np.concatenate([predicted[known], hypotheses.objects.classes[guessed]])
        probabilities = np.concatenate([np.ones(len(known)), hypotheses.objects.confidence[guessed]])
        order = np.argsort(rows, kind="stable")
        return scene_of(candidates, rows[order], kinds[order], probabilities[order])

    def _as_entry(self, task: int) -> TaskEntry:
        """The task as the bank would put it, led by the classes that people preferred."""
        own, rates = self._words.tasks[task][0], self._learned.preference.tallies.rate()[task]
        best = [place for place in np.argsort(-rates, kind="stable")[:NAMED_OBJECTS] if rates[place]]
        liked = {self._words.classes[place]: float(rates[place] / rates.max()) for place in best}
        if set(liked) <= {entries[0].task for entries in self._words.tasks} and own.objects:
            return own
        weights = {name: weight / 2 for name, weight in zip(own.objects, own.weights, strict=True)} | liked
        objects = sorted(weights, key=lambda name: -weights[name])
        return replace(own, objects=tuple(objects), weights=tuple(weights[name] for name in objects))

    def _reason(self, view: View, preferred: np.ndarray, index: int) -> str:
        objects, rows = view.scene.objects, view.scene.rows
        worth = objects.confidence * preferred
        best = _best_reading(view, preferred, index)
        name = self._words.classes[objects.classes[best]] or "object"
        sure = f" ({objects.confidence[best]:.0%} sure)" if objects.confidence[best] < 1 else ""
        reason = f"{name}{sure}, {preferred[best]:.0%} likely to be preferred here"
        in_photo = objects.rows_of(objects.photo[best : best + 1])
        leader = in_photo[worth[in_photo].argmax()]
        if rows[leader] == index or worth[leader] < 2 * worth[best]:
            return reason
        rival = self._words.classes[objects.classes[leader]] or "object"
        return f"{reason}; {'another' if rival == name else 'the'} {rival} suits better"


def _best_reading(view: View, preferred: np.ndarray, index: int) -> int:
    """Of the scene's objects that one candidate is read as, the one that adds most to its score."""
    own = np.arange(*np.searchsorted(view.scene.rows, [index, index + 1]))
    return own[(view.scene.objects.confidence[own] * preferred[own]).argmax()]
