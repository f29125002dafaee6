"""Measures `context` on the COCO-Tasks sample. A second call reuses the features and models of the first."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from affordex.domain.ids import fingerprint
from affordex.domain.tasks import TaskEntry
from affordex.models.candidates import Candidates
from affordex.models.scorer import Scorer, Scores
from affordex.pipelines.build import build
from affordex.pipelines.compare import compare
from affordex.pipelines.score import Boxes, score
from affordex.pipelines.scorers import NamedScorer, load_scorer
from affordex.pipelines.train import train
from affordex.queries import connect
from affordex.store.catalogue import Dataset, listed
from affordex.store.tables import Store
from request_data import built
from setting import benchmark_store, data_folder

TRAIN, TEST = "coco-train", "coco-test"
FOLDS = 5
TASK_FOLDS = 3


def main() -> None:
    folder, store = data_folder() / "coco-tasks", benchmark_store()
    build(store=store, dataset=TRAIN, labels=folder / "annotations/*_train.json")
    built(TEST)
    unseen = _unseen_by_the_detector(folder, store)
    query = "select photo_id from photos where dataset = ? and source_id::int % 2 = 1"
    odd = [photo_id for (photo_id,) in connect(store).execute(query, [TEST]).fetchall()]

    for name, datasets, folds in (("context-labels", [TRAIN], None), ("context-folds", [TRAIN, TEST], FOLDS)):
        started = time.process_time()
        summary = train("context", datasets, name=name, store=store, folds=folds, replace=True)
        if not summary.already_done:
            cpu = time.process_time() - started
            print(f"{name}: {summary.pairs:,} pairs in {summary.seconds:.1f} s, {cpu:.1f} s of CPU")
        plain, reworded = _run(store, name), _run(store, name, wording=folder / "tasks.csv")
        both = compare([plain, reworded], store=store)
        _show(f"{name}, detected boxes", both.mean(plain))
        _show("  precision of selected", both.mean(plain, "precision"))
        _show("  recall of selected", both.mean(plain, "recall"))
        _show("  reworded", both.mean(reworded))
        _show("  reworded, difference", both.difference(reworded))
        _show(f"  {len(unseen)} photos new to DETR", compare([plain], store=store, photo_ids=unseen).mean(plain))
        _show(f"  {len(odd)} photos with odd ids", compare([plain], store=store, photo_ids=odd).mean(plain))
        true = _run(store, name, boxes="true")
        _show("  true boxes", compare([true], store=store).mean(true))
        print(f"  {_calibration(store, plain)}", flush=True)
    _show("folds against labels", compare(["context-labels", "context-folds"], store=store).difference("context-folds"))
    _held_out_tasks(store)


def _model(store: Path, name: str) -> NamedScorer:
    source = Store.open(store)
    return load_scorer(source, name, listed(source, Dataset)[TEST].features, by_folds=True)


def _run(store: Path, name: str, boxes: Boxes = "detected", wording: Path | None = None) -> str:
    return score(TEST, store=store, model=_model(store, name), boxes=boxes, wording=wording, replace=True).run


def _held_out_tasks(store: Path) -> None:
    """Each task is scored by a model that was trained on two thirds of the others."""
    tasks, runs = sorted(listed(Store.open(store), Dataset)[TEST].tasks), []
    for fold in range(TASK_FOLDS):
        held, name = tasks[fold::TASK_FOLDS], f"context-without-{fold}"
        train("context", [TRAIN], name=name, store=store, hold_out=held, replace=True)
        runs.append((held, _model(store, name)))
    by_task = {task: model.scorer for held, model in runs for task in held}
    model = NamedScorer("context-new-tasks", fingerprint([model.key for _, model in runs]), ByTask(by_task))
    run = score(TEST, store=store, model=model, replace=True).run
    _show("tasks left out of training", compare([run], store=store).mean(run))


@dataclass(frozen=True)
class ByTask:
    scorers: Mapping[str, Scorer]

    def score(self, candidates: Candidates, entry: TaskEntry) -> Scores:
        return self.scorers[entry.task].score(candidates, entry)


def _unseen_by_the_detector(folder: Path, store: Path) -> list[str]:
    files = folder.glob("annotations/*_test.json")
    images = (image for file in files for image in json.loads(file.read_text())["images"])
    names = {image["file_name"] for image in images if image.get("split2017") != "train2017"}
    photos = connect(store).execute("select photo_id, file_name from photos where dataset = ?", [TEST]).fetchall()
    return [photo_id for photo_id, name in photos if Path(name).name in names]


def _calibration(store: Path, run: str) -> str:
    query = """
        select avg(score), avg((outcome = 'hit')::int) from matches
        where run = ? and score >= 0.05 group by least(floor(score * 5), 4) order by 1
    """
    bins = connect(store).execute(query, [run]).fetchall()
    return "mean score and share of hits: " + ", ".join(f"{score:.2f} {hits:.2f}" for score, hits in bins)


def _show(what: str, figure: tuple[float, float, float]) -> None:
    print(f"{what:44}{100 * figure[0]:6.1f} ({100 * figure[1]:.1f} to {100 * figure[2]:.1f})", flush=True)


if __name__ == "__main__":
    main()
