import contextlib
import io
import json
from pathlib import PurePath

import numpy as np
import pytest
from affordex.domain.errors import AffordexError
from affordex.features.images.photos import BadPhoto, read_photo
from affordex.features.labels import read_labels
from affordex.features.labels.neighbours import upright_size
from PIL import Image

BOX = "1 0.25 0.5 0.3 0.5\n"
SETTINGS = "train: images/train\nnames: [saw, Hammer]\n"
ROW = f"0 0.25 0.4375 {1 / 3} 0.375\n"
HAMMER = ("hammer", 10, 20, 40, 30)
"""What `ROW` gives in a `photo`."""


def jpeg(orientation=1):
    exif, content = Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    Image.new("RGB", (100, 80)).save(content, "JPEG", exif=exif)
    return content.getvalue()


def boxes(labels):
    return [(name, task, *np.round(box, 6)) for name, task, *box in labels.boxes[:, :6].rows()]


@pytest.fixture
def dataset(write, tmp_path):
    write("set/data.yaml", SETTINGS)
    write("set/images/train/a.jpg", jpeg())
    write("set/labels/train/a.txt", BOX)
    return tmp_path / "set"


def test_a_roboflow_export_equals_its_coco_twin(data):
    folder = data / "tools/yolo-sample"
    twin = json.loads((folder / "expected.json").read_text())
    names = {image["id"]: PurePath(image["file_name"]).name for image in twin["images"]}
    classes = {category["id"]: category["name"].lower() for category in twin["categories"]}
    expected = sorted(
        (names[box["image_id"]], classes[box["category_id"]], *box["bbox"]) for box in twin["annotations"]
    )
    found = sorted((PurePath(name).name, *rest) for name, *rest in boxes(read_labels(folder)))
    assert [row[:2] for row in found] == [row[:2] for row in expected]
    np.testing.assert_allclose([row[2:] for row in found], [row[2:] for row in expected], atol=0.011)


@pytest.mark.parametrize(
    "settings",
    [
        SETTINGS,
        "train: [images/train]\nval: images/train\ntest:\nnames: {1: hammer, 0: saw}",
        "train: ../images/train\ntest: ../test/images\nnc: 2\nnames: [saw, hammer]",
        "path: /content/gone\ntrain: images/train\nnames: [saw, hammer]",
        "path: images\ntrain: train\nnames: [saw, hammer]",
        "train: C:\\Users\\me\\set\\images\\train\nnames: [saw, hammer]",
        "train: list.txt\nnames: [saw, hammer]",
    ],
)
def test_a_box_is_in_pixels_whichever_way_the_settings_lead_to_it(dataset, write, settings):
    write("set/list.txt", "./images/train/a.jpg\n")
    write("set/data.yaml", settings)
    assert boxes(read_labels(dataset)) == [("images/train/a.jpg", "hammer", 10, 20, 30, 40)]


def test_a_polygon_is_its_bounds_and_a_repeated_row_counts_once(dataset, write):
    write("set/labels/train/a.txt", f"\ufeff0 0.1 0.5 0.6 0.25 0.3 1\r\n\r\n{BOX}{BOX}")
    assert [row[1:] for row in boxes(read_labels(dataset))] == [("saw", 10, 20, 50, 60), ("hammer", 10, 20, 30, 40)]


def test_keypoints_are_no_polygon(dataset, write):
    write("set/data.yaml", SETTINGS + "kpt_shape: [1, 2]")
    write("set/labels/train/a.txt", BOX.strip() + " 0.9 0.9")
    assert boxes(read_labels(dataset))[0][2:] == (10, 20, 30, 40)


def test_names_that_yaml_would_take_for_other_types_stay_text(dataset, write):
    write("set/data.yaml", "train: images\nnames: [no, 007]")
    assert read_labels(dataset).classes == {"0": "no", "1": "007"}


def test_an_empty_or_missing_label_file_means_that_nothing_suits(dataset, write):
    write("set/images/train/b.jpg", jpeg())
    write("set/images/train/c.JPG", jpeg())
    write("set/labels/train/b.txt", "")
    labels = read_labels(dataset)
    assert labels.photos["tasks"].to_list() == [["saw", "hammer"]] * 3
    assert len(labels.boxes) == 1


