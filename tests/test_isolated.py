"""Runs the tests in `isolated/` in a network namespace that has loopback alone.

Ray, and S3 clients that lack a setting, try outside and cloud-metadata addresses.
"""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from affordex.pipelines.build import build
from affordex.pipelines.score import score

from .browsing import CHROMIUM

ROOT = Path(__file__).parent.parent
ISOLATED = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def lacking(part):
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"], capture_output=True).returncode:
        return "a network namespace of its own, through `unshare --map-root-user --net` and `ip`"
    if not find_spec({"ray": "prefect_ray", "s3": "s3fs"}[part]):
        return f"the extra affordex[{part}]"
    if part == "s3" and not (ROOT / ".tools/seaweedfs/bin/weed").exists():
        return "SeaweedFS: run scripts/setup-seaweedfs.sh"
    return None


@pytest.mark.parametrize("part", ["ray", "s3"])
def test_with_loopback_alone(part, samples, tmp_path):
    if needed := lacking(part):
        pytest.skip(f"needs {needed}")
    # Nothing can be downloaded inside.
    build(samples, store=tmp_path / "store", tasks=["drink coffee"], max_boxes=1)
    score(store=tmp_path / "store")
    env = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    files = sorted((ROOT / "tests/isolated").glob(f"test_{part}*.py"))
    files = [file for file in files if CHROMIUM or not file.stem.endswith("_page")]
    command = [*ISOLATED, Path(sys.executable).with_name("pytest"), "-q", "-p", "no:cacheprovider", *files]
    result = subprocess.run(command, env=env | {"HF_HUB_OFFLINE": "1"}, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0 and "skipped" not in result.stdout.splitlines()[-1], result.stdout + result.stderr
