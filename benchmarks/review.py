"""Plants mistakes in real labels, and counts those that the view `label_issues` ranks first.

The view was designed on the photos with even ids. The figures come from the others.
"""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from affordex import build, connect, import_predictions, train
from affordex.features.labels.coco_classes import COCO_IDS
from affordex.features.labels.coco_tasks import TASKS
from setting import data_folder

SHARE = 0.05
"""Of the preferred labels, for each kind of mistake."""
FOLDS = 3
COCO_TASKS = data_folder() / "coco-tasks"
PHOTO = ["image_id", "file_name", "width", "height"]
BOX = pl.col("bbox").list.to_struct(fields=["x", "y", "w", "h"]).struct.unnest()

FOUND = """
with issues as (
    select i.*, file_name, row_number() over (partition by kind order by rank) as place
    from label_issues as i
    join photos using (photo_id)
    where source_id::int % 2 = 1
), found as (
    select p.kind, min(place) as place, count(*) over (partition by p.kind) as planted
    from planted as p
    left join issues as i on (i.kind, i.file_name, i.task) = (p.kind, p.file_name, p.task) and steps.iou(i, p) >= 0.5
    where image_id % 2 = 1
    group by p.kind, p.number
)
select
    kind, planted, count(*) filter (place <= 50) as in_first_50, count(*) filter (place <= planted) as in_as_many_rows,
    count(place) as in_any_row, (select count(*) from issues where issues.kind = found.kind) as rows
from found
group by kind, planted
order by kind
"""


def real_labels(split: str) -> pl.DataFrame:
    """A row for each object and task, with its photo, in random order."""
    parts = []
    for number, task in TASKS.items():
        file = json.loads((COCO_TASKS / f"annotations/task_{number}_{split}.json").read_text())
        photos = pl.DataFrame(file["images"]).rename({"id": "image_id"})
        boxes = pl.DataFrame(file["annotations"]).join(photos, "image_id", maintain_order="left")
        parts.append(boxes.with_columns(task=pl.lit(task)))
    named = pl.col("COCO_category_id").cast(pl.String).replace_strict(COCO_IDS).alias("class")
    labels = pl.concat(parts).select(*PHOTO, "task", BOX, named, preferred=pl.col("category_id") == 1)
    return labels.sample(fraction=1, shuffle=True, seed=0)


def import_labels(labels: pl.DataFrame, store: Path) -> None:
    labels.write_csv(store.with_suffix(".csv"))
    build(store=store, labels=store.with_suffix(".csv"))


def classes(store: Path) -> dict[str, pl.DataFrame]:
    """COCO's classes against DETR. Labels get another class, are dropped, or are copied to another place."""
    true = real_labels("test").drop("task", "preferred").unique(maintain_order=True).rename({"class": "task"})
    random, count = np.random.default_rng(0), int(SHARE * len(true))
    swapped, dropped, copied = (true.slice(count * part, count) for part in range(3))
    others = [random.choice(true["task"].filter(true["task"] != own)) for own in swapped["task"]]
    swapped = swapped.with_columns(task=pl.Series(others, dtype=pl.String))
    copied = copied.with_columns(
        x=(pl.col("width") - pl.col("w")) * random.random(count),
        y=(pl.col("height") - pl.col("h")) * random.random(count),
    )
    labels = pl.concat([swapped, true[2 * count :], copied, dropped.select(PHOTO)], how="diagonal")
    import_labels(labels.rename({"task": "class"}), store)
    named = pl.col("category_id").cast(pl.String).replace_strict(COCO_IDS, default=None)
    found = pl.read_json(COCO_TASKS / "detections.json").select("image_id", "score", BOX, task=named)
    import_predictions(found.join(labels, "task", "semi"), run="detr", store=store)
    return {"wrong": swapped, "missing": dropped, "unsupported": copied}


def preferences(store: Path) -> dict[str, pl.DataFrame]:
    """COCO-Tasks' choices, some reversed, against `context` out of fold. It learns from the labels with mistakes."""
    true = real_labels("train").sort("preferred", maintain_order=True)
    count = int(SHARE * true["preferred"].sum())
    added, dropped = (part.with_columns(~pl.col("preferred")) for part in (true[:count], true[-count:]))
    import_labels(pl.concat([added, true[count:-count], dropped]).sort("image_id", "task", "x", "y"), store)
    train("context", name="context", folds=FOLDS, store=store)
    return {"missing": dropped, "unsupported": added}


def measure(case: Callable[[Path], dict[str, pl.DataFrame]], store: Path) -> None:
    planted = pl.concat(rows.with_columns(kind=pl.lit(kind)) for kind, rows in case(store).items())
    connection = connect(store)
    connection.register("planted", planted.with_row_index("number").to_arrow())
    print(case.__doc__, connection.sql(FOUND), sep="\n")
    print(connection.sql("select * exclude (run) from confusions order by labels desc, task limit 5"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for each in (classes, preferences):
            measure(each, Path(scratch, each.__name__))
