"""Types the commands of docs/tutorial.md. Those of `affordex` share this process, so that its networks load once."""

import json
import re
import runpy
import shlex
import signal
from pathlib import Path

import pytest
from affordex.app.cli import app
from typer.testing import CliRunner

from .conftest import Checkout

ROOT = Path(__file__).parents[3]
TUTORIAL = (ROOT / "docs/tutorial.md").read_text("utf-8")
SET_UP = ["source .venv/bin/activate", "python docs/tutorial/samples.py", "cd affordex-tutorial"]
SERVER = "AFFORDEX_PHOTOS=photos affordex flows"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


def commands(page):
    return [line for block in blocks(page, "sh") for line in block.splitlines() if line]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    assert commands(TUTORIAL)[: len(SET_UP)] == SET_UP
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "docs/tutorial/samples.py"))
    monkeypatch.chdir("affordex-tutorial")
    on_interrupt = signal.getsignal(signal.SIGINT)
    yield Path.cwd()
    signal.signal(signal.SIGINT, on_interrupt)


def run_affordex(command):
    program, *arguments = shlex.split(command)
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert (program, result.exit_code) == ("affordex", 0), result.output
    return result


def test_the_commands_of_the_readme_are_the_tutorial_s():
    in_readme = commands((ROOT / "README.md").read_text("utf-8"))
    in_tutorial = iter(commands(TUTORIAL))
    assert all(command in in_tutorial for command in in_readme[in_readme.index(SET_UP[0]) :])


def test_the_tutorial_does_what_it_says(folder, tmp_path, rows):
    typed = commands(TUTORIAL)[len(SET_UP) :]
    results = {command: run_affordex(command) for command in typed[: typed.index(SERVER)]}

    found = {shlex.split(command)[2]: result for command, result in results.items() if " find " in command}
    assert found.pop("hammer").output in blocks(TUTORIAL, "text")
    [spoon] = json.loads(found.pop("the spoon next to the cup").stdout)
    assert "spoon" in spoon["object"]
    assert {request: re.findall(r"photos/(\w+)", result.stdout)[:1] for request, result in found.items()} == {
        "hold a camera steady": ["camera"],
        "What purrs?": ["chelsea"],
        "something to ride, but not a bicycle": ["motorcycle_left"],
        "store oily rags": ["motorcycle_left"],
    }
    pictures = sorted(picture.name for picture in (ROOT / "docs/tutorial").glob("*.jpg"))
    assert sorted(picture.name for picture in folder.glob("*.jpg")) == pictures
    assert blocks(TUTORIAL, "csv") == [(folder / "labels.csv").read_text()]
    store = folder / "affordex-store"
    taught = "select task, ap50 from task_ap where run = 'zero-shot+enrolled' order by task"
    assert rows(store, taught) == [("drink coffee", 1), ("store oily rags", 1)]

    (folder / "photos/coffee.png").rename(folder / "photos/espresso.png")
    server = Checkout(tmp_path)
    server.folder = folder
    server.env |= {"AFFORDEX_PHOTOS": "photos"}
    del server.env["AFFORDEX_STORE"]
    try:
        server.start()
        for command in typed[typed.index(SERVER) + 1 :]:
            program, *arguments = shlex.split(command)
            result = server.prefect(*arguments)
            assert (program, result.returncode) == ("prefect", 0), result.stdout + result.stderr
        assert [each["active"] for each in server.ask("deployments/name/nightly/local")["schedules"]] == [True]
    finally:
        server.stop()
    assert ("espresso.png",) in rows(store, "select file_name from photos")
    assert rows(store, taught) == [("drink coffee", 1), ("store oily rags", 1)]
