import runpy
from pathlib import Path

import numpy as np
import pytest
from affordex.features.encoders import encoder_named
from affordex.features.language.bank import bank, contents
from affordex.features.language.bank.names import family, named, places
from affordex.features.language.bank.vectors import bank_vectors, name_vectors
from affordex.features.language.classifier import class_logits
from affordex.features.language.grammar import wish_in
from affordex.features.language.requests import Conditions, bank_entries, understand


def objects(text):
    return list(understand(text).weights)


@pytest.fixture(scope="module")
def sources():
    return runpy.run_path(str(Path(__file__).parents[3] / "scripts/bank_sources.py"))["read_sources"]()


def test_the_bank_has_1500_objects_each_with_properties_and_15_requests(sources):
    assert len(sources.objects) >= 1500
    for name, item in sources.objects.items():
        assert len(set(item["requests"])) >= 15 and item["looks"] and item["size"] in sources.sizes, name
        assert set(item["properties"].split()) <= set(sources.properties), name
        assert set(item["kind_of"]) <= {*sources.objects, *sources.categories}, name


def test_the_fitted_arrays_match_the_bank(sources):
    assert contents().source_id == sources.id, "Run scripts/fit_language.py."
    assert [item.name for item in bank()] == list(sources.objects)
    sample = list(sources.objects.items())[::60]
    ranks = [(logits := class_logits(item["requests"][0].lower())) > logits[places()[name]] for name, item in sample]
    assert np.median(np.sum(ranks, axis=1)) <= 1
    for encoder in map(encoder_named, ("clip", "regions", "siglip")):
        fresh = name_vectors(encoder, [item.seen_as for item in bank()[::400]])
        assert (fresh * bank_vectors(encoder)[::400]).sum(1) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("make the floor clean again", "mop"),
        ("bang a nail into the wall", "hammer"),
        ("stay dry in a shower of rain", "umbrella"),
        ("what is used for skateboarding?", "skateboard"),
        ("what time is it?", "clock"),
        ("i'm thirsty", "cup"),
        ("what barks?", "dog"),
        ("something to sit on", "chair"),
        ("change the channel", "remote control"),
        ("play the guitar", "guitar"),
        ("a tool to cut wood", "saw"),
        ("water plant", "watering can"),
        ("cutting", "scissors"),
        ("my glasses are dirty", "cleaning cloth"),
        ("who is crossing the street?", "person"),
    ],
)
def test_a_purpose_a_question_and_a_complaint_find_their_object(text, wanted):
    assert wanted in objects(text)[:3] and not understand(text).by_name


@pytest.mark.parametrize(
    ("text", "named_"),
    [("what do you hit with a tennis racket?", "tennis racket"), ("saw a plank", "plank"), ("drive a nail", "nail")],
)
def test_the_object_that_is_acted_on_is_not_the_answer(text, named_):
    assert understand(text).weights.get(named_, 0) < 0.1


def test_the_action_counts_and_not_only_its_object():
    assert "knife" in " ".join(objects("open a parcel")[:3])
    assert "tape" in objects("seal a parcel")[0]
    assert objects("drink coffee")[0] in ("cup", "mug")
    assert understand("what do we use to call someone?").weights.get("man", 0) < 0.2


def test_a_stand_in_ranks_after_the_proper_thing_and_a_name_gets_none():
    request = understand("dig a hole")
    assert objects("dig a hole")[0] == "shovel" and "spoon" in request.stand_ins
    assert all(request.weights[name] <= 0.5 for name in request.stand_ins)
    assert objects("shovel") == ["shovel"]


@pytest.mark.parametrize(
    "text",
    [
        "what can i use instead of a hammer?",
        "i have no hammer, what else can i use?",
        "what can replace a hammer?",
        "i need a substitute for a hammer",
    ],
)
def test_a_substitute_does_the_job_of_the_object_and_is_not_that_object(text):
    assert {"rock", "wrench"} < set(objects(text)[:6]) and "nail" not in objects(text)[:20]
    assert "hammer" in set(understand(text).conditions.excluded) - set(objects(text))


def test_a_substitute_for_an_unknown_object_is_not_understood():
    assert objects("what can i use instead of a spudger?") == objects("what can replace a spudger?") == []


@pytest.mark.parametrize("name", ["hammer", "chair", "dog"])
def test_something_like_an_object_may_be_that_object(name):
    assert objects(f"something like a {name}")[0] == objects(f"what can i use as a {name}?")[0] == name


