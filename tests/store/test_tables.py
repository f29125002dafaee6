import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import polars as pl
import pytest
from affordex.domain.errors import AffordexError
from affordex.queries import connect
from affordex.store.catalogue import Dataset, FeatureSettings, listed
from affordex.store.schemas import CATALOGUE, PROJECTIONS
from affordex.store.tables import Store
from deltalake import DeltaTable

SETTINGS = FeatureSettings("detr", "detr", (), 100, 0.05, False)


def projections(*names):
    return pl.DataFrame([(name, 1, b"") for name in names], schema=PROJECTIONS.schema, orient="row")


def test_a_key_is_written_once(tmp_path):
    store = Store.at(tmp_path)
    assert store.append(PROJECTIONS, projections("a", "b", "a")) == 2
    assert store.append(PROJECTIONS, projections("b", "c")) == 1
    assert sorted(store.scan(PROJECTIONS).collect()["encoder"]) == ["a", "b", "c"]


def test_racing_writers_leave_one_row_a_key(tmp_path):
    store = Store.at(tmp_path / "store")
    batches = [projections(*(str(key) for key in range(start, start + 10))) for start in range(0, 60, 2)]
    with ProcessPoolExecutor(3, mp_context=multiprocessing.get_context("spawn")) as pool:
        written = sum(pool.map(partial(store.append, PROJECTIONS), batches))
    assert written == 68
    assert sorted(map(int, store.scan(PROJECTIONS).collect()["encoder"])) == list(range(68))


@pytest.mark.parametrize("name", ["a b", "it's", "encoder=zz", "s*", "50%25 #1?", "фото"])
def test_a_store_works_under_any_folder_name(name, tmp_path):
    Store.at(tmp_path / "sibling").append(PROJECTIONS, projections("other"))
    store = Store.at(tmp_path / name)
    store.append(PROJECTIONS, projections("a"))
    assert store.scan(PROJECTIONS).collect()["encoder"].to_list() == ["a"]
    assert connect(tmp_path / name).sql("select encoder from stored.projections").fetchall() == [("a",)]


def test_a_path_that_delta_cannot_use_is_refused(tmp_path):
    with pytest.raises(AffordexError, match=r"cannot use a path with \[ or \]"):
        Store.at(tmp_path / "run[1]")


def test_a_folder_of_other_files_is_not_made_a_store(tmp_path):
    (tmp_path / "holiday.jpg").touch()
    with pytest.raises(AffordexError, match="holds other files"):
        Store.at(tmp_path)


def test_a_newer_format_is_refused_by_its_version(tmp_path):
    DeltaTable.create(
        tmp_path / "catalogue", CATALOGUE.schema.to_arrow(), description=json.dumps({"affordex_format": 9})
    )
    with pytest.raises(AffordexError, match="format version 9"):
        Store.open(tmp_path)


def test_a_publisher_that_read_an_old_revision_loses(tmp_path):
    store = Store.at(tmp_path)
    first, second = listed(store, Dataset), listed(store, Dataset)
    assert first.publish("shed", Dataset(SETTINGS, tasks=("dig",)))
    assert not second.publish("shed", Dataset(SETTINGS, tasks=("rake",)))
    assert listed(store, Dataset)["shed"].tasks == ("dig",)
