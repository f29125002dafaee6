import pytest
from affordex.domain.errors import AffordexError
from affordex.domain.ids import file_id
from affordex.domain.times import now
from affordex.pipelines.build import build
from affordex.pipelines.score import score
from affordex.pipelines.sql import sql
from affordex.pipelines.upkeep.compact import compact
from affordex.queries.history import connect_as_of
from affordex.store.tables import Store
from kills_contents import VIEWS, contents, differing
from kills_world import MODELS, draw, draw_folder, write_labels


def test_every_view_shows_the_past_even_after_its_files_were_freed(store, tmp_path):
    before, then = contents(store), now()
    seeds = draw_folder(tmp_path / "more", range(10, 12))
    build(tmp_path / "more", store=store, dataset="shed", labels=write_labels(tmp_path / "more.json", seeds))
    with pytest.raises(AffordexError, match="replace=True"):
        score("shed", store=store, model="clip", run="shed", keep_top=1)
    score("shed", store=store, model="clip", run="shed", keep_top=1, replace=True)
    compact(store, grace_hours=0)
    connection = connect_as_of(Store.open(store), then)
    assert len(differing(contents(store), before)) >= 8
    assert not differing({v: connection.sql(f"from ({query}) order by all").pl() for v, query in VIEWS.items()}, before)


def test_a_table_that_was_made_later_is_empty_then(store, rows):
    [(first,)] = rows(store, "select min(created_at)::varchar from stored.task_entries where task = 'blue'")
    query = "select (select count(*) from embeddings), (select list(distinct task) from attributes)"
    assert sql(query, store, as_of=first).rows() == [(0, ["red"])]


def test_a_run_names_the_bytes_that_it_read_after_a_photo_is_edited(store, tmp_path, rows):
    photo = draw(tmp_path / "one" / "a.png", 20)
    read = file_id(photo)
    build(photo.parent, store=store, dataset="one", **MODELS)
    score("one", store=store, model="clip", run="one", tasks=["red"])
    build(draw(photo, 21).parent, store=store, dataset="one")
    assert rows(store, "select path, image_id, changed from run_inputs where run = 'one'") == [(str(photo), read, True)]
    lineage = "select detector, encoders, model, label_set = (select label_set from datasets where dataset = 'shed')"
    assert rows(store, f"{lineage} from runs where run = 'shed'") == [
        ("python:blocks", ["python:colours/3"], "clip", True)
    ]
