import re
from pathlib import Path

import pytest
from affordex.pipelines.build import build
from affordex.queries import connect

MANUAL = (Path(__file__).parents[2] / "docs/sql.md").read_text("utf-8")


@pytest.fixture(scope="module")
def views(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    (folder / "labels.csv").write_text("file,task,x,y,w,h\na.jpg,cup,1,2,3,4\n")
    build(store=folder / "store", labels=folder / "labels.csv")
    return connect(folder / "store")


def test_the_manual_names_every_view_and_column(views):
    rows = dict(re.findall(r"^\| `(\w+)` \|(.*)", MANUAL.partition("## Average precision")[0], re.MULTILINE))
    rows["task_ap"] += MANUAL.partition("## Average precision")[2]
    columns = views.sql("select table_name, column_name from information_schema.columns where table_schema = 'main'")
    assert [(view, name) for view, name in columns.fetchall() if name not in re.findall(r"\w+", rows[view])] == []


def test_the_queries_in_the_manual_run(views):
    (block,) = re.findall(r"```sql\n(.*?)```", MANUAL, re.DOTALL)
    results = [views.execute(statement).fetchall() for statement in views.extract_statements(block)]
    assert results == [[], [], []]
