import pytest
from affordex.domain.tasks import TaskEntry
from affordex.features.language.attributes import bank_entries
from affordex.models.hd.naming import Vocabulary

TOOLS = ["hammer", "screwdriver", "needle-nose pliers", "hand", "zx-4", "zx-41"]


@pytest.fixture(scope="module")
def words():
    return Vocabulary.of(TOOLS, {"zx-41": ["crimp network cables"]})


def asked(words, text):
    request = words.request(bank_entries([text])[0])
    return [tool for tool, fit in zip(TOOLS, request.fit, strict=True) if fit >= 0.3], request


@pytest.mark.parametrize(
    ("text", "tool"),
    [
        ("i need the hammer", "hammer"),
        ("claw hammer", "hammer"),
        ("hand me the screwdriver please", "screwdriver"),
        ("pliers", "needle-nose pliers"),
        ("give me the zx 41", "zx-41"),
        ("zx-4", "zx-4"),
        ("bang a nail into the wall", "hammer"),
        ("put a plug on a network cable by crimping", "zx-41"),
    ],
)
def test_a_tool_answers_to_its_name_its_kind_and_its_purpose_in_other_words(words, text, tool):
    assert asked(words, text)[0] == [tool]


@pytest.mark.parametrize("text", ["hand saw", "hammer drill", "drink coffee", "cut paper"])
def test_other_things_are_left_to_the_bank(words, text):
    tools, request = asked(words, text)
    assert not tools and request.stand_ins and request.others.objects


def test_the_users_own_entry_decides(words):
    request = words.request(TaskEntry("drive a nail", ("zx-4", "rock"), (1.0, 0.5), (), "user"))
    assert TOOLS[request.fit.argmax()] == "zx-4" and request.fit[0] == 0
    assert request.others.objects == ("rock",)
