"""Nothing that a user types is dropped in silence, and what is printed survives the system's encoding."""

import pytest
from affordex.app.cli import app
from affordex.domain.errors import UsageError
from affordex.pipelines.build import build
from affordex.pipelines.sql import sql
from typer.testing import CliRunner


@pytest.fixture
def store(tmp_path):
    (tmp_path / "l.csv").write_text("file,task,x,y,w,h\n写真.jpg,saw,1,2,3,4\n", "utf-8")
    build(labels=tmp_path / "l.csv", store=tmp_path / "store")
    return tmp_path / "store"


@pytest.mark.parametrize(
    "arguments",
    ["build --labels a --labels=b", "build --exact --no-exact", "task list --store a --store b"],
)
def test_an_option_that_takes_one_value_is_refused_twice(arguments):
    with pytest.raises(UsageError, match="takes one value, and is given 2 times"):
        app(arguments.split(), standalone_mode=False)


def test_sql_refuses_what_would_be_lost_and_runs_the_rest(store, tmp_path):
    for query in ("create table t as from labels", "drop view labels", "select 1; select 2"):
        with pytest.raises(UsageError):
            sql(query, store)
    for query in ("create table t as from labels; from t", "pivot labels on task using count(*)"):
        assert len(sql(query, store)) == 1
    sql(f"copy labels to '{tmp_path}/labels.parquet'", store)
    assert (tmp_path / "labels.parquet").exists()


def test_csv_is_utf8_whatever_the_systems_encoding(store, affordex):
    query = ["sql", "select file_name from photos", "--format", "csv", "--store", store]
    assert affordex(*query, env={"PYTHONIOENCODING": "cp1252"}).stdout == "file_name\n写真.jpg\n"


@pytest.mark.parametrize(("group", "ending"), [([], "without torch and offline."), (["model"], "from this store.")])
def test_the_help_gives_each_commands_summary_whole(group, ending):
    commands = " ".join(CliRunner().invoke(app, [*group, "--help"]).output.partition("Commands:")[2].split())
    assert ending in commands and "..." not in commands
