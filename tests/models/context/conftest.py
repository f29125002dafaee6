"""A made-up world whose rule is known: to drink, people take the largest glass, or the largest mug if there is none."""

import numpy as np
import pytest
from affordex.domain.tasks import TaskEntry
from affordex.features.language.requests import bank_entries
from affordex.models import context
from affordex.models.candidates import Candidates
from affordex.models.training import Examples

CLASSES = ("book", "chair", "mug", "wine glass")
BOOK, CHAIR, MUG, GLASS = range(4)


class World:
    def __init__(self):
        self.drink, self.sit = self.entries = tuple(bank_entries(["drink wine", "sit comfortably"]))

    def photos(self, count, seed, detector=False):
        rng = np.random.default_rng(seed)
        counts = rng.integers(0, 7, count)
        place = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        sides = rng.uniform(20, 95, (len(place), 1)) * [1, 1]
        boxes = np.float32(np.column_stack([place * 100, rng.uniform(0, 300, len(place)), sides]))
        sizes, classes = np.full((count, 2), (700, 400), np.float32), rng.integers(0, 4, len(place))
        true = Candidates(counts, sizes, boxes, classes, CLASSES, np.ones(len(place), np.float32), False)
        merit = np.isin(classes, (MUG, GLASS)) * (sides[:, 0] + 100 * (classes == GLASS))
        preferred = np.stack([(merit > 0) & (merit == true.photo_max(merit)), classes == CHAIR])
        names = np.array([f"{seed} {number}" for number in range(count)])
        detected = self._detected(true, rng) if detector else None
        return Examples(self.entries, np.ones((2, count), bool), true, preferred, detected, names)

    def _detected(self, true, rng):
        """Each object twice, and an equally sure tall box that fits nothing. Every chair is called a book."""
        boxes = np.repeat(true.boxes, 3, axis=0)
        boxes[1::3, :2] += 2
        boxes[2::3, 3] *= 4
        classes = np.repeat(np.where(true.classes == CHAIR, BOOK, true.classes), 3)
        confidence = np.float32(np.outer(rng.uniform(0.8, 1, len(true)), [1, 0.9, 1]).ravel())
        return Candidates(true.counts * 3, true.sizes, boxes, classes, CLASSES, confidence)

    def model(self, *examples, seed=0):
        settings = context.Settings()
        return context.load(context.train(examples, [], settings, seed, lambda *_: None), [], settings)

    def entry(self, text) -> TaskEntry:
        return bank_entries([text])[0]


@pytest.fixture(scope="session")
def world():
    return World()


@pytest.fixture(scope="session")
def from_labels(world):
    return world.model(world.photos(800, 0))


@pytest.fixture(scope="session")
def from_photos(world):
    return world.model(world.photos(800, 0), world.photos(400, 1, detector=True))
