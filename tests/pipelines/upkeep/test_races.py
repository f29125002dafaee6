import kills
import races
from affordex.pipelines.ingest.photo_rows import PhotoRows
from affordex.pipelines.score import score
from affordex.pipelines.stages import Stages
from affordex.store.tables import Store


def test_killed_jobs_resume_to_the_same_rows(tmp_path):
    outcome = kills.run(tmp_path.resolve(), kills=5, photos=40)
    assert (outcome.kills.total(), outcome.faults) == (5, [])


def test_four_writers_and_a_compaction_lose_and_double_nothing(tmp_path):
    outcome = races.run(tmp_path.resolve(), photos=6)
    assert (outcome.photos, outcome.faults) == (48, [])


def test_two_builds_that_change_one_entry_keep_both_changes(store):
    first, second = (PhotoRows(Store.open(store), "shed") for _ in range(2))
    photo_id = min(first.by_id)
    first.change(photo_id, path="/moved.png")
    second.change(photo_id, source_id="seven")
    first.commit()
    second.commit()
    entry = PhotoRows(Store.open(store), "shed").by_id[photo_id]
    assert (entry.path, entry.source_id) == ("/moved.png", "seven")


def test_two_jobs_that_score_one_run_keep_both_tasks(store, rows):
    options = {"store": store, "model": "clip", "run": "both", "keep_top": 2}

    class Overtaken(Stages):
        def call(self, name, stage, /, *args, **kwargs):
            if name == "match and publish":
                score("shed", tasks=["blue"], **options)
                assert rows(store, "select distinct task from predictions where run = 'both'") == [("blue",)]
            return stage(*args, **kwargs)

    score("shed", tasks=["red"], stages=Overtaken(), **options)
    assert rows(store, "select task, ap50 from task_ap where run = 'both' order by task") == [("blue", 1), ("red", 1)]