def test_only_the_proper_things_for_a_job_are_no_stand_ins():
    assert {"table", "bed", "stool", "chair"} & understand("something to sit on").stand_ins == {"table", "bed"}
    assert {"pizza", "food"} < set(objects("something to eat")) - understand("something to eat").stand_ins


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("knives", "knife"),
        ("i need the hammer, please.", "hammer"),
        ("hamer", "hammer"),
        ("tvmonitor", "television"),
        ("a pair of scissors", "scissors"),
        ("acorn", "acorn"),
        ("dress hat", "dress hat"),
        ("go to the fridge", "refrigerator"),
        ("where did i leave my keys?", "key"),
        ("how many chairs are in this photo?", "chair"),
    ],
)
def test_a_name_asks_for_that_object_alone(text, name):
    assert understand(text).by_name and objects(text) == [name]


def test_a_name_covers_its_kinds_and_not_its_namesakes():
    assert places()["mug"] in family("cup") and places()["apple"] in family("food")
    assert places()["hot dog"] not in family(named("dogs")[0])


@pytest.mark.parametrize(
    ("text", "first", "conditions", "unused"),
    [
        ("the lamp on the right", "lamp", Conditions(place="right"), ""),
        ("the cup next to the cat", "cup", Conditions(relation="next to", anchor="cat"), ""),
        ("a dog sitting on a couch", "dog", Conditions(relation="on", anchor="sofa"), ""),
        ("the small red mug", "mug", Conditions(colour="red", size="smallest"), ""),
        ("the orange on the left", "orange", Conditions(place="left"), ""),
        ("something red to drink from", "cup", Conditions(colour="red"), ""),
        ("the cup behind the laptop", "cup", Conditions(), "behind the laptop"),
        ("a wooden chair", "chair", Conditions(), "wooden"),
        ("a striped cup on the desk", "cup", Conditions(relation="on", anchor="desk"), "striped"),
        ("give the hammer to john", "hammer", Conditions(), "to john"),
        ("a person without a hat", "person", Conditions(), "not hat"),
        ("a red thing to drink from", "cup", Conditions(colour="red"), ""),
        ("drink from the blue cup", "cup", Conditions(colour="blue"), ""),
        ("something to sit on, preferably small", "chair", Conditions(size="smallest"), ""),
        ("something on my left to sit on", "chair", Conditions(place="left"), ""),
        ("what can i write with on the old desk?", "pen", Conditions(relation="on", anchor="desk"), "old"),
        ("two wooden things to sit on in the kitchen", "chair", Conditions(), "two wooden in the kitchen"),
        ("something cheap to write with behind the laptop", "pen", Conditions(), "cheap behind the laptop"),
        ("something to drink from that isn't red", "cup", Conditions(), "that isn't red"),
    ],
)
def test_conditions_are_taken_out_and_other_words_are_reported(text, first, conditions, unused):
    request = understand(text)
    assert (objects(text)[0], request.conditions, request.unused) == (first, conditions, unused)


@pytest.mark.parametrize(
    "text",
    [
        "something sharp to cut with",
        "something to sit on the floor with",
        "something to put next to the bed",
        "something to put on in the rain",
        "cut the red wire",
        "which large animal has a trunk?",
    ],
)
def test_a_job_keeps_its_own_words(text):
    request = understand(text)
    assert request.weights and (request.conditions, request.unused) == (Conditions(), "")


def test_an_exclusion_covers_every_object_of_that_name():
    request = understand("something to drink from, but not a glass")
    assert {"drinking glass", "wine glass"} <= set(request.conditions.excluded) - set(request.weights)
    assert "cup" in request.weights


@pytest.mark.parametrize(
    ("text", "wish"),
    [("i need the hammer, please.", "hammer"), ("what can i use to dig?", "dig"), ("toast bread", "toast bread")],
)
def test_a_request_is_cut_down_to_its_wish(text, wish):
    assert wish_in(text) == wish


@pytest.mark.parametrize(
    "text",
    [
        "xqzzy blorp",
        "foo bar",
        "prove the riemann hypothesis",
        "etwas zum trinken",
        "где молоток",
        "?!",
        "not the hammer",
    ],
)
def test_nonsense_and_other_languages_are_not_understood(text):
    assert objects(text) == []


def test_an_entry_has_twenty_attributes_and_falling_weights():
    entry = bank_entries(["cut some rope"])[0]
    assert len(set(entry.attributes)) == 20
    assert entry.weights[0] == 1
    assert list(entry.weights) == sorted(entry.weights, reverse=True)
