import csv
import io
import json
import shutil

import pytest
from affordex.pipelines.demo import demo
from PIL import Image


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    return folder, demo(None, folder / "store", folder / "demo.png")


@pytest.fixture
def store(shown, tmp_path):
    return shutil.copytree(shown[0] / "store", tmp_path / "affordex-store")


def imports(result):
    return {line.rpartition("|")[2].strip() for line in result.stderr.splitlines() if line.startswith("import time")}


def test_the_demo_answers_its_tasks_from_the_right_photos(shown, store, affordex, tmp_path):
    best = [answer.matches[0].path.rpartition("/")[2] for answer in shown[1].answers]
    assert best == ["coffee.png", "camera.png", "motorcycle_left.png"]
    printed = affordex("demo").stdout
    assert printed.count("$ affordex find") == 3
    assert "$ affordex sql" in printed
    assert Image.open(tmp_path / "affordex-demo.png").width > 1000


def test_find_prints_json_best_first_and_draws_without_torch(store, affordex, tmp_path):
    result = affordex("find", "Drink coffee", "--json", "--out", "cup.png", env={"PYTHONPROFILEIMPORTTIME": "1"})
    matches = json.loads(result.stdout)
    assert matches[0]["path"].endswith("coffee.png")
    assert matches[0]["object"] == "cup" and "cup" in matches[0]["reason"]
    assert [match["score"] for match in matches] == sorted((match["score"] for match in matches), reverse=True)
    assert (tmp_path / "cup.png").exists()
    assert "torch" not in imports(result)


def test_find_says_when_nothing_suits_or_it_does_not_know_the_task(store, affordex):
    assert "Nothing in 6 photos suits" in affordex("find", "mow the lawn").stderr
    unknown = affordex("find", "xqzzy blorp", "--json")
    assert json.loads(unknown.stdout) == []
    assert "not understood" in unknown.stderr


def test_find_looks_in_a_photo_without_a_store(samples, affordex, tmp_path):
    assert "cat" in affordex("find", "I need the cat", "--photo", samples / "chelsea.png").stdout
    assert not (tmp_path / "affordex-store").exists()


def test_sql_keeps_text_as_text_in_each_format(store, affordex):
    query = "select '=1+1 [bold]' as text, -2 as number, [1, 2] as list, count(*) as photos from photos"
    assert json.loads(affordex("sql", query, "--format", "json").stdout) == [
        {"text": "=1+1 [bold]", "number": -2, "list": [1, 2], "photos": 6}
    ]
    assert list(csv.reader(io.StringIO(affordex("sql", query, "--format", "csv").stdout)))[1] == [
        "'=1+1 [bold]",
        "-2",
        "[1,2]",
        "6",
    ]
    assert "=1+1 [bold]" in affordex("sql", query).stdout
    assert json.loads(affordex("sql", "from failures", "--format", "json").stdout) == []


def test_every_view_prints(store, affordex, rows):
    views = rows(store, "select view_name from duckdb_views() where schema_name = 'main' and not internal")
    query = " union all ".join(
        f"select '{view}', (select any_value(v)::varchar from (from {view} limit 1) as v)" for (view,) in views
    )
    assert "task_ap" in affordex("sql", query).stdout
    assert (
        "0.0"
        in affordex("sql", "from embeddings join hypervectors using (encoder, image_id, box_id), builds limit 1").stdout
    )


@pytest.mark.parametrize("call", [["--help"], ["sql", "from task_ap"], ["status"], ["build", "--dataset", "demo"]])
def test_light_commands_and_a_finished_build_load_no_model(call, store, affordex):
    loaded = imports(affordex(*call, env={"PYTHONPROFILEIMPORTTIME": "1"}))
    assert "typer" in loaded
    assert not loaded & {"torch", "prefect", "openvino"}


@pytest.mark.parametrize(
    ("call", "status", "message"),
    [
        (["build", "nowhere"], 1, "There is no folder"),
        (["build", "empty"], 1, "no photo under"),
        (["build", "photos", "--labels", "broken.json"], 1, "broken.json"),
        (["build", "photos", "--detector", "nonsense"], 1, "nonsense"),
        (["build", "photos", "--max-boxes", "0"], 2, "--max-boxes"),
        (["sql", "select nothing from photos"], 1, "nothing"),
        (["find", "cup", "--model", "nonsense"], 1, "zero-shot"),
        (["find", " "], 2, "needs some text"),
        (["score", "--dataset", "nonsense"], 1, "Choose from: demo"),
        (["evaluate", "nonsense"], 1, "no run named"),
        (["status", "--store", "nowhere"], 1, "no store"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_the_store_alone(
    call, status, message, store, samples, affordex, tmp_path
):
    (tmp_path / "empty").mkdir()
    (tmp_path / "broken.json").write_text('{"images": [')
    before = sorted(tmp_path.rglob("*"))
    assert message in affordex(*call, status=status).stderr
    assert sorted(tmp_path.rglob("*")) == before
