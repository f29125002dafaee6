"""Algorithm 1, written out bit by bit as the paper has it, is the oracle."""

import zlib
from dataclasses import dataclass

import numpy as np
import pytest
from affordex.domain.tasks import TaskEntry
from affordex.features.encoders import Embeddings
from affordex.features.hypervectors import encode
from affordex.models import hd
from affordex.models.candidates import Candidates

TOOLS, PURPOSES = ("a1", "b2"), {"a1": ("hit", "pull"), "b2": ("turn",)}


@dataclass(frozen=True)
class Words:
    id: str = "words"
    crops: bool = True

    def embed_texts(self, texts):
        return np.float32([np.random.default_rng(zlib.crc32(text.encode())).normal(size=32) for text in texts])


def boxes_of(vectors, places, classes=None):
    count, ones = len(vectors), np.ones(len(vectors), np.float32)
    boxes = np.float32([[20 * place, 0, 10, 10] for place in places])
    classes = np.zeros(count, int) if classes is None else np.array(classes)
    embedded = {"words": Embeddings(np.float32(vectors), ones, ones)}
    return Candidates(np.array([count]), np.float32([[400, 10]]), boxes, classes, TOOLS, ones, True, embedded)


def bits(vectors):
    return np.unpackbits(encode(np.float32(vectors)), axis=1)


@pytest.mark.parametrize("preset", hd.PRESETS)
def test_the_presets_follow_algorithm_1(preset):
    random, encoder, settings = np.random.default_rng(0), Words(), hd.Settings(**hd.PRESETS[preset])
    kinds = random.normal(size=(3, 32))
    seen, marked, asked = (
        kinds[rows] + random.normal(size=(len(rows), 32)) for rows in ([0, 1, 2, 2], [0, 1], [0, 1, 2])
    )
    lessons = hd.SupportSet(
        TOOLS, PURPOSES, boxes_of(seen, range(4)), boxes_of(marked, range(2), [0, 1]), np.ones((1, 2), bool)
    )
    scorer = hd.load(hd.derive(lessons, [encoder], settings), [encoder], settings)
    scores = scorer.score(boxes_of(asked, range(3)), TaskEntry("a1", (), (), (), "bank"))

    def caption(text):
        return bits(encoder.embed_texts([text]))[0] * (settings.captions != "none")

    groups = [(tool, [seen[number], marked[number]], [tool]) for number, tool in enumerate(TOOLS)]
    if settings.captions == "purposes":
        groups += [(tool, vectors, PURPOSES[tool]) for tool, vectors, _ in groups]
    groups.append((None, seen[2:], ["background"]))
    exemplars = [
        np.mean([box ^ caption(text) for box in bits(rows) for text in texts], 0) > 0.5 for _, rows, texts in groups
    ]
    distances = np.array(
        [[np.mean((box ^ caption("a1")) != exemplar) for exemplar in exemplars] for box in bits(asked)]
    )
    odds = np.exp((1 - distances) / settings.temperature)
    answers = [tool == "a1" if settings.captions == "none" else tool is not None for tool, _, _ in groups]
    np.testing.assert_allclose(scores.score, (odds / odds.sum(1, keepdims=True))[:, answers].max(1), rtol=1e-3)
    assert scores.selected[0]
    if settings.captions == "none":
        assert not scores.selected[1:].any()
