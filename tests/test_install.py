"""Installs the project as users do, in an environment that borrows this one's dependencies."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
AT_THE_TOP = ("__init__.py", "__init__.pyi", "py.typed", "prefect.yaml")
FOLDERS = ("app", "domain", "features", "models", "pipelines", "queries", "storage", "store")


def run(*command, cwd):
    result = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def source_files(root):
    files = [file for folder in FOLDERS for file in (root / folder).rglob("*") if file.is_file()]
    files += [file for name in AT_THE_TOP for file in root.glob(name)]
    return {file.relative_to(root) for file in files if file.suffix != ".pyc" and not file.name.startswith(".")}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as one commit, without what earlier builds left in the checkout."""
    folder = tmp_path_factory.mktemp("repository")
    for file in [*source_files(ROOT), "pyproject.toml", "README.md", "LICENSE", ".gitignore"]:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / file, folder / file)
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], ["commit", "--no-verify", "-m", "Working tree"]):
        run(*git, *command, cwd=folder)
    return folder


def wheel(repository, folder):
    run(sys.executable, "-m", "build", "--outdir", folder / "dist", repository, cwd=folder)
    return next((folder / "dist").glob("*.whl"))


def git_url(repository, folder):
    return f"git+{repository.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_install_outside_the_checkout_builds_and_finds(source, repository, samples, tmp_path):
    environment = tmp_path / "environment"
    venv.create(environment, symlinks=True)
    python, affordex = environment / "bin/python", environment / "bin/affordex"
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--no-cache-dir", "--python", python]
    run(*pip, "install", "--no-deps", source(repository, tmp_path), cwd=tmp_path)
    # Python runs no .pth file in a folder that is added this way, so the editable install stays out of reach.
    packages = next(environment.glob("lib/python*/site-packages"))
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    found_in = run(python, "-c", "from affordex import __path__, find; print(*__path__)", cwd=tmp_path)
    assert Path(found_in.strip()).samefile(packages / "affordex")
    assert source_files(packages / "affordex") == source_files(repository)
    run(affordex, "build", samples, "--max-boxes", 10, cwd=tmp_path)
    matches = json.loads(run(affordex, "find", "drink coffee", "--json", cwd=tmp_path))
    assert Path(matches[0]["path"]).name == "coffee.png"
