import pytest
from affordex.domain.errors import AffordexError
from affordex.features.labels import read_labels

CSV = "file,task,x,y,w,h\nc.jpg,cut,1,2,3,4\n"


def test_a_path_that_exists_wins_over_its_meaning_as_a_glob(write, coco):
    write("l1.json", "broken")
    assert len(read_labels(str(write("l[1].json", coco))).boxes) == 1


def test_a_folder_may_hold_other_files(write, coco, tmp_path):
    write("annotations/l.json", coco)
    write("annotations/._l.json", b"\0\5\26\7")
    write("detections.json", [{"image_id": 1}])
    write("purposes.csv", "task,text\n")
    write("annotations/exports/old.csv", CSV)
    (tmp_path / "loop").symlink_to(tmp_path)
    assert read_labels(tmp_path).photos["file_name"].to_list() == ["a.jpg", "b.jpg"]


@pytest.mark.parametrize("content", ["", '{"images": [{'])
def test_a_damaged_file_in_a_folder_is_not_passed_over(write, coco, tmp_path, content):
    write("a.json", coco)
    write("b.json", content)
    with pytest.raises(AffordexError, match=r"b\.json"):
        read_labels(tmp_path)


def test_two_formats_side_by_side_are_refused(write, coco, tmp_path):
    write("a.json", coco)
    write("b.csv", CSV)
    with pytest.raises(AffordexError, match=r"COCO labels.*CSV labels"):
        read_labels(tmp_path)


def test_a_pair_in_two_files_is_refused(write, coco, tmp_path):
    write("a.json", coco)
    write("b.json", coco)
    with pytest.raises(AffordexError, match=r"a\.json and .*b\.json both judge 'a\.jpg'"):
        read_labels(tmp_path)


def test_the_same_name_in_two_folders_is_two_photos(write, coco, tmp_path):
    for split in ("train", "valid"):
        write(f"{split}/_annotations.coco.json", coco)
        write(f"{split}/a.jpg", "")
        write(f"{split}/b.jpg", "")
    assert read_labels(tmp_path).boxes["file_name"].to_list() == ["train/a.jpg", "valid/a.jpg"]


def test_an_id_that_files_use_for_different_classes_names_none(write, coco, tmp_path):
    write("a.json", coco)
    write("b.json", {"images": [], "annotations": [], "categories": [{"id": 1, "name": "drill"}]})
    assert read_labels(tmp_path).classes == {"2": "saw"}


@pytest.mark.parametrize(("name", "message"), [("nothing*", "No file or folder matches"), (".", "Found no labels")])
def test_no_labels_is_an_error(tmp_path, name, message):
    with pytest.raises(AffordexError, match=message):
        read_labels(tmp_path / name)
