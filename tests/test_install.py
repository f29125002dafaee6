import json
from pathlib import Path

import pytest

from .installing import install, run, site_packages, source_files


@pytest.fixture
def from_git(repository, tmp_path):
    return install(f"git+{repository.as_uri()}", tmp_path / "environment")


@pytest.mark.parametrize("source", ["from_wheel", "from_git"])
def test_an_install_outside_the_checkout_builds_and_finds(source, repository, samples, tmp_path, request):
    environment = request.getfixturevalue(source)
    python, affordex, packages = environment / "bin/python", environment / "bin/affordex", site_packages(environment)

    found_in = run(python, "-c", "from affordex import __path__, find; print(*__path__)", cwd=tmp_path)
    assert Path(found_in.strip()).samefile(packages / "affordex")
    assert source_files(packages / "affordex") == source_files(repository)
    run(affordex, "build", samples, "--max-boxes", 10, cwd=tmp_path)
    matches = json.loads(run(affordex, "find", "drink coffee", "--json", cwd=tmp_path))
    assert Path(matches[0]["path"]).name == "coffee.png"
