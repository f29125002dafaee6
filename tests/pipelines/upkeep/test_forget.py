import io
import shutil

import polars as pl
import pytest
from affordex.domain.errors import AffordexError, UsageError
from affordex.domain.ids import file_id
from affordex.domain.times import now
from affordex.models.training import Weights
from affordex.pipelines.build import build
from affordex.pipelines.enroll import enroll
from affordex.pipelines.find import find
from affordex.pipelines.retrieval.index import index_folder
from affordex.pipelines.score import score
from affordex.pipelines.scorers import load_scorer
from affordex.pipelines.sql import sql
from affordex.pipelines.stages import Stages
from affordex.pipelines.train import train
from affordex.pipelines.training.weights import save_weights, weights_key
from affordex.pipelines.upkeep.compact import compact
from affordex.pipelines.upkeep.forget import forget
from affordex.pipelines.upkeep.verify import verify
from affordex.store import forgetting
from affordex.store.catalogue import Dataset, listed
from affordex.store.marks import Mark, keep_mark
from affordex.store.photo_files import save_photo, thumbnail_path, write_whole
from affordex.store.schemas import EMBEDDINGS, PHOTOS
from affordex.store.tables import Store
from kills_contents import contents, differing
from kills_world import MODELS, blocks, draw_folder


def past(store, time, query):
    return sql(query, store, as_of=time).rows()


def files_with(store, text):
    """Every file under the store, listed or not, whose name or decoded content has the text."""

    def decoded(file):
        content = file.read_bytes()
        return repr(pl.read_parquet(io.BytesIO(content)).rows()) if file.suffix == ".parquet" else repr(content)

    return [file for file in store.rglob("*") if text in str(file) or (file.is_file() and text in decoded(file))]


class Stopped(Exception):
    pass


class StoppedAt(Stages):
    def __init__(self, name):
        self.name = name

    def call(self, name, stage, /, *args, **kwargs):
        if name == self.name:
            raise Stopped
        return stage(*args, **kwargs)


def test_a_dataset_goes_with_its_runs_and_leaves_what_others_use(world, store, rows, rebuild):
    before, then = contents(store), now()
    loss = forget("dataset", "shed", store=store)
    assert (loss.datasets, loss.runs, len(loss.photos)) == (("shed",), ("shed",), 4)
    assert any("'tools' learned from this" in note for note in loss.notes)
    images = {(file_id(file),) for file in (world / "attic").iterdir()}
    assert set(rows(store, "select image_id from embeddings")) == images
    assert past(store, then, "select dataset from photos union select dataset from labels") == [("attic",)]
    assert past(store, then, "select run, ap50 from task_ap") == [("attic", 1), ("attic", 1)]
    assert not verify(store).findings

    assert rebuild("shed").built == 3
    score("shed", store=store, model="clip", run="shed")
    compact(store, grace_hours=0)
    assert not differing(contents(store), before)


def test_a_photo_leaves_the_disk_after_the_grace_period_with_its_pictures_and_lessons(world, store, rows):
    photo, opened = world / "shed/0.png", Store.open(store)
    image_id, other = file_id(photo), thumbnail_path(opened, file_id(world / "shed/2.png"), 64)
    for file in (thumbnail_path(opened, image_id, 64), other, index_folder(opened, "shed") / image_id):
        write_whole(file, b"")
    save_photo(opened, image_id, "0.png", photo.read_bytes())
    [(photo_id,)] = rows(store, "select photo_id from photos where file_name = '0.png'")
    keep_mark(opened, Mark("shed", "red", photo_id, image_id, 1, 0, 0, 9, 9, "wrong"))
    then = now()

    assert forget("photo", str(photo), store=store).untaught == ("tools",)
    assert rows(store, "select tasks from models") == [(["blue"],)]
    assert past(store, then, "select count(*) from enrolments where tool = 'red'") == [(0,)]
    assert past(store, then, "select ap50, photos from task_ap where run = 'shed'") == [(1, 3), (1, 3)]
    assert not verify(store).findings
    compact(store)
    assert files_with(store, image_id)
    compact(store, grace_hours=0)
    assert [file for text in (image_id, photo_id, "0.png") for file in files_with(store, text)] == []
    assert photo.exists() and other.exists()


