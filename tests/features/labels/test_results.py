import json

import polars as pl
import pytest
from affordex.domain.errors import AffordexError
from affordex.features.labels.results import read_results

ROW = {"image_id": "a", "category_id": 0, "bbox": [1, 2, 3, 4], "score": 1}


def test_rows_come_as_written_and_in_order(data):
    path = data / "coco-tasks/detections.json"
    assert read_results(path).rows() == [
        (str(row["image_id"]), str(row["category_id"]), None, *row["bbox"], row["score"], None, None)
        for row in json.loads(path.read_text())
    ]


def test_only_a_row_with_a_category_name_has_a_class(write):
    rows = [ROW, ROW | {"category_name": " Hand  Saw"}, ROW | {"category_name": ""}]
    assert read_results(write("r.json", rows))["class"].to_list() == [None, "hand saw", None]


def test_no_results_are_a_table_without_rows(write):
    results = read_results(write("r.json", []))
    texts, numbers = ["source_id", "category_id", "class"], ["x", "y", "w", "h", "score"]
    assert results.is_empty()
    optional = {"box_id": pl.Int64, "selected": pl.Boolean}
    assert results.schema == dict.fromkeys(texts, pl.String) | dict.fromkeys(numbers, pl.Float64) | optional


@pytest.mark.parametrize("change", [{"score": "nan"}, {"score": None}, {"bbox": []}])
def test_an_error_names_the_row(write, change):
    with pytest.raises(AffordexError, match=r"r\.json, \[1\]"):
        read_results(write("r.json", [ROW, ROW | change]))
