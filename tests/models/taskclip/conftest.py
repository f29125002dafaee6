"""A small world with a known rule: a task prefers its first object, and its second only where the first is absent."""

import zlib
from dataclasses import dataclass

import numpy as np
import pytest
from affordex.domain.tasks import TaskEntry
from affordex.features.encoders import Embeddings
from affordex.models.candidates import Candidates
from affordex.models.training import Examples

WIDTH = 24
CLASSES = ("bottle", "chair", "couch", "cup", "dog", "wine glass")
ENTRIES = (
    TaskEntry("serve wine", ("wine glass", "cup"), (1, 0.5), ("thin stem", "hollow bowl", "clear"), "bank"),
    TaskEntry("sit down", ("couch", "chair"), (1, 0.5), ("padded seat", "backrest"), "bank"),
)


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


@dataclass(frozen=True)
class RandomEncoder:
    """Each text has a random direction of its own, so whatever a model knows it has learned."""

    name: str = "random"
    id: str = "random"
    crops: bool = True

    def embed_texts(self, texts):
        return unit(np.stack([np.random.default_rng(zlib.crc32(text.encode())).normal(size=WIDTH) for text in texts]))


def make_examples(photos, seed):
    random = np.random.default_rng(seed)
    counts = random.integers(1, 7, photos)
    counts[1] = 0
    classes, size = random.integers(len(CLASSES), size=counts.sum()), counts.sum()
    looks = RandomEncoder().embed_texts([f"looks of {name}" for name in CLASSES])
    vectors = unit(looks[classes] + random.normal(0, 0.05, (size, WIDTH)))
    places = np.concatenate([np.arange(count) for count in counts])
    boxes = np.column_stack([100 * places, random.uniform(0, 300, size), random.uniform(30, 90, (size, 2))])

    def candidates(confidence, detected):
        embedded = {"random": Embeddings(vectors, np.ones(size), np.zeros(size))}
        whole = {"random": unit(random.normal(size=(photos, WIDTH)))}
        sizes = np.full((photos, 2), 640.0)
        return Candidates(counts, sizes, boxes, classes, CLASSES, confidence, detected, embedded, whole)

    true = candidates(np.ones(size), False)
    worth = np.array([[dict(zip(e.objects, e.weights, strict=True)).get(c, 0) for c in CLASSES] for e in ENTRIES])
    preferred = np.array([(row > 0) & (row == true.photo_max(row)) for row in worth[:, classes]])
    detected = candidates(random.uniform(0.85, 1, size), True)
    return Examples(ENTRIES, np.ones((2, photos), bool), true, preferred, detected, np.arange(photos).astype(str))


@pytest.fixture(scope="session")
def world():
    return make_examples


@pytest.fixture(scope="session")
def fit():
    """Trains a small network, and gives its weights and its scorer."""
    from affordex.models import taskclip

    def run(examples, seed=0, progress=lambda *_: None, crops=True, **changes):
        small = {"width": 16, "layers": 1, "epochs": 2, "prior": False, "recall_tasks": False}
        small |= {"dropout": 0.2, "learning_rate": 3e-3}
        settings, encoders = taskclip.Settings(**small | changes), [RandomEncoder(crops=crops)]
        weights = taskclip.train([examples], encoders, settings, seed, progress)
        return weights, taskclip.load(weights, encoders, settings)

    return run
