"""Predictions on their way back in, the matches that are kept for them, and the views for reviewing labels."""

import shutil
import sys
from pathlib import Path

import polars as pl
import pytest
from affordex import AffordexError, build, connect, evaluate, export, import_predictions, score
from affordex.pipelines import score as scoring
from affordex.pipelines.output import labels as exporting
from affordex.pipelines.runs import matches
from affordex.queries.metrics import rankings
from polars.testing import assert_frame_equal

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))
from kills_world import MODELS, blocks, draw_folder, write_labels

FIGURES = ["task", "ap50", "ap", "ap50_selected", "ap50_positive_photos"]
OWN = """select task, photo_id, file_name, image_id, box_id, (class = task)::int / 2 + confidence / 4 as score,
    class = task and file_name < '3' as selected
from boxes join photos using (photo_id, image_id) join pairs using (photo_id) where source = 'detected'"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluate")
    labels = write_labels(folder / "labels.json", draw_folder(folder / "photos", range(6)))
    build(folder / "photos", store=folder / "store", labels=labels, **MODELS)
    score(store=folder / "store", model="clip")
    return folder / "store"


@pytest.fixture
def store(built, tmp_path):
    return shutil.copytree(built, tmp_path / "store")


def relabel(store, *labels):
    """Each is a photo's seed, a task, and the colour of the block that suits it, if any."""
    lines = [f"{n}.png,{task},{','.join(map(str, blocks(n).get(colour, [''] * 4)))}" for n, task, colour in labels]
    (file := store.parent / "labels.csv").write_text("\n".join(["file,task,x,y,w,h", *lines]))
    build(store=store, labels=file)


def test_scores_of_stored_boxes_come_back_in_every_form_and_by_every_key(store, tmp_path, rows):
    own, both = connect(store).sql(OWN).pl(), ["task", "box_id", "score", "selected"]
    own.select("file_name", *both).write_csv(tmp_path / "own.csv")
    own.select("image_id", *both).write_parquet(tmp_path / "own.parquet")
    own.select("photo_id", *both).write_json(tmp_path / "own.json")
    for source in (own, *(tmp_path / f"own.{suffix}" for suffix in ("csv", "parquet", "json"))):
        assert import_predictions(source, run="own", store=store, replace=True) == 0
        figures = evaluate(["own"], store=store).select("ap50", "ap50_selected").rows()
        assert figures == [(1, pytest.approx(51 / 101))] * 2
        joined = "select count(*) from predictions join boxes using (photo_id, box_id, x, h, class) where run = 'own'"
        assert rows(store, joined) == [(len(own),)]
    own.with_columns(pl.col("task").replace("red", "rde")).write_json(tmp_path / "typo.json")
    with pytest.raises(AffordexError, match="no task 'rde'"):
        import_predictions(tmp_path / "typo.json", run="typo", store=store)
    import_predictions(own.filter(task="red"), run="red", tasks=["Red"], store=store)
    assert evaluate(["red"], store=store).select("task", "ap50").rows() == [("red", 1)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda own: own.with_columns(pl.col("box_id") + 2), "row 1: its photo has no box with the box_id"),
        (lambda own: own.drop("photo_id").with_columns(file_name=pl.lit("x.png")), "no photo with the file_name"),
        (lambda own: pl.concat([own, own[0].with_columns(photo_id=pl.lit("x"))]), "row 37: .* the photo_id 'x'"),
        (lambda own: pl.concat([own, own[0]]), "row 37: an earlier row scores the box"),
        (lambda own: own.with_columns(task=pl.lit("rde")), "no task 'rde'. It has blue, red"),
        (lambda own: own.with_columns(score=float("nan")), "not a finite number"),
        (lambda own: own.with_columns(selected=pl.lit("maybe")), "neither true nor false"),
        (lambda own: own.drop("box_id"), "Add box_id, or x, y, w and h"),
        (lambda own: own.drop("score"), "no column is named 'score'"),
    ],
)
def test_predictions_that_do_not_fit_change_nothing(built, change, message):
    before = sorted(built.rglob("*"))
    with pytest.raises(AffordexError, match=message):
        import_predictions(change(connect(built).sql(OWN).pl()), run="own", store=built)
    assert sorted(built.rglob("*")) == before


