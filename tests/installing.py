"""Installs the project as users do, in an environment that borrows this one's dependencies."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

ROOT = Path(__file__).parent.parent
AT_THE_TOP = ("__init__.py", "__init__.pyi", "py.typed", "prefect.yaml")
FOLDERS = ("app", "domain", "features", "models", "pipelines", "queries", "storage", "store")


def run(*command, cwd):
    env = os.environ | {"PYTHONPATH": ""}
    result = subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def source_files(root):
    files = [file for folder in FOLDERS for file in (root / folder).rglob("*") if file.is_file()]
    files += [file for name in AT_THE_TOP for file in root.glob(name)]
    return {file.relative_to(root) for file in files if file.suffix != ".pyc" and not file.name.startswith(".")}


def commit_working_tree(folder):
    """Makes `folder` a repository of one commit, without what earlier builds left in the checkout."""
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


def install(source, environment):
    """Makes a virtual environment with the package from `source`, as pip takes it."""
    venv.create(environment, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--no-cache-dir"]
    run(*pip, "--python", environment / "bin/python", "install", "--no-deps", source, cwd=environment)
    # Python runs no .pth file in a folder that is added this way, so the editable install stays out of reach.
    (site_packages(environment) / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return environment


def site_packages(environment):
    return next(environment.glob("lib/python*/site-packages"))
