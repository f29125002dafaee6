import os
import time
from pathlib import Path

import polars as pl
import pytest
from affordex.domain.errors import AffordexError
from affordex.queries import connect
from affordex.store import upkeep
from affordex.store.parts import MERGED_BYTES, MOST_SMALL_FILES, SMALL_BYTES, merges
from affordex.store.schemas import PROJECTIONS
from affordex.store.tables import Store


def add(store, *names):
    for name in names:
        store.append(PROJECTIONS, pl.DataFrame([(str(name), 1, b"")], schema=PROJECTIONS.schema, orient="row"))


def test_appends_keep_the_file_count_down_beside_a_reader(tmp_path):
    store = Store.at(tmp_path)
    add(store, *range(10))
    reader = connect(store)
    add(store, *range(10, 60))
    assert len(store.files(PROJECTIONS)) < MOST_SMALL_FILES
    assert sorted(map(int, pl.read_delta(str(tmp_path / "projections"))["encoder"])) == list(range(60))
    assert reader.sql("select count(distinct encoder) from stored.projections").fetchall() == [(10,)]
    assert list((tmp_path / "projections/_delta_log").glob("*.checkpoint.parquet"))


def test_merging_writes_each_byte_a_few_times_and_makes_no_huge_file():
    sizes, written = {}, 0
    for number in range(5000):
        sizes[str(number)] = 100_000
        for group in merges(sizes, thorough=False):
            written += sizes.setdefault(f"{group[0]}+", sum(map(sizes.pop, group)))
    assert written < 5 * sum(sizes.values())
    assert max(sizes.values()) <= MERGED_BYTES
    assert sum(size < SMALL_BYTES for size in sizes.values()) < MOST_SMALL_FILES


def test_the_grace_period_counts_from_when_a_file_was_replaced(tmp_path, monkeypatch):
    store, two_days_ago = Store.at(tmp_path), time.time() - 48 * 3600
    add(store, "a", "b")
    old = [Path(file) for file in store.files(PROJECTIONS)]
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: two_days_ago)
        upkeep.merge(store, PROJECTIONS, thorough=True)
    add(store, "c")
    recent = [Path(file) for file in store.files(PROJECTIONS)]
    upkeep.merge(store, PROJECTIONS, thorough=True)
    abandoned, staged = (tmp_path / "projections" / f"part-{name}.parquet" for name in ("abandoned", "staged"))
    abandoned.touch()
    staged.touch()
    for file in (*recent, abandoned):
        os.utime(file, (two_days_ago, two_days_ago))
    upkeep.free(store, PROJECTIONS, 24)
    assert [file.exists() for file in (*old, abandoned, *recent, staged)] == [False] * 3 + [True] * 3
    upkeep.free(store, PROJECTIONS, 0)
    assert [file.exists() for file in (*recent, staged)] == [False, False, True]


def test_a_merge_that_was_overtaken_by_a_delete_brings_no_row_back(tmp_path):
    store = Store.at(tmp_path)
    add(store, "a", "b")
    files = store.files(PROJECTIONS)
    upkeep.delete(store, PROJECTIONS, pl.col("encoder") == "a")
    assert not upkeep.rewrite(store, PROJECTIONS, files)
    assert store.scan(PROJECTIONS).collect()["encoder"].to_list() == ["b"]
    assert len(list((tmp_path / "projections").glob("*.parquet"))) == 2


@pytest.mark.parametrize("name", ["a|b", "a\nb", "a\udcffb"], ids=["bar", "newline", "not UTF-8"])
def test_a_path_with_a_sign_that_delta_cannot_use_is_refused(name, tmp_path):
    with pytest.raises(AffordexError, match="cannot use a path with"):
        Store.at(tmp_path / name)
