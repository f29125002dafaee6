import shutil
import subprocess
import sys
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[3] / "benchmarks"
sys.path.append(str(BENCHMARKS))

from affordex.features.own import register  # noqa: E402
from affordex.pipelines.build import build  # noqa: E402
from affordex.pipelines.enroll import enroll  # noqa: E402
from affordex.pipelines.score import score  # noqa: E402
from affordex.pipelines.tasks import set_task  # noqa: E402
from kills_world import MODELS, Blocks, Colours, blocks, draw_folder, write_labels  # noqa: E402


@pytest.fixture(autouse=True)
def cheap_models(monkeypatch):
    register(Blocks())
    register(Colours())
    monkeypatch.setenv("AFFORDEX_PLUGINS", str(BENCHMARKS / "kills_world.py"))


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    """Folders `shed` (0.png to 3.png) and `attic` (3.png to 5.png), their labels, and a store of both.

    It has a run of each, named as its dataset, and a model `tools` that knows red from 0.png and blue from 1.png.
    """
    folder = tmp_path_factory.mktemp("world").resolve()
    store = folder / "store"
    for task in ("red", "blue"):
        set_task(task, objects=[task], attributes=[task], store=store)
    for name, seeds in (("shed", range(4)), ("attic", range(3, 6))):
        labels = write_labels(folder / f"{name}.json", draw_folder(folder / name, seeds))
        build(folder / name, store=store, dataset=name, labels=labels, **MODELS)
        score(name, store=store, model="clip", run=name)
    for seed, tool in enumerate(("red", "blue")):
        enroll(
            folder / f"shed/{seed}.png", tool, boxes=[blocks(seed)[tool]], model="tools", store=store, dataset="shed"
        )
    return folder


@pytest.fixture
def store(world, tmp_path):
    """The test's own copy of that store."""
    return shutil.copytree(world / "store", tmp_path / "copy", copy_function=shutil.copy)


@pytest.fixture
def rebuild(world, store):
    return lambda name: build(world / name, store=store, dataset=name, labels=world / f"{name}.json", **MODELS)


@pytest.fixture
def unshared():
    """Runs a shell script with mounts and a network of its own."""

    def run(script, *arguments, **options):
        command = ["unshare", "--map-root-user", "--mount", "--net", "sh", "-ec"]
        probe = shutil.which("unshare") and subprocess.run([*command, "mount -t tmpfs none /mnt"], capture_output=True)
        if not probe or probe.returncode:
            pytest.skip("needs `unshare` and leave to make namespaces and mounts")
        result = subprocess.run(
            [*command, script, "sh", *map(str, arguments)], capture_output=True, text=True, **options
        )
        assert result.returncode == 0, result.stderr
        return result

    return run
