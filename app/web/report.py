"""The page of some runs as one HTML file, which needs no server and asks the network for nothing."""

import base64
import hashlib
import html
import re
from importlib.resources import files
from pathlib import Path

import msgspec

from ...domain.errors import UsageError
from ...pipelines.compare import Comparison
from ...pipelines.output.files import check_output, writing
from ...pipelines.page.review import report
from ...store.tables import Location, Store
from ..terminal import counted

MARK = " - Affordex</title>\n<style>"
"""Every report has this, from `PAGE`."""
STYLES = ("base.css", "photos.css", "runs.css")
IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w-]+\.js)";\n', re.MULTILINE)
PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{title} - Affordex</title>
<style>{style}</style>
<main><h1>{title}</h1><noscript>This report needs JavaScript. Open it in a browser.</noscript></main>
<script type="application/json" id="report">{data}</script>
<script type="module">{script}</script>
</html>
"""


def check_report_path(out: Path, store: Location = None, overwrite: bool = False) -> Path:
    if out.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"A report's name ends in .html, and {out} does not.")
    return check_output(out, Store.at(store), overwrite, mark=MARK)


def save_report(comparison: Comparison, out: Path, store: Location = None, overwrite: bool = False) -> str:
    """Writes the file, and says what photos it holds."""
    path, made = check_report_path(out, store, overwrite), report(comparison, Store.open(store))
    # No text of the user's can then close the element that holds it.
    data = msgspec.json.encode(made).decode().replace("<", "\\u003c")
    style, script = "".join(map(_static, STYLES)), _with_imports("report.js", set())
    policy = f"default-src 'none'; img-src data:; style-src {_hash(style)}; script-src {_hash(script)}; base-uri 'none'"
    page = PAGE.format(
        policy=policy, title=html.escape(", ".join(comparison.runs)), style=style, data=data, script=script
    )
    with writing(path) as draft:
        draft.write_bytes(page.encode())
    held = (
        f"It holds small copies of {counted(len(made.pictures), 'photo')}." if made.pictures else "It holds no photo."
    )
    if not made.unreadable:
        return held
    return (
        f"{held} Warning: {counted(made.unreadable, 'photo')} could not be read, so only their boxes show. "
        "If the files have moved, build their folder again."
    )


def _static(name: str) -> str:
    return files("affordex.app.web").joinpath("static", name).read_text("utf-8")


def _with_imports(name: str, included: set[str]) -> str:
    """A module's text, after that of those that it imports. Their top-level names must all differ."""
    if name in included:
        return ""
    included.add(name)
    text = _static(name)
    return "".join(_with_imports(other, included) for other in IMPORT.findall(text)) + IMPORT.sub("", text)


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
