"""Runs a bundle as an on-board computer does: with only what its wheel requires, and with loopback alone."""

import json
import os
import shutil
import subprocess
from dataclasses import replace
from importlib.metadata import distribution, distributions

import numpy as np
import pytest
from affordex import AffordexError, bundle, enroll, find, set_task
from affordex.features.images.samples import sample_photos
from affordex.features.images.video import Recorder
from affordex.features.runtime.runners import this_processor
from affordex.pipelines.ingest.settings import choose_settings
from affordex.store.catalogue import Model, listed
from affordex.store.tables import Store
from packaging.requirements import Requirement
from PIL import Image

from .installing import install, site_packages, source_files
from .test_isolated import ISOLATED

COFFEE, CAT = (next(photo for photo in sample_photos() if photo.stem == name) for name in ("coffee", "chelsea"))
ON_BOARD = """
import json, sys
from importlib.util import find_spec
import numpy as np
from PIL import Image
from affordex import Finder
from affordex.app.cli import app

coffee, cat, video = sys.argv[1:]
assert not any(map(find_spec, ["torch", "prefect", "transformers"]))
app(["find", "ZX-41", "--photo", coffee, "--json"], standalone_mode=False)
print("---")
app(["enroll", cat, "--tool", "Chelsea", "--box", "0,0,400,300"], standalone_mode=False)
print("---")
app(["watch", "Chelsea", "--video", video, "--json"], standalone_mode=False)
print("---")
frame = Finder().see(np.asarray(Image.open(coffee)), "rgb")
print(json.dumps([[match.object for match in frame.find(task)] for task in ("wake me up", "fill the zorp")]))
"""


def link_requirements(requirements, packages):
    """Gives `packages` those of this environment that the requirements come to, and no others."""
    for requirement in map(Requirement, requirements):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            needed = distribution(requirement.name)
            tops = {file.parts[0] for file in needed.files} - {"..", "__pycache__"}
            if new := [top for top in tops if not (packages / top).exists()]:
                for top in new:
                    (packages / top).symlink_to(needed.locate_file(top))
                link_requirements(needed.requires or (), packages)


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    store = tmp_path_factory.mktemp("desk") / "store"
    enroll([COFFEE], "ZX-41", purposes=["wake me up"], boxes=[(170, 20, 240, 290)], store=store)
    set_task("fill the zorp", objects=["cup"], store=store)
    return store


@pytest.fixture(scope="module")
def board(desk, tmp_path_factory):
    """Runs a program of the small install, in a bundle that has moved since it was written."""
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"], capture_output=True).returncode:
        pytest.skip("needs a network namespace of its own")
    home = tmp_path_factory.mktemp("board")
    folder = bundle(home / "written", store=desk).path.rename(home / "bundle")
    packages = site_packages(install(next(folder.glob("*.whl")), home / "environment"))
    (packages / "dependencies.pth").unlink()
    [installed] = distributions(path=[str(packages)])
    link_requirements(installed.requires, packages)
    env = {"HOME": str(home), "PATH": os.environ["PATH"]}
    env |= {"AFFORDEX_CACHE": str(folder / "cache"), "AFFORDEX_STORE": str(folder / "store")}

    def run(program, *arguments, **more):
        command = [*ISOLATED, home / "environment/bin" / program, *arguments]
        return subprocess.run(command, cwd=home, env=env | more, capture_output=True, text=True)

    run.package = packages / "affordex"
    yield run
    shutil.rmtree(folder)


def test_the_board_answers_as_the_desk_does_and_goes_on_learning(board, desk, repository, tmp_path):
    recorder = Recorder(tmp_path / "cat.mp4")
    recorder.add(Image.open(CAT).convert("RGB"), 0)
    recorder.close()
    result = board("python", "-c", ON_BOARD, COFFEE, CAT, tmp_path / "cat.mp4")
    assert result.returncode == 0, result.stderr
    found, _, watched, asked = result.stdout.split("---\n")
    ours, theirs = json.loads(found)[0], find("ZX-41", photo=COFFEE, store=desk).matches[0]
    assert [ours[side] for side in "xywh"] == pytest.approx([theirs.x, theirs.y, theirs.w, theirs.h], abs=3)
    assert ours["score"] == pytest.approx(theirs.score, abs=0.02)
    assert json.loads(watched)["matches"][0]["object"] == "Chelsea"
    by_purpose, by_entry = json.loads(asked)
    assert by_purpose[0] == "ZX-41" and by_entry
    assert {str(file) for file in source_files(repository) ^ source_files(board.package)} == {"prefect.yaml"}


@pytest.mark.skipif(this_processor() not in ("bf16", "vnni"), reason="needs a processor with more than AVX2")
def test_another_kind_of_processor_is_told_which_bundle_it_needs(board):
    result = board("affordex", "find", "cup", "--photo", COFFEE, ONEDNN_MAX_CPU_ISA="AVX2")
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert "`affordex bundle FOLDER --processor avx2`" in result.stderr


def test_what_needs_more_than_the_small_install_names_the_missing_module(board, tmp_path):
    np.save(tmp_path / "depth.npy", np.ones((8, 8)))
    commands = {"skimage": ["demo"], "scipy": ["enroll", tmp_path / "depth.npy", "--depth", "--tool", "peg"]}
    for module, command in commands.items():
        result = board("affordex", *command)
        assert result.returncode == 1 and f"the module {module}, which is not installed" in result.stderr, result.stderr


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"scorer": "taskclip"}, "is a taskclip model, so it needs torch"),
        ({"features": choose_settings(exact=True)}, "uses exact features"),
        ({"features": choose_settings(detector="hustvl/yolos-tiny")}, "cannot hold .*yolos-tiny"),
    ],
)
def test_a_model_that_would_not_run_on_board_is_refused_on_the_desk(desk, tmp_path, change, cause):
    models = listed(Store.open(shutil.copytree(desk, tmp_path / "store")), Model)
    models.publish("mine", replace(models["enrolled"], **change))
    with pytest.raises(AffordexError, match=cause):
        bundle(tmp_path / "bundle", models=["mine"], store=tmp_path / "store")
    assert not (tmp_path / "bundle").exists()


def test_a_folder_with_files_is_never_written_over(affordex, tmp_path):
    (tmp_path / "bundle/store").mkdir(parents=True)
    assert "is not empty" in affordex("bundle", "bundle", status=1).stderr
    assert [path.name for path in (tmp_path / "bundle").rglob("*")] == ["store"]