def test_the_first_job_after_the_grace_period_frees_what_was_forgotten(world, store, monkeypatch):
    forget("photo", "2.png", store=store)
    score("shed", store=store, model="clip", run="shed")
    assert files_with(store, "2.png")
    monkeypatch.setattr(forgetting, "GRACE_HOURS", 0)
    score("shed", store=store, model="clip", run="shed")
    assert files_with(store, "2.png") + files_with(store, file_id(world / "shed/2.png")) == []
    assert not verify(store).findings


def test_a_trained_model_loses_the_name_and_hash_yet_knows_the_photo_if_it_comes_back(world, store, rebuild):
    opened, image_id = Store.open(store), file_id(world / "shed/2.png")
    train("context", "shed", name="m", store=store, folds=2, preset="quick")

    def seen_and_fold():
        features = listed(opened, Dataset)["shed"].features
        whole, split = (load_scorer(opened, "m", features, by_folds=by_folds) for by_folds in (False, True))
        return image_id in whole.trained_on, split.scorer._folds.get(image_id)

    before = seen_and_fold()
    forget("photo", "2.png", store=store)
    compact(store, grace_hours=0)
    assert files_with(store, "2.png") + files_with(store, image_id) == []
    rebuild("shed")
    assert seen_and_fold() == before != (False, None)


def test_a_forgotten_photo_comes_back_whole(world, store, rebuild):
    before = contents(store)
    forget("photo", "1.png", dataset="shed", store=store)
    assert rebuild("shed").pairs_added == 2
    assert score("shed", store=store, model="clip", run="shed").scored == 2
    assert not differing(contents(store), before)


def test_a_run_keeps_the_predictions_that_another_name_shares(store, rows):
    assert score("shed", store=store, model="clip", run="twin").scored == 0
    assert set(forget("run", "shed", store=store).rows) == {"catalogue"}
    assert rows(store, "select avg(ap50) from task_ap where run = 'twin'") == [(1,)]
    assert forget("run", "twin", store=store).rows["predictions"] == 8
    assert score("shed", store=store, model="clip", run="shed", keep_top=1).scored == 8


def test_a_model_goes_with_its_enrolments_and_earlier_weights_and_those_of_its_folds(store, rows):
    [(key,)] = rows(store, "select model_key from models")
    save_weights(Store.open(store), weights_key(key, 0), Weights({}, {}), [])
    forget("model", "tools", store=store)
    assert [len(pl.read_delta(str(store / name))) for name in ("weights", "enrolments", "enrolled_boxes")] == [0, 0, 0]


@pytest.mark.parametrize("what", ["model", "photo"])
def test_what_a_model_found_leaves_the_index_with_it_or_with_a_photo_that_taught_it(world, store, monkeypatch, what):
    def findings_of(model):
        for dataset in ("shed", "attic"):
            find("red", store=store, dataset=dataset, model=model, top=1)
        return {file.parent.name for file in store.rglob("columns.npy")}

    monkeypatch.setattr("affordex.pipelines.retrieval.index.SAVED_FROM_BOXES", 1)
    monkeypatch.setattr("affordex.pipelines.retrieval.shortlist.SPARE_PHOTOS", 0)
    enroll(world / "shed/2.png", "red", boxes=[blocks(2)["red"]], model="other", store=store, dataset="shed")
    staying = findings_of("other")
    assert staying < findings_of("tools")
    forget(what, "tools" if what == "model" else str(world / "shed/0.png"), store=store)
    assert [file.parent.name for file in store.rglob("columns.npy")] == [*staying] * 2


