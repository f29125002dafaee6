from pathlib import Path

import polars as pl
import pytest
from affordex.app.web.application import application
from affordex.app.web.server import access_for
from affordex.domain.errors import AffordexError
from affordex.pipelines.damage import reading
from affordex.pipelines.export import export_views
from affordex.pipelines.find import find
from affordex.pipelines.sql import sql
from affordex.pipelines.status import status
from affordex.store import checks
from affordex.store.faults import Damaged
from affordex.store.schemas import CATALOGUE, EMBEDDINGS
from affordex.store.tables import Store
from fastapi.testclient import TestClient

HARMS = {
    "removed": Path.unlink,
    "cut short": lambda file: file.write_bytes(file.read_bytes()[:100]),
    "overwritten": lambda file: file.write_bytes(b"\xff" * (file.stat().st_size - 8) + file.read_bytes()[-8:]),
}


def harmed(store, table, harm):
    for file in Store.open(store).files(table):
        HARMS[harm](Path(file))
    return rf"{table.name}/part-\S+ is {'missing' if harm == 'removed' else 'damaged'}\. Run `affordex verify`"


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("table", [CATALOGUE, EMBEDDINGS], ids=lambda table: table.name)
def test_jobs_name_a_bad_file_in_a_typed_error(store, tmp_path, table, harm):
    message = harmed(store, table, harm)
    for job in (
        lambda: find("red", store=store, dataset="shed", model="clip"),
        lambda: status(store),
        lambda: sql(f"from stored.{table.name}", store),
        lambda: export_views(tmp_path / "views", store=store),
    ):
        with pytest.raises(Damaged, match=message):
            job()


def test_the_page_and_a_subcommand_name_it_too(store, affordex):
    harmed(store, CATALOGUE, "cut short")
    page = TestClient(application(Store.open(store), access_for("127.0.0.1", None)), "http://127.0.0.1")
    answer = page.get("/api/photos?dataset=shed")
    assert answer.status_code == 400 and "is damaged. Run `affordex verify`" in answer.json()["detail"]
    assert "is damaged. Run `affordex verify`" in affordex("model", "list", "--store", store, status=1).stderr


def test_a_whole_store_is_not_blamed_and_is_read_once_at_most(store, monkeypatch):
    checked, check = [], checks.require_whole
    monkeypatch.setattr(checks, "require_whole", lambda store: checked.append(check(store)))
    with pytest.raises(AffordexError, match="no_such_view"):
        sql("from no_such_view", store)
    assert not checked
    with pytest.raises(pl.exceptions.ComputeError), reading(store), reading(store):
        pl.read_parquet(b"not the bytes of a part-1.parquet")
    assert len(checked) == 1