def test_a_photo_that_is_absent_or_unreadable_is_listed_and_not_judged(dataset, write):
    write("set/images/train/b.jpg", "not a photo")
    write("set/labels/train/b.txt", BOX)
    write("set/labels/train/c.txt", BOX)
    write("set/labels/train/classes.txt", "saw\nhammer\n")
    photos = read_labels(dataset).photos.select("file_name", "tasks")
    assert photos.rows()[1:] == [("images/train/b.jpg", []), ("images/train/c.jpg", [])]


def test_fractions_are_of_the_upright_photo(dataset, write):
    write("set/images/train/a.jpg", jpeg(orientation=6))
    assert boxes(read_labels(dataset))[0][2:] == (8, 25, 24, 50)


def test_the_size_in_the_header_is_that_of_the_decoded_photo(data):
    sizes = {}
    for path in (data / "formats").glob("*/*"):
        with contextlib.suppress(BadPhoto):
            sizes[path] = read_photo(path).size
    assert len(sizes) > 50
    assert {path: upright_size(path) for path in sizes} == sizes


@pytest.mark.parametrize(
    ("folder", "photos", "names"),
    [
        ("set/images", None, ["images/train/a.jpg", "images/val/a.jpg"]),
        ("set/images", ".", ["images/train/a.jpg", "images/val/a.jpg"]),
        ("set/images", "set/images", ["train/a.jpg", "val/a.jpg"]),
        ("disk", "disk", ["train/a.jpg", "val/a.jpg"]),
    ],
)
def test_splits_may_use_the_same_name_wherever_the_photos_are(write, tmp_path, folder, photos, names):
    for split, index in (("train", 0), ("val", 1)):
        write(f"{folder}/{split}/a.jpg", jpeg())
        write(f"set/labels/{split}/a.txt", f"{index} 0.5 0.5 1 1")
    labels = read_labels(write("set/data.yaml", SETTINGS + "val: images/val"), photos and tmp_path / photos)
    assert labels.boxes.select("file_name", "task").rows() == list(zip(names, ["saw", "hammer"], strict=True))


def test_labels_without_any_photo_are_refused(dataset):
    (dataset / "images/train/a.jpg").unlink()
    with pytest.raises(AffordexError, match="Give PHOTOS"):
        read_labels(dataset)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("2 0.5 0.5 0.1 0.1", "class 2"),
        ("0 0.5 0.5 0.1", "here by 3"),
        ("0 0.5 0.5 0.1 0.1 0.9", "here by 5"),
        ("0 50 40 10 10", "50 is not a fraction"),
        ("0 0.5 nan 0.1 0.1", "nan is not a fraction"),
        ("saw 0.5 0.5 0.1 0.1", "'saw'"),
    ],
)
def test_an_error_names_the_label_file_and_the_line(dataset, write, line, message):
    write("set/labels/train/a.txt", BOX + line)
    with pytest.raises(AffordexError, match=f"a.txt, line 2: .*{message}"):
        read_labels(dataset)


@pytest.mark.parametrize(
    ("settings", "place"),
    [(SETTINGS + "nc: 3", "nc"), ("train: images", "names"), ("train: gone\nnames: [a]", "train"), ("a: [", "line 1")],
)
def test_an_error_in_the_settings_names_the_place(dataset, write, settings, place):
    with pytest.raises(AffordexError, match=f"data.yaml, {place}"):
        read_labels(write("set/data.yaml", settings))


def test_a_darknet_subset_with_a_name_of_its_own_is_not_dropped(write, photo):
    for subset in ("train", "Shed"):
        photo(f"obj_{subset}_data/a.png")
        write(f"obj_{subset}_data/a.txt", ROW)
        write(f"{subset}.txt", f"data/obj_{subset}_data/a.png")
    write("obj.names", "hammer")
    settings = write("obj.data", "train = data/train.txt\nShed = data/Shed.txt\nnames = data/obj.names")
    assert [box[1:] for box in boxes(read_labels(settings))] == [HAMMER] * 2


