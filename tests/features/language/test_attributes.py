import pytest
from affordex.features.language.attributes import bank_entries, wish_in
from affordex.features.language.bank import bank


def objects(task):
    return bank_entries([task])[0].objects


def test_the_bank_has_600_distinct_objects_each_with_its_looks():
    assert len({item.name for item in bank()}) == len(bank()) >= 600
    assert all(item.looks for item in bank())


@pytest.mark.parametrize(
    ("task", "wanted"),
    [
        ("make the floor clean again", "mop"),
        ("bang a nail into the wall", "hammer"),
        ("stay dry in a shower of rain", "umbrella"),
    ],
)
def test_a_purpose_in_new_words_finds_its_object(task, wanted):
    assert wanted in objects(task)[:3]


def test_the_action_counts_and_not_only_its_object():
    opening, sealing = objects("open a parcel"), objects("seal a parcel")
    assert "knife" in opening[0] or "multi-tool" in opening[0]
    assert "tape" in sealing[0]


def test_a_name_asks_for_that_object_and_its_kinds():
    assert objects("knife")[0] == "knife"
    assert "bread knife" in objects("knife")
    assert objects("red mug") == ("red mug", "mug")


@pytest.mark.parametrize(
    ("request_", "wish"),
    [
        ("i need the hammer, please.", "hammer"),
        ("what can i use to dig?", "dig something"),
        ("cutting", "cut something"),
        ("toast bread", "toast bread"),
    ],
)
def test_a_request_is_cut_down_to_its_wish(request_, wish):
    assert wish_in(request_) == wish


@pytest.mark.parametrize("task", ["xqzzy blorp", "prove the riemann hypothesis"])
def test_a_task_with_nothing_near_is_unknown(task):
    assert objects(task) == ()


def test_an_entry_has_twenty_attributes_and_falling_weights():
    entry = bank_entries(["cut some rope"])[0]
    assert len(set(entry.attributes)) == 20
    assert entry.weights[0] == 1
    assert list(entry.weights) == sorted(entry.weights, reverse=True)
