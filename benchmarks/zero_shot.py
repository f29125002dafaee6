"""mAP@0.5 of the untrained scorers: COCO-Tasks with DETR, and hand tools asked for by purpose."""

from affordex.app.progress import ShownStages
from affordex.pipelines.build import build
from affordex.pipelines.compare import compare
from affordex.pipelines.score import score
from setting import benchmark_store, data_folder

data, store = data_folder(), benchmark_store()
coco, tools = data / "coco-tasks", data / "tools"
shown = {"store": store, "stages": ShownStages()}
build(coco / "images", dataset="coco-test", labels=coco / "annotations/*_test.json", detector="detr", **shown)
build(tools / "darktable/images", dataset="darktable-test", labels=tools / "darktable/test.json", **shown)

for title, dataset, options in (
    ("COCO-Tasks, DETR's boxes", "coco-test", {}),
    ("COCO-Tasks, reworded", "coco-test", {"wording": coco / "tasks.csv"}),
    ("COCO-Tasks, true boxes", "coco-test", {"boxes": "true"}),
    ("darktable, by purpose", "darktable-test", {"wording": tools / "purposes.csv"}),
    ("darktable, by name", "darktable-test", {}),
):
    for model in ("zero-shot", "clip"):
        summary = score(dataset, store=store, model=model, replace=True, **options)
        value, low, high = (100 * figure for figure in compare([summary.run], store=store).mean(summary.run))
        print(f"{title:28}{model:12}{value:5.1f} ({low:.1f} to {high:.1f})", flush=True)
