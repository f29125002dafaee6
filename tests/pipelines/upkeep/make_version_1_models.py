"""Makes `version-1/models.zip`: a store with runs, marks, enrolments and a model of each kind, and their model files.

Run it with commit f283d0e installed: python tests/pipelines/upkeep/make_version_1_models.py
"""

import shutil
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parents[3] / "benchmarks"))

from affordex.pipelines.build import build
from affordex.pipelines.enroll import enroll
from affordex.pipelines.model_files import export_model
from affordex.pipelines.score import score
from affordex.pipelines.train import train
from affordex.queries import connect
from affordex.store.marks import Mark, keep_mark
from affordex.store.tables import Store
from kills_world import MODELS, draw_folder, write_labels
from PIL import Image
from skimage import data

SETTINGS = {"context": {"members": 2, "width": 8}, "taskclip": {"width": 8, "layers": 1}, "hd": {}}

with tempfile.TemporaryDirectory(prefix="affordex-") as temporary:
    folder = Path(temporary).resolve()
    store, seeds = folder / "kept/store", draw_folder(folder / "blocks", range(12))
    build(folder / "blocks", store=store, labels=write_labels(folder / "labels.json", seeds), **MODELS)
    box = "select photo_id, image_id, box_id, x, y, w, h from boxes where class = 'green' order by all"
    keep_mark(Store.open(store), Mark("default", "red", *connect(store).sql(box).fetchall()[0], "wrong"))
    for scorer, settings in SETTINGS.items():
        train(scorer, name=scorer, store=store, settings=settings, folds=2 if scorer == "context" else None)
        score(store=store, model=scorer, replace=True)

    Image.fromarray(data.coffee()).save(photo := folder / "coffee.png")
    build(photo, store=store, dataset="real", tasks=["drink coffee"], max_boxes=8)
    enroll([photo], "zx-81", boxes=[[170, 18, 242, 290]], store=store, dataset="real")
    score("real", store=store)
    for model in (*SETTINGS, "enrolled"):
        export_model(model, folder / f"kept/{model}.safetensors", store=store)
    shutil.make_archive(str(Path(__file__).with_name("version-1") / "models"), "zip", folder / "kept")
