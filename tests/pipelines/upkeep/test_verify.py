import shutil
from pathlib import Path

import polars as pl
import pytest
from affordex.domain.errors import AffordexError
from affordex.pipelines.build import build
from affordex.pipelines.score import score
from affordex.pipelines.upkeep.compact import compact
from affordex.pipelines.upkeep.repair import repair
from affordex.pipelines.upkeep.verify import verify
from affordex.store.schemas import EMBEDDINGS, LABELS, MATCHES, PREDICTIONS, PROJECTIONS, PROPOSALS, WEIGHTS
from affordex.store.tables import Store
from deltalake import DeltaTable, write_deltalake
from kills_contents import contents, differing
from kills_world import draw_folder, write_labels


def files(store, table):
    return [Path(file) for file in Store.open(store).files(table)]


def flip_a_bit(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 3] ^= 1
    file.write_bytes(content)


def kinds(verdict):
    return {finding.kind for finding in verdict.problems}


def test_photos_that_are_missing_or_have_moved_are_no_damage(store, tmp_path):
    seeds = draw_folder(tmp_path / "more", range(10, 12)) | {"late.png": 12}
    build(tmp_path / "more", store=store, dataset="shed", labels=write_labels(tmp_path / "more.json", seeds))
    shutil.rmtree(tmp_path / "more")
    assert [(finding.kind, finding.harmless) for finding in verify(store).findings] == [("unreachable", True)]


def test_everything_derived_can_be_lost_and_made_again(store):
    before = contents(store)
    flip_a_bit(files(store, EMBEDDINGS)[0])
    files(store, PROPOSALS)[0].write_bytes(b"")
    for table in (PROJECTIONS, PREDICTIONS, MATCHES):
        files(store, table)[0].unlink()
    found = verify(store).problems
    assert [finding.kind for finding in found] == ["damaged", "damaged", "missing", "missing", "missing"]
    assert all("--repair" in finding.repair for finding in found)

    assert "features" in kinds(repair(store).left)
    for name in ("shed", "attic"):
        build(store=store, dataset=name)
        score(name, store=store, model="clip", run=name)
    assert not verify(store).findings
    assert not differing(contents(store), before)


def test_labels_are_given_up_only_on_request_and_can_be_imported_again(store, rebuild):
    before = contents(store)
    for file in files(store, LABELS):
        flip_a_bit(file)
    with pytest.raises(AffordexError, match="is damaged"):
        compact(store)
    left = repair(store).left.problems
    assert len(left) == 2 and "restore the file from a copy" in left[0].repair
    assert kinds(repair(store, accept_loss=True).left) == {"labels"}
    rebuild("shed")
    rebuild("attic")
    assert not verify(store).findings
    assert not differing(contents(store), before)


def test_keys_that_another_writer_doubled_are_found_and_made_single(store):
    before = contents(store)
    for table in ("embeddings", "labels", "matches", "catalogue"):
        rows = pl.read_delta(str(store / table)).head(3)
        write_deltalake(store / table, pl.concat([rows, rows]), mode="append")
    assert [finding.problem for finding in verify(store).problems][1] == "The table embeddings has 3 doubled keys."
    assert len(repair(store).repaired) == 4
    assert not differing(contents(store), before)


@pytest.mark.parametrize(
    ("table", "where", "expected"),
    [
        ("photos", "file_name = '5.png'", {"labelled photos", "scored photos"}),
        ("catalogue", "kind = 'dataset' and name = 'attic'", {"dataset"}),
        ("embeddings", "box_id = 0", {"features"}),
        ("predictions", "task = 'red'", {"predictions"}),
        ("enrolments", "tool = 'red'", {"enrolments"}),
    ],
)
def test_rows_that_point_nowhere_are_found(store, table, where, expected):
    DeltaTable(store / table).delete(where)
    assert kinds(verify(store)) == expected


def test_the_weights_of_enrolled_tools_are_derived_again(store):
    before = contents(store, ["models"])
    shutil.rmtree(store / WEIGHTS.name)
    assert [finding.kind for finding in repair(store).repaired] == ["derived weights"]
    assert not differing(contents(store, ["models"]), before)


def test_a_table_without_its_log_is_reported_and_never_started_anew(store, rebuild):
    kept = files(store, LABELS)
    shutil.rmtree(store / "labels/_delta_log")
    next((store / "proposals/_delta_log").glob("*1.json")).write_text("{")
    assert [(found.kind, found.subject) for found in verify(store).problems] == [
        ("log", "proposals"),
        ("log", "labels"),
    ]
    with pytest.raises(AffordexError, match="log of the table labels is missing"):
        Store.open(store).append(LABELS, pl.read_parquet(kept[0]))
    assert all(file.exists() for file in kept)
