"""EXIF, users' columns and filters, from the files to each job."""

import shutil
import sys
from datetime import date, datetime
from pathlib import Path

import polars as pl
import pytest
from affordex import AffordexError, UsageError, build, compare, evaluate, export, forget, score, train
from affordex.queries.metadata import filtered_photos, metadata_values
from affordex.store.tables import Store
from PIL import ExifTags, Image

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))
from kills_world import MODELS, draw_folder, write_labels

SITES = """File;Site;Shift;Lux;Code;Checked;Line
0.png;north;1;0.5;007;2026-03-01;a
1.png;north;2;12;8;2026-03-02;b
2.png;it's south;1;;9;;c
"""


def tag(photo, make, model, time):
    exif = Image.Exif()
    exif.update({ExifTags.Base.Make: make, ExifTags.Base.Model: model})
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = time
    exif.get_ifd(ExifTags.IFD.GPSInfo).update({1: "S", 2: (33.0, 30.0, 0.0), 3: "E", 4: (18.0, 15.0, 0.0)})
    Image.open(photo).save(photo, exif=exif)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Four photos. The labels of the last have red and blue the wrong way round."""
    folder = tmp_path_factory.mktemp("metadata")
    seeds = draw_folder(folder / "photos", range(4))
    tag(folder / "photos/0.png", "NIKON CORPORATION", "NIKON D70\0\0", "2026:03:01 14:30:00")
    tag(folder / "photos/1.png", "NIKON CORPORATION", "NIKON D70", "0000:00:00 00:00:00")
    tag(folder / "photos/2.png", "Google", "Pixel 8", "2025:12:24 08:00:00")
    labels = write_labels(folder / "labels.json", seeds)
    head, last = labels.read_text().split('"id": "3.png red"')
    swapped = last.replace('_id": 1', '_id": 0').replace('_id": 2', '_id": 1').replace('_id": 0', '_id": 2')
    labels.write_text(f'{head}"id": "3.png red"{swapped}')
    (folder / "sites.csv").write_text(SITES)
    build(folder / "photos", store=folder / "store", labels=labels, metadata=folder / "sites.csv", **MODELS)
    return folder


@pytest.fixture
def store(built, tmp_path):
    return shutil.copytree(built / "store", tmp_path / "store")


def files(store):
    return sorted(store.rglob("*.parquet"))


def test_exif_and_own_columns_are_in_the_view_with_their_types(built, rows):
    columns = "camera, taken_at, site, shift, lux, code, checked, line"
    assert rows(built / "store", f"select {columns} from metadata order by file_name") == [
        ("NIKON D70", datetime(2026, 3, 1, 14, 30), "north", 1, 0.5, "007", date(2026, 3, 1), "a"),
        ("NIKON D70", None, "north", 2, 12, "8", date(2026, 3, 2), "b"),
        ("Google Pixel 8", datetime(2025, 12, 24, 8), "it's south", 1, None, "9", None, "c"),
        (None,) * 8,
    ]


def test_a_store_without_exif_gets_it_from_a_build_and_positions_only_while_asked(store, rows):
    positions = "select distinct gps_latitude, gps_longitude from {} where gps_latitude is not null"
    assert not rows(store, positions.format("stored.exif"))
    shutil.rmtree(store / "exif")
    assert build(store=store).embeddings == 0
    assert rows(store, "select count(camera) from metadata") == [(3,)]
    build(store=store, gps=True)
    build(store=store)
    assert rows(store, positions.format("metadata")) == [(-33.5, 18.25)]
    build(store=store, gps=False)
    assert not rows(store, positions.format("stored.exif"))


def test_a_later_table_changes_only_its_cells_and_forget_takes_them_all(store, rows, tmp_path):
    [(photo_id,)] = rows(store, "select photo_id from photos where file_name = '0.png'")
    later = pl.DataFrame({"photo_id": [photo_id], "site": [None], "shift": [1.5], "Wet (yes?)": [True]})
    later.write_parquet(tmp_path / "later.parquet")
    build(store=store, metadata=tmp_path / "later.parquet")
    query = "select site, shift, lux, wet_yes from metadata order by file_name limit 2"
    assert rows(store, query) == [(None, 1.5, 0.5, True), ("north", 2, 12, None)]
    before = files(store)
    build(store=store, metadata=later)
    assert files(store) == before
    forget("photo", photo_id, store=store)
    assert rows(store, "select count(*), count(taken_at) from stored.exif") == [(3, 1)]
    assert not rows(store, f"from stored.metadata where photo_id = '{photo_id}' or name = 'wet_yes'")


def test_a_spreadsheets_numbers_and_dates_get_their_types(store, rows, tmp_path):
    text = "file;rain;day;at;land\n0.png;0,25;21/03/2026;1.3.2026 9:05;NA\n1.png;#N/A;2/3/2026;;None\n"
    (tmp_path / "saved.csv").write_text(text)
    build(store=store, metadata=tmp_path / "saved.csv")
    assert rows(store, 'select rain, day, "at", land from metadata order by file_name limit 2') == [
        (0.25, date(2026, 3, 21), datetime(2026, 3, 1, 9, 5), "NA"),
        (None, date(2026, 3, 2), None, "None"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,site\n0.png,a\n9.png,b\n", "line 3: the dataset has no photo with the file_name '9.png'"),
        ("file,site\n0.png,a\n./0.png,a\n", "line 3: an earlier row is about"),
        ("file,Camera\n0.png,a\n", "a column 'camera' already"),
        ("file,path\n0.png,gravel\n", "a column 'path' already"),
        ("file,site,Site\n0.png,a,b\n", "two columns are named 'site'"),
        ("file,day\n0.png,1/1/2026\n1.png,2/3/2026\n", "line 3: '2/3/2026' may have the day or the month first"),
        ("file;rain;count\n0.png;0,5;1.200\n", "line 2: beside decimal commas"),
        ("name,site\n0.png,a\n", "no column is named 'file_name'"),
    ],
)
def test_a_file_that_does_not_fit_changes_nothing(built, tmp_path, text, message):
    (tmp_path / "bad.csv").write_text(text)
    before = files(built / "store")
    with pytest.raises(AffordexError, match=message):
        build(store=built / "store", metadata=tmp_path / "bad.csv", tasks=["green"])
    assert files(built / "store") == before


def test_a_filter_is_sql_or_chosen_values(built, rows):
    store, names = Store.open(built / "store"), dict(rows(built / "store", "select photo_id, file_name from photos"))

    def chosen(where):
        return "".join(sorted(names[photo_id][0] for photo_id in filtered_photos(store, "default", where)))

    assert chosen("shift = 1 and taken_at >= '2026-01-01'") == "0"
    assert chosen({"site": ["it's south", None]}) == "23"
    assert chosen({"site": ["north"], "shift": ["2"]}) == chosen({"shift": [2]}) == "1"
    assert chosen({"site": ["x' or true --"]}) == ""
    assert metadata_values(store, "default")["shift"] == [("1", 2), ("2", 1), (None, 1)]


def test_a_bad_filter_is_refused_and_reaches_no_file(built, tmp_path):
    before, out = files(built / "store"), tmp_path / "out.csv"
    for where, message in {
        "sight = 'north'": "The columns: .* site",
        "shift": "no condition",
        f"exists (from read_csv('{built}/sites.csv'))": "file system operations are disabled",
        f"true; copy (select 1) to '{out}'": "more than one statement",
        "exists (from stored.labels)": "does not exist",
    }.items():
        with pytest.raises(UsageError, match=message):
            score(store=built / "store", model="clip", where=where)
    with pytest.raises(AffordexError, match="No photo of the dataset 'default' meets"):
        score(store=built / "store", model="clip", where="shift = 3")
    assert files(built / "store") == before and not out.exists()


def test_jobs_take_only_the_photos_that_meet_a_filter(store, rows, tmp_path):
    north = {"store": store, "where": "site = 'north'"}
    summary = score(model="clip", **north)
    assert (summary.scored, summary.task_ap.select("ap50", "photos").rows()) == (4, [(1, 2), (1, 2)])
    assert evaluate(["clip"], store=store)["stale"].all()
    assert score(model="clip", store=store).scored == 4
    assert compare(["clip"], samples=1, store=store).mean("clip")[0] < compare(["clip"], **north).mean("clip")[0] == 1
    for what in ({"run": "clip"}, {"dataset": "default"}):
        export(**what, out=tmp_path / "north.parquet", overwrite=True, **north)
        assert set(pl.read_parquet(tmp_path / "north.parquet")["file_name"]) == {"0.png", "1.png"}
    assert train("context", name="north", **north).pairs == 4
    seen = "select file_name from photos, stored.weights where list_contains(trained_on, image_id) order by all"
    assert rows(store, seen) == [("0.png",), ("1.png",)]


def test_ap_by_a_column_equals_that_of_each_slice_in_sql(store, rows, affordex):
    score(model="clip", store=store)
    by_camera = evaluate(["clip"], store=store, by="camera")
    expected = rows(
        store,
        """select camera, task, average_precision(m) from matches m join metadata using (photo_id)
        group by camera, task order by all""",
    )
    assert by_camera.select("camera", "task", "ap50").rows() == [pytest.approx(row) for row in expected]
    assert by_camera["ap50"].to_list()[:4] == [1] * 4 and by_camera["ap50"].max() > by_camera["ap50"][-1]
    shown = affordex("evaluate", "clip", "--by", "year(taken_at)", "--where", "shift = 1", "--store", store).stdout
    assert [line.split()[0] for line in shown.splitlines() if " mean " in line] == ["2025", "2026"]
