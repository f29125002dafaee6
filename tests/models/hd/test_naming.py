import numpy as np
import pytest
from affordex.domain.tasks import TaskEntry
from affordex.features.language.bank import bank
from affordex.features.language.bank.names import places
from affordex.features.language.requests import bank_entries
from affordex.models.hd.naming import Vocabulary

KINDS = {"hammer": "hammer", "screwdriver": "screwdriver", "needle-nose pliers": "needle-nose pliers", "hand": "hand"}
KINDS |= {"zx-4": "adjustable wrench", "zx-41": None, "my mug": "mug"}


@pytest.fixture(scope="module")
def words():
    kinds = np.float32([np.arange(len(bank())) == places().get(kind) for kind in KINDS.values()])
    return Vocabulary(list(KINDS), {"zx-41": ["crimp network cables"], "my mug": ["drink coffee"]}, kinds)


def asked(words, text):
    return [
        tool for tool, weight in zip(KINDS, words.asked(bank_entries([text])[0]).weights, strict=True) if weight >= 0.5
    ]


@pytest.mark.parametrize(
    ("text", "tool"),
    [
        ("i need the hammer", "hammer"),
        ("claw hammer", "hammer"),
        ("hand me the screwdriver please", "screwdriver"),
        ("pliers", "needle-nose pliers"),
        ("give me the zx 41", "zx-41"),
        ("zx41", "zx-41"),
        ("zx-4", "zx-4"),
        ("wrench", "zx-4"),
        ("loosen a nut", "zx-4"),
        ("tighten a screw", "screwdriver"),
        ("bang a nail into the wall", "hammer"),
        ("put a plug on a network cable by crimping", "zx-41"),
    ],
)
def test_a_tool_answers_to_its_name_its_kind_and_its_purpose_in_other_words(words, text, tool):
    assert asked(words, text) == [tool]


@pytest.mark.parametrize(
    "text",
    [
        "hand saw",
        "hammer drill",
        "combination wrench",
        "grind coffee beans",
        "cut paper",
        "not the hammer",
        "not the zx-41",
    ],
)
def test_other_things_and_neighbouring_purposes_ask_for_no_tool(words, text):
    assert asked(words, text) == []


def test_the_users_own_entry_decides(words):
    weights = words.asked(TaskEntry("drive a nail", ("zx-4", "rock"), (1.0, 0.5), (), "user")).weights
    assert list(KINDS)[weights.argmax()] == "zx-4" and weights[0] == 0
