"""Every job does what it would have done, after the clock steps back ten minutes."""

import time
from datetime import datetime, timedelta

import pytest
from affordex.domain import times
from affordex.domain.ids import file_id
from affordex.pipelines.build import build
from affordex.pipelines.sql import sql
from affordex.pipelines.stages import Stages
from affordex.pipelines.status import status
from affordex.pipelines.upkeep.compact import compact
from affordex.pipelines.upkeep.forget import forget
from kills_world import MODELS, draw


@pytest.fixture
def fast_clock(monkeypatch):
    """What happens within it is stamped ten minutes ahead, in Delta's log too."""
    seconds = time.time

    def run(job, *arguments, **options):
        with monkeypatch.context() as patch:
            patch.setattr(times, "now", lambda: datetime.now(times.UTC) + timedelta(minutes=10))
            patch.setattr(time, "time", lambda: seconds() + 600)
            return job(*arguments, **options)

    return run


def test_forget_forgets_and_compaction_frees(store, tmp_path, fast_clock, rows):
    photos = [draw(tmp_path / f"new/{seed}.png", seed) for seed in (7, 8)]
    fast_clock(build, tmp_path / "new", store=store, dataset="new", **MODELS)
    fast_clock(compact, store)
    assert sql("select count(*) from photos where dataset = 'new'", store, as_of="0m").item() == 2
    assert forget("photo", str(photos[0]), store=store).photos
    assert not rows(store, f"from stored.embeddings where image_id = '{file_id(photos[0])}'")
    assert len(forget("photo", dataset="new", before="0m", store=store).photos) == 1
    assert compact(store, grace_hours=0).tables["bytes_waiting"].sum() == 0


def test_the_latest_build_is_the_one_that_ran_last(store, tmp_path, fast_clock):
    class Stopped(Stages):
        def map(self, *_):
            raise KeyboardInterrupt

    draw(tmp_path / "new/7.png", 7)
    with pytest.raises(KeyboardInterrupt):
        fast_clock(build, tmp_path / "new", store=store, dataset="new", stages=Stopped(), **MODELS)
    build(tmp_path / "new", store=store, dataset="new")
    assert status(store).unfinished_builds.is_empty()