def test_every_export_of_a_run_reads_back_to_the_same_ap_however_small_the_pieces(coco_tasks, tmp_path, monkeypatch):
    whole = score(store=coco_tasks, model="clip", run="whole", keep_top=99).task_ap.select(FIGURES)
    monkeypatch.setattr(scoring, "PAIRS_A_COMMIT", 13)
    for module in (matches, rankings, exporting):
        monkeypatch.setattr(module, "PAIRS_AT_ONCE", 7)
    assert_frame_equal(score(store=coco_tasks, model="clip").task_ap.select(FIGURES), whole)
    assert_frame_equal(connect(coco_tasks).sql("from task_ap where run = 'clip' order by task").pl()[FIGURES], whole)
    assert (whole["ap50"] > whole["ap50_selected"]).any()
    for format in ("coco-results", "coco-tasks", "csv", "parquet", "coco-annotations", "yolo"):
        every_box = 0 if format == "coco-annotations" else None
        export("clip", out=tmp_path / format, format=format, min_score=every_box, store=coco_tasks)
        assert import_predictions(tmp_path / format, run=format, store=coco_tasks) == 0
        assert_frame_equal(evaluate([format], store=coco_tasks).select(FIGURES), whole, rel_tol=0, abs_tol=1e-12)


def test_changed_labels_add_matches_for_their_pairs_alone(store, rows):
    keys = "select distinct match_set, file_name, task from stored.matches join photos using (photo_id)"
    before = set(rows(store, keys))
    relabel(store, (0, "red", "green"), (2, "blue", "green"), (3, "blue", None))
    assert sorted(key[1:] for key in set(rows(store, keys)) - before) == [("0.png", "red"), ("2.png", "blue")]
    afresh = score(store=store, model="clip", run="afresh", keep_top=99).task_ap
    assert evaluate(["clip"], store=store)[FIGURES].equals(afresh[FIGURES]) and afresh["ap50"].max() < 1


def test_a_run_whose_matches_are_lost_has_no_ap_until_they_are_made_again(store, rows):
    shutil.rmtree(store / "matches")
    assert rows(store, "select distinct ap50, stale from task_ap") == [(None, True)]
    assert evaluate(["clip"], store=store)["ap50"].to_list() == [1, 1]


def test_planted_mistakes_are_the_label_issues_and_the_confusions(store, rows):
    assert not rows(store, "from label_issues")
    relabel(store, (0, "red", "blue"), (0, "blue", None), (1, "blue", None), (2, "red", "green"))
    issues = "select kind, parse_filename(path), task, predicted_task from label_issues order by all"
    assert rows(store, issues) == [
        ("missing", "0.png", "red", "red"),
        ("missing", "1.png", "blue", "blue"),
        ("missing", "2.png", "red", "red"),
        ("unsupported", "2.png", "red", None),
        ("wrong", "0.png", "red", "blue"),
    ]
    assert rows(store, "from confusions") == [("clip", "red", "blue", 1, pytest.approx(1 / 6))]


def test_an_encoder_goes_by_its_short_name_in_sql(built_coco_tasks, rows):
    store = built_coco_tasks / "store"
    [(embedded,)] = rows(store, "select count(*) from boxes join embeddings using (image_id, box_id)")
    assert rows(store, "select count(*), max(len(vector)) from box_vectors('clip')") == [(embedded, 512)]
    assert rows(store, "select distinct encoder = encoder_id('clip') from embeddings") == [(True,)]
    with pytest.raises(Exception, match="Choose from: clip"):
        rows(store, "from box_vectors('dinov2')")
