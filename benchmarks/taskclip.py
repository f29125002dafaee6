"""TaskCLIP's tables on the COCO-Tasks sample, as Markdown: 5 folds by photo, 95% bootstrap intervals over photos."""

import argparse
import json
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import polars as pl
from affordex.domain.ids import fingerprint
from affordex.models.taskclip import PRESETS, Settings
from affordex.pipelines.build import build
from affordex.pipelines.compare import Comparison, compare
from affordex.pipelines.score import score
from affordex.queries import connect
from setting import benchmark_store, data_folder
from taskclip_runs import FOLDS, Runs

DATASET = "coco-test"
SURE = 0.7
"""The paper's network does not read confidence, so it is given only the boxes that the detector is sure of."""
DEFAULT = Settings()
RANKING = ("ap50", "ap50_selected")
HEADINGS = {"ap50": "mAP@0.5", "ap50_selected": "Selected only", "precision": "Precision", "recall": "Recall"}
DATA, STORE = data_folder() / "coco-tasks", benchmark_store()


@dataclass(frozen=True)
class Study:
    runs: Runs
    paper: Settings
    every: str
    """The dataset with default settings."""
    options: argparse.Namespace

    @property
    def sure(self) -> str:
        """The dataset of DETR's sure boxes."""
        return built(self.options.encoder, detector="detr", min_confidence=SURE)

    def show(
        self, title: str, rows: Mapping[str, str], metrics: Sequence[str] = RANKING, files: Collection[str] = ()
    ) -> Comparison:
        """Each run's figures, and its paired difference from the first run in the first metric."""
        photos = connect(STORE).table("photos").pl().filter(pl.col("image_id").is_in(self.runs.images))
        ids = [photo for photo, name in photos.select("photo_id", "file_name").rows() if not files or name in files]
        result, cells = compare(list(rows.values()), store=STORE, photo_ids=ids), []
        for place, (label, run) in enumerate(rows.items()):
            first, *others = (interval(result.mean(run, metric)) for metric in metrics)
            cells.append([label, first, interval(result.difference(run, metrics[0]), "+") if place else "", *others])
        first, *others = (HEADINGS[metric] for metric in metrics)
        table(f"{title} ({result.photos} photos)", ["", first, "Change", *others], cells)
        return result


def default(study: Study) -> None:
    run, wording = study.runs.run, DATA / "tasks.csv"
    rows = {
        "Detected boxes": run(DEFAULT),
        "Tasks reworded": run(DEFAULT, wording=wording),
        "Tasks reworded, `recall_tasks=false`": run(replace(DEFAULT, recall_tasks=False), wording=wording),
        "Tasks left out of training": run(DEFAULT, new_tasks=True),
        "`zero-shot`, for scale": score(study.every, store=STORE, run="taskclip-baseline", replace=True).run,
        "True boxes": run(DEFAULT, boxes="true"),
    }
    result = study.show("The default preset", rows)
    study.show("Photos that DETR never saw", dict(list(rows.items())[:2]), files=unseen_files())
    figures = result.figures.filter(pl.col("run").is_in(result.runs[:2]))
    by_task = figures.filter(pl.col("task").is_not_null(), metric="ap50").group_by("task", maintain_order=True)
    cells = [[task, *map(interval, part.select("value", "low", "high").rows())] for (task,), part in by_task]
    table("By task", ["Task", "AP@0.5", "Reworded"], cells)


def selection(study: Study) -> None:
    ways = {
        "Threshold 0.15": {"thresholds": "fixed", "grouping": False},
        "A threshold a task": {"thresholds": "per-task", "grouping": False},
        "Grouping": {"thresholds": "fixed", "grouping": True},
        "Both": {"thresholds": "per-task", "grouping": True},
    }
    for title, settings, dataset in (("paper's network", study.paper, study.sure), ("default", DEFAULT, study.every)):
        rows = {way: study.runs.run(replace(settings, **changes), dataset) for way, changes in ways.items()}
        study.show(f"Thresholds and grouping: the {title}", rows, ("ap50_selected", "precision", "recall"))


