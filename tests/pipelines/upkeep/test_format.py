import json
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from affordex.domain.boxes import iou
from affordex.pipelines.build import build
from affordex.pipelines.find import find
from affordex.pipelines.model_files import import_model
from affordex.pipelines.score import score
from affordex.pipelines.upkeep.verify import verify
from affordex.queries import connect
from affordex.store.schemas import FORMAT_VERSION, TABLES
from kills_world import draw_folder

HERE = Path(__file__).parent
DOCS = (HERE.parents[2] / "docs" / "store.md").read_text()


@pytest.fixture
def version_1(tmp_path):
    shutil.unpack_archive(HERE / "version-1" / "store.zip", tmp_path / "affordex-store")
    return tmp_path / "affordex-store"


def test_a_store_of_version_1_shows_every_row_that_it_showed_when_it_was_made(version_1):
    shown, connection = runpy.run_path(str(HERE / "make_version_1.py"))["shown"], connect(version_1)
    for view, recorded in json.loads((HERE / "version-1" / "views.json").read_text()).items():
        assert shown(connection, view, recorded["columns"]) == recorded["rows"], view
    assert not verify(version_1).problems


def test_a_store_of_version_1_takes_new_photos_and_recomputes_no_old_one(version_1, tmp_path):
    draw_folder(tmp_path / "moved", range(3, 4))
    # The same picture has other bytes under another version of Pillow.
    shutil.unpack_archive(HERE / "version-1" / "photos.zip", tmp_path / "moved")
    summary = build(tmp_path / "moved", store=version_1)
    assert (summary.already_done, summary.built) == (3, 1)
    assert len({match.path for match in find("red", store=version_1, model="clip").matches}) == 4


def test_the_docs_read_a_store_without_affordex(version_1, rows):
    [code] = [block for block in re.findall(r"```python\n(.*?)```", DOCS, re.DOTALL) if "scan_delta" in block]
    check = "import sys; assert 'affordex' not in sys.modules; print(len(vectors), len(labels), len(predictions))"
    printed = subprocess.check_output([sys.executable, "-c", code + check], cwd=version_1.parent, text=True)
    counts = "select (select count(*) from embeddings), (select count(*) from labels), count(*) from predictions"
    assert [tuple(map(int, printed.splitlines()[-1].split()))] == rows(version_1, counts)


def test_the_docs_give_the_version_and_every_column():
    assert f"format version {FORMAT_VERSION}" in DOCS
    for table in TABLES:
        [line] = [line for line in DOCS.splitlines() if line.startswith(f"| `{table.name}` |")]
        assert set(table.schema) <= set(re.findall(r"\w+", line)), table.name


@pytest.fixture
def version_1_models(tmp_path):
    shutil.unpack_archive(HERE / "version-1" / "models.zip", tmp_path / "kept")
    return tmp_path / "kept"


@pytest.mark.parametrize("model", ["context", "taskclip", "hd"])
def test_a_model_of_version_1_scores_as_well_as_it_did_and_so_does_its_file(version_1_models, model, rows):
    store = version_1_models / "store"
    [(before,)] = rows(store, f"select avg(ap50) from task_ap where run = '{model}'")
    import_model(version_1_models / f"{model}.safetensors", name="imported", store=store)
    for name in (model, "imported"):
        summary = score(store=store, model=name)
        assert summary.scored + summary.already_done == 24
        assert summary.task_ap["ap50"].mean() >= before - 0.02
    assert len(rows(store, "from marks")) == 1
    assert not verify(store).problems


def test_a_tool_enrolled_in_version_1_is_found_in_old_and_new_features(version_1_models, samples):
    store = version_1_models / "store"
    assert score("real", store=store).scored == 1
    build(samples, store=store, dataset="new")
    for dataset in ("real", "new"):
        [match] = find("zx-81", store=store, dataset=dataset).matches
        assert iou(np.array([match.x, match.y, match.w, match.h]), np.array([170, 18, 242, 290])) > 0.7