@pytest.mark.parametrize(
    "files",
    [
        {"images/classes.txt": "hammer\n", "images/a.txt": ROW, "images/a.png": None},
        {"labels/classes.txt": "hammer\r\n\r\n", "labels/a.txt": ROW, "images/a.png": None},
        {"classes.txt": "hammer", "labels/0a1b2c3d-%C3%A9.txt": ROW, "images/0a1b2c3d-é.png": None},
        {"set/classes.txt": "hammer", "set/labels/0a1b2c3d-a.txt": ROW, "photos/a.png": None},
        {
            "classes.txt": "hammer",
            "notes.json": {"categories": [{"id": 7, "name": "hammer"}]},
            "labels/a.txt": f"7{ROW[1:]}",
            "images/a.png": None,
        },
        {"train/_darknet.labels": "hammer", "train/a.txt": ROW, "train/a.png": None, "README.roboflow.txt": "Hello"},
        {"classes.txt": "hammer", "a.txt": ROW, "a.png": None, "later/b.png": None},
        {"classes.txt": "hammer", "labels/a.TXT": ROW, "images/a.png": None},
        {"classes.txt": "hammer", "labels/a.png.txt": ROW, "images/a.png": None},
        {"obj.names": "hammer", "labels/a.txt": ROW, "JPEGImages/a.png": None},
        {
            "set/obj.data": "classes = 1\ntrain = data/train.txt\nnames = data/obj.names\nbackup = backup/",
            "set/obj.names": "hammer",
            "set/train.txt": "data/obj_train_data/a.png",
            "set/obj_train_data/a.txt": ROW,
            "photos/a.png": None,
        },
        {
            "data.yaml": "Shed: Shed.txt\nnames: {0: hammer}\npath: .",
            "Shed.txt": "data/images/Shed/a.png",
            "labels/Shed/a.txt": ROW,
            "images/Shed/a.png": None,
        },
        {
            "data.yaml": "val: val\ntest: test\nnames: [hammer]",
            "val/a.txt": ROW,
            "val/a.png": None,
            "test/b.png": None,
        },
    ],
)
def test_a_yolo_layout_gives_the_label_and_judges_no_unlabelled_folder(write, photo, tmp_path, files):
    for name, content in files.items():
        photo(name) if content is None else write(name, content)
    labels = read_labels(tmp_path, tmp_path)
    assert [box[1:] for box in boxes(labels)] == [HAMMER]
    assert labels.photos["tasks"].list.len().sum() == 1


def test_each_folder_of_yolo_labels_has_its_own_names(write, photo, tmp_path):
    for folder, names in ((".", "saw\nhammer"), ("later", "hammer\nsaw")):
        write(f"{folder}/classes.txt", names)
        write(f"{folder}/a.txt", ROW)
        photo(f"{folder}/a.png")
    found = read_labels(tmp_path).boxes.select("file_name", "task")
    assert sorted(found.rows()) == [("a.png", "saw"), ("later/a.png", "hammer")]


@pytest.mark.parametrize(
    ("splits", "more", "message"),
    [
        ("val: ../valid/images", {"val/labels/b.txt": ROW}, "val: there are no photos.*belong to no split"),
        ("test: tset/images", {"test/labels/b.txt": ROW}, "test: there are no photos"),
        ("val: /gone/images/val", {}, "val: there are no photos"),
        ("val: val/images", {"val/images/b.png": None, "val/labelTxt/b.txt": "1 2 saw"}, "val: no photo here has"),
        ("val: val/images", {"val/images/b.png": None, "val/labels/b_.txt": ROW}, "val: no photo here has"),
        ("val: [train/images, val/images]", {"val/images/b.png": None, "val/lables/b.txt": ROW}, "val: no photo at"),
    ],
)
def test_a_split_that_is_not_found_or_has_no_labels_is_refused(write, photo, splits, more, message):
    for name, content in {"train/images/a.png": None, "train/labels/a.txt": ROW, **more}.items():
        photo(name) if content is None else write(name, content)
    with pytest.raises(AffordexError, match=message):
        read_labels(write("data.yaml", f"train: train/images\n{splits}\nnames: [hammer]"))


def test_one_folder_of_a_split_may_hold_backgrounds(write, photo):
    photo("images/shed/a.png")
    photo("images/empty/b.png")
    write("labels/shed/a.txt", ROW)
    labels = read_labels(write("data.yaml", "val: [images/shed, images/empty]\nnames: [hammer]"))
    assert labels.photos["tasks"].to_list() == [["hammer"]] * 2


def test_a_split_that_roboflow_names_and_did_not_export_is_reported(data, caplog):
    read_labels(data / "tools/yolo-sample")
    assert "test: there is nothing at '../test/images'" in caplog.text
