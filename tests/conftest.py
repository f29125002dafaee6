import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from .installing import ROOT, commit_working_tree, install, wheel


@pytest.fixture(scope="session")
def data():
    """The folder of real test data. CI must have it."""
    folder = Path(os.environ.get("AFFORDEX_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        reason = "needs the real test data: set AFFORDEX_TEST_DATA to its folder"
        pytest.fail(reason) if os.environ.get("AFFORDEX_REQUIRE_TEST_DATA") else pytest.skip(reason)
    return folder.resolve()


@pytest.fixture(autouse=True)
def own_settings(monkeypatch):
    """No test reaches the store or the LLM of the person who runs it."""
    for name in ("AFFORDEX_STORE", "AFFORDEX_PHOTOS", "AFFORDEX_LLM", "OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def affordex(tmp_path):
    """Runs the command in the test's folder, as a user would, and checks its exit status."""

    def run(*arguments, status=0, env=None):
        command = [Path(sys.executable).with_name("affordex"), *map(str, arguments)]
        result = subprocess.run(command, cwd=tmp_path, env=os.environ | (env or {}), capture_output=True, text=True)
        assert result.returncode == status, result.stderr
        assert "Traceback" not in result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    return commit_working_tree(tmp_path_factory.mktemp("repository"))


@pytest.fixture(scope="session")
def from_wheel(repository, tmp_path_factory):
    """A virtual environment that has the project from a wheel."""
    folder = tmp_path_factory.mktemp("wheel")
    return install(wheel(repository, folder), folder / "environment")


@pytest.fixture
def rows():
    """The rows of a query on a store."""
    from affordex.queries import connect

    return lambda store, query: connect(store).sql(query).fetchall()


@pytest.fixture
def samples(tmp_path):
    """A folder with three real photos: astronaut.png, chelsea.png (a cat) and coffee.png."""
    from affordex.features.images.samples import sample_photos

    folder = tmp_path / "photos"
    folder.mkdir()
    for photo in sample_photos():
        if photo.stem in ("astronaut", "chelsea", "coffee"):
            shutil.copy(photo, folder)
    return folder


@pytest.fixture(scope="session")
def built_coco_tasks(data, tmp_path_factory):
    from affordex.pipelines.build import build

    folder = tmp_path_factory.mktemp("coco-tasks")
    for number in (2, 10):
        labels = json.loads((data / f"coco-tasks/annotations/task_{number}_test.json").read_text())
        labels["images"] = labels["images"][:18]
        kept = {image["id"] for image in labels["images"]}
        labels["annotations"] = [box for box in labels["annotations"] if box["image_id"] in kept]
        (folder / f"task_{number}_test.json").write_text(json.dumps(labels))
    build(data / "coco-tasks/images", store=folder / "store", labels=folder / "*.json", detector="detr", max_boxes=20)
    return folder


@pytest.fixture
def coco_tasks(built_coco_tasks, tmp_path):
    """A test's own copy of a store whose dataset `default` has three dozen photos of two tasks, built with DETR."""
    return shutil.copytree(built_coco_tasks / "store", tmp_path / "coco-store")
