"""Makes the store in `version-1`, from generated images, and records what its views showed.

python tests/pipelines/upkeep/make_version_1.py

That store stands for those that users have. A release that cannot open it needs a migration, not a new store.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parents[3] / "benchmarks"))

import polars as pl
from affordex.domain.times import now
from affordex.pipelines.build import build
from affordex.pipelines.enroll import enroll
from affordex.pipelines.score import score
from affordex.pipelines.tasks import set_task
from affordex.pipelines.upkeep.compact import compact
from affordex.pipelines.upkeep.forget import forget
from affordex.queries import connect
from affordex.queries.connection import fetch
from affordex.store.marks import Mark, keep_mark
from affordex.store.schemas import FORMAT_VERSION, LLM_REPLIES, TABLES
from affordex.store.tables import Store
from kills_world import MODELS, blocks, draw_folder, write_labels

KEPT = Path(__file__).with_name("version-1")


def make(folder):
    store, seeds = folder / "store", draw_folder(folder / "photos", range(4))
    (folder / "photos" / "empty.png").touch()
    for task in ("red", "blue"):
        set_task(task, objects=[f"{task} block"], attributes=[task], store=store)
    build(folder / "photos", store=store, **MODELS)
    build(folder / "photos", store=store, labels=write_labels(folder / "labels.json", seeds))
    score(store=store, model="clip")
    enroll(folder / "photos/0.png", "red", purposes=["stop"], boxes=[blocks(0)["red"]], model="tools", store=store)
    forget("photo", "3.png", store=store)
    box = "select photo_id, image_id, box_id, x, y, w, h from boxes where rank = 1 order by all"
    keep_mark(Store.open(store), Mark("default", "red", *connect(store).sql(box).fetchall()[0], "right"))
    reply = ("0" * 16, "none", "objects", "red", "A model-written prompt.", '{"objects": ["red block"]}', now())
    Store.open(store).append(LLM_REPLIES, pl.DataFrame([reply], schema=LLM_REPLIES.schema, orient="row"))
    compact(store, grace_hours=0)
    assert all(Store.open(store).files(table) for table in TABLES), "Give every table a row."
    return store


def shown(connection, view, columns):
    """The rows as text. Numbers are rounded, since a release may compute them in another order."""
    connection.execute("set timezone = 'UTC'")
    names = ", ".join(f'"{column}"' for column in columns)
    rows = connection.sql(f"select {names} from {view}").pl().with_columns(pl.selectors.float().round(6))
    return sorted(
        json.dumps(row, default=lambda value: value.hex() if isinstance(value, bytes) else str(value))
        for row in rows.rows()
    )


if __name__ == "__main__":
    assert FORMAT_VERSION == 1
    with tempfile.TemporaryDirectory(prefix="affordex-") as temporary:
        made = make(Path(temporary).resolve())
        shutil.rmtree(KEPT, ignore_errors=True)
        KEPT.mkdir()
        shutil.make_archive(str(KEPT / "store"), "zip", made)
        made.with_name("photos").joinpath("empty.png").unlink()
        shutil.make_archive(str(KEPT / "photos"), "zip", made.with_name("photos"))
        connection = connect(made)
        views = {
            view: connection.sql(f"from {view}").columns for view in fetch(connection, "status/view_names").to_series()
        }
        recorded = {view: {"columns": its, "rows": shown(connection, view, its)} for view, its in views.items()}
        (KEPT / "views.json").write_text(json.dumps(recorded, indent=1) + "\n")