def detectors(study: Study) -> None:
    datasets = {
        f"DETR, confidence {SURE} and up": study.sure,
        "DETR, all boxes": built(study.options.encoder, detector="detr"),
    }
    encoders = study.options.encoder
    datasets |= {name: built(encoders, detector=name, min_confidence=SURE) for name in study.options.detector}
    datasets |= {
        Path(file).name: built(encoders, detections=file, min_confidence=SURE) for file in study.options.detections
    }
    rows = {title: study.runs.run(study.paper, dataset) for title, dataset in datasets.items()}
    study.show("Detectors: the paper's network", rows | {"True boxes": study.runs.run(study.paper, boxes="true")})


def wording(study: Study) -> None:
    for order in ("fixed", "blind"):
        settings = replace(study.paper, phrase_order=order)
        rows = {
            "Own words": study.runs.run(settings, study.sure),
            "Reworded": study.runs.run(settings, study.sure, wording=DATA / "tasks.csv"),
        }
        study.show(f"Rewording: the paper's network, `phrase_order={order}`", rows)


def aligner(study: Study) -> None:
    shapes = [(8, 4), (0, 4), *((layers, heads) for layers in (4, 6, 8, 10) for heads in (4, 8, 16))]
    # Without --grid, one of the two changes at a time.
    shapes = [(layers, heads) for layers, heads in shapes if study.options.grid or layers == 8 or heads == 4]
    rows = {
        f"{layers} layers, {heads} heads" if layers else "No aligner": study.runs.run(
            replace(study.paper, layers=layers, heads=heads), study.sure
        )
        for layers, heads in dict.fromkeys(shapes)
    }
    study.show("Layers and heads: the paper's network", rows)


def additions(study: Study) -> None:
    changes = [{"layers": 0}, {"prior": False}, {"class_names": False}, {"cues": False}, {"boxes": "true"}]
    rows = {"Default": study.runs.run(DEFAULT)}
    for change in changes:
        ((name, value),) = change.items()
        rows[f"`{name}={str(value).lower()}`"] = study.runs.run(replace(DEFAULT, **change))
    study.show("The default, less one part", rows)


TABLES: dict[str, Callable[[Study], None]] = {
    make.__name__: make for make in (default, selection, detectors, wording, aligner, additions)
}


def built(encoders: Sequence[str], **options: Any) -> str:
    """A dataset of the sample. All share their features where they can."""
    options |= {"encoders": encoders} if encoders else {}
    name = f"{DATASET}-{fingerprint(options)[:8]}" if options else DATASET
    build(DATA / "images", store=STORE, dataset=name, labels=DATA / "annotations/task_*_test.json", **options)
    return name


def unseen_files() -> set[str]:
    """DETR was trained on COCO 2017's training photos."""
    labels = (json.loads(file.read_text()) for file in DATA.glob("annotations/*_test.json"))
    return {image["file_name"] for part in labels for image in part["images"] if image.get("split2017") != "train2017"}


def interval(figure: tuple[float, ...], sign: str = "") -> str:
    value, low, high = ("none" if part is None else f"{100 * part:{sign}.1f}" for part in figure)
    return f"{value} ({low} to {high})"


def table(title: str, heading: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    lines = (f"| {' | '.join(row)} |" for row in (heading, ["---"] * len(heading), *rows))
    print(f"### {title}\n", *lines, "", sep="\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"Some of: {', '.join(TABLES)}. Default: all.")
    parser.add_argument("--preset", choices=PRESETS, default="paper-small", help="What stands for the paper's network.")
    parser.add_argument("--grid", action="store_true", help="All twelve pairs of layers and heads.")
    parser.add_argument("--detector", action="append", default=[], help="One more row for the table of detectors.")
    parser.add_argument("--detections", action="append", default=[], help="The same, from COCO results.")
    parser.add_argument("--encoder", action="append", default=[], help="In place of CLIP ViT-B/32.")
    parser.add_argument("--folds", type=int, choices=range(1, FOLDS + 1), default=FOLDS, help="Run only so many.")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if strange := set(options.tables) - set(TABLES):
        parser.error(f"There is no table named {strange.pop()}.")
    every = built(options.encoder)
    runs = Runs(STORE, every, options.seed, options.folds)
    study = Study(runs, Settings(**PRESETS[options.preset]), every, options)
    for name in options.tables or TABLES:
        TABLES[name](study)
    for name, settings in (("default", DEFAULT), (options.preset, study.paper)):
        if seconds := runs.seconds(settings):
            print(f"A fold of {name} trains in {fmean(seconds):.1f} s of CPU time.")


if __name__ == "__main__":
    main()
