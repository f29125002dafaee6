"""Packs the running Affordex as a wheel. pip cannot leave out a requirement, so a small install needs its own."""

import base64
import hashlib
import re
import zipfile
from collections.abc import Collection
from importlib.metadata import distribution
from pathlib import Path

from ...domain.ids import content_id, fingerprint

ROOT = Path(__file__).parents[2]
FOLDERS = ("app", "domain", "features", "models", "pipelines", "queries", "storage", "store")
WHEEL = "Wheel-Version: 1.0\nGenerator: affordex\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def write_wheel(folder: Path, without: Collection[str]) -> Path:
    """It has no extras, and does not require the packages in `without`."""
    installed, files = distribution("affordex"), _package_files()
    required = [line for line in installed.requires or () if "extra ==" not in line]
    required = [line for line in required if re.split(r"[^\w.-]", line)[0] not in without]
    # pip takes a wheel with the version that it has already for the same wheel.
    contents = fingerprint(required, list(map(content_id, files.values())))
    version = f"{installed.version.partition('+')[0]}+bundle{contents[:8]}"
    head = ["Metadata-Version: 2.1", "Name: affordex", f"Version: {version}"]
    head += [f"Requires-Python: {installed.metadata['Requires-Python']}"]
    info, path = f"affordex-{version}.dist-info", folder / f"affordex-{version}-py3-none-any.whl"
    files[f"{info}/METADATA"] = "\n".join([*head, *(f"Requires-Dist: {line}" for line in required), ""]).encode()
    files[f"{info}/entry_points.txt"] = str(installed.read_text("entry_points.txt")).encode()
    files[f"{info}/WHEEL"] = WHEEL.encode()
    record = [f"{name},sha256={_digest(content)},{len(content)}\n" for name, content in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def _package_files() -> dict[str, bytes]:
    """In a checkout, the package's folder also has tests, stores and the user's own files."""
    files = [ROOT / name for name in ("__init__.py", "__init__.pyi", "py.typed")]
    files += sorted(file for name in FOLDERS for file in (ROOT / name).rglob("[!.]*") if file.is_file())
    return {
        f"affordex/{file.relative_to(ROOT).as_posix()}": file.read_bytes() for file in files if file.suffix != ".pyc"
    }


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