def test_a_date_chooses_photos_by_when_they_were_added(store, rows):
    [(added,)] = rows(store, "select min(added_at)::varchar from photos where dataset = 'attic'")
    assert not forget("photo", before="30d", store=store)
    assert {dataset for dataset, _ in forget("photo", before=added, store=store).photos} == {"shed"}
    assert rows(store, "select (select count(*) from photos), (select count(*) from enrolments)") == [(3, 2)]
    assert forget("run", after=added, store=store).runs == ("attic",)


def test_history_goes_and_the_present_stays(store):
    before = contents(store)
    assert forget("history", before=now(), store=store).rows == {"catalogue": 1, "weights": 1}
    assert not differing(contents(store), before)


def test_rows_that_nothing_names_yet_outlast_compaction_and_go_only_as_leftovers(store):
    with pytest.raises(Stopped):
        score("shed", store=store, model="clip", run="new", keep_top=1, stages=StoppedAt("match and publish"))
    compact(store, grace_hours=0)
    assert not forget("leftovers", store=store)
    resumed = shutil.copytree(store, store.with_name("resumed"))
    assert score("shed", store=resumed, model="clip", run="new", keep_top=1).already_done == 8
    assert forget("leftovers", before=now(), store=store).rows == {"predictions": 8}


def test_a_forget_that_was_stopped_is_finished_before_the_name_is_built_again(store, rebuild, monkeypatch):
    delete = forgetting.delete

    def stop_at_photos(store, table, doomed):
        if table is PHOTOS:
            raise Stopped
        delete(store, table, doomed)

    with monkeypatch.context() as patch, pytest.raises(Stopped):
        patch.setattr(forgetting, "delete", stop_at_photos)
        forget("dataset", "attic", store=store)
    assert [finding.kind for finding in verify(store).findings] == ["forgetting"]
    assert rebuild("attic").built == 2
    assert not verify(store).findings


def test_features_that_a_build_finds_done_while_they_are_being_deleted_are_put_back(world, store, monkeypatch):
    delete, summaries = forgetting.delete, []

    def build_first(opened, table, doomed):
        if table is EMBEDDINGS and not summaries:
            monkeypatch.setattr("affordex.pipelines.ingest.photo_rows.finish_forgetting", lambda _: 0)
            summaries.append(build(world / "attic", store=store, dataset="loft", **MODELS))
        delete(opened, table, doomed)

    monkeypatch.setattr(forgetting, "delete", build_first)
    forget("dataset", "attic", store=store)
    assert summaries[0].already_done == 3
    assert build(store=store, dataset="loft").already_done == 3


@pytest.mark.parametrize(
    ("arguments", "options", "error", "message"),
    [
        (["dataset"], {}, UsageError, "Name a dataset"),
        (["photo", ""], {}, UsageError, "empty"),
        (["photo"], {"before": "last spring"}, UsageError, "not a time"),
        (["run", ["shed", "cellar"]], {}, AffordexError, "no run named 'cellar'"),
        (["photo", "3.png"], {}, AffordexError, "Give its path"),
        (["photo", "9.png"], {}, AffordexError, "No photo has"),
    ],
)
def test_an_unclear_request_deletes_nothing(store, arguments, options, error, message):
    files = set(store.rglob("*"))
    with pytest.raises(error, match=message):
        forget(*arguments, store=store, **options)
    assert set(store.rglob("*")) == files


def test_it_asks_again_when_more_would_go_than_was_agreed_to(store, tmp_path):
    shown = []

    def confirm(loss):
        if not shown:
            draw_folder(tmp_path / "more", range(9, 10))
            build(tmp_path / "more", store=store, dataset="attic")
        shown.append(len(loss.photos))
        return len(shown) == 1

    assert forget("dataset", "attic", store=store, confirm=confirm) is None
    assert shown == [3, 4]
