import json

import pytest
from affordex.domain.errors import AffordexError, UsageError
from affordex.domain.tasks import TaskEntry
from affordex.pipelines.find import find
from affordex.pipelines.knowledge.entries import save_entries
from affordex.pipelines.score import score
from affordex.pipelines.tasks import reset_task, set_task, show_task, task_history, undo_task
from affordex.store.tables import Store

TASK = "open a parcel"
FROM_LLM = TaskEntry(TASK, ("key", "pen"), (1.0, 0.5), ("thin tip", "metal"), "llm:some")


@pytest.fixture
def store(tmp_path):
    save_entries(Store.at(tmp_path / "store"), [FROM_LLM], "some")
    return tmp_path / "store"


def test_the_bank_answers_without_a_store_and_leaves_none(tmp_path):
    entry = show_task(TASK, store=tmp_path / "store")
    assert entry.source == "bank" and entry.objects
    assert not list(tmp_path.iterdir())


def test_a_correction_changes_only_what_it_mentions(store):
    entry = set_task(" Open a  PARCEL", store=store, add={"Box Cutter": None, "key": 0.25}, remove=["metal"])
    assert entry == TaskEntry(TASK, ("box cutter", "pen", "key"), (1, 0.5, 0.25), ("thin tip",), "user")
    assert show_task(TASK, store=store) == entry
    assert set_task(TASK, store=store, objects=["saw", "axe"]) == TaskEntry(
        TASK, ("saw", "axe"), (1, 0.8), ("thin tip",), "user"
    )


def test_corrections_are_undone_one_by_one_and_the_view_follows(store, rows):
    for name in ("saw", "axe", "awl"):
        set_task(TASK, store=store, objects=[name])
    assert undo_task(TASK, store=store).objects == ("axe",)
    set_task(TASK, store=store, objects=["axe"])
    set_task(TASK, store=store, objects=["pick"])
    for objects in (("axe",), ("saw",), FROM_LLM.objects):
        assert undo_task(TASK, store=store).objects == show_task(TASK, store=store).objects == objects
        shown = rows(store, "select text from attributes where kind = 'object' order by rank")
        assert tuple(text for (text,) in shown) == objects
    with pytest.raises(AffordexError, match="no correction"):
        undo_task(TASK, store=store)
    assert task_history(TASK, store=store)["source"].to_list()[::9] == ["llm:some", "llm:some"]


def test_a_reset_goes_back_to_the_llm_or_to_the_bank(store, tmp_path):
    for name in ("saw", "axe"):
        set_task(TASK, store=store, objects=[name])
    assert reset_task(TASK, store=store) == show_task(TASK, store=store) == FROM_LLM
    reset_task(TASK, store=store, to_bank=True)
    assert show_task(TASK, store=store) == show_task(TASK, store=tmp_path / "none")


def test_a_late_entry_from_an_llm_leaves_the_users_own(store):
    own = set_task(TASK, store=store, objects=["saw"])
    save_entries(Store.at(store), [FROM_LLM], "another")
    assert show_task(TASK, store=store) == own


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({}, UsageError),
        ({"objects": {"saw": 1.5}}, UsageError),
        ({"add": {"saw": float("nan")}}, UsageError),
        ({"attributes": [" "]}, UsageError),
        ({"remove": ["key", "pen"]}, UsageError),
        ({"remove": ["saw"]}, AffordexError),
    ],
)
def test_a_bad_correction_changes_nothing(store, change, error):
    with pytest.raises(error):
        set_task(TASK, store=store, **change)
    assert len(task_history(TASK, store=store)) == 1


def test_find_and_score_follow_a_correction_and_its_undoing(coco_tasks):
    before = score(store=coco_tasks).task_ap
    own = set_task("sit comfortably", store=coco_tasks, objects=["person"])
    assert find("sit comfortably", store=coco_tasks).entry == own
    corrected = score(store=coco_tasks)
    assert corrected.scored == 18
    assert corrected.task_ap["ap50"].sum() < before["ap50"].sum()
    undo_task("sit comfortably", store=coco_tasks)
    assert score(store=coco_tasks).task_ap.equals(before)


def test_the_command_keeps_any_text_as_text(affordex):
    task, store = "=[bold]'切る'", ("--store", "store")
    affordex("task", "set", task, "--object", "a=b", "--object", "包丁=0.3", "--attribute", "[red]", *store)
    entry = json.loads(affordex("task", "show", task, "--json", *store).stdout)
    assert entry == {
        "task": task,
        "objects": ["a=b", "包丁"],
        "weights": [1, 0.3],
        "attributes": ["[red]"],
        "source": "user",
    }
    assert task in affordex("task", "list", *store).stdout
