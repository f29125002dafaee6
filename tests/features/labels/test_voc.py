import pytest
from affordex.domain.errors import AffordexError
from affordex.features.labels import read_labels

CORNERS = "<bndbox><xmin>11</xmin><ymin>21</ymin><xmax>40</xmax><ymax>60</ymax></bndbox>"
HAMMER = f"<object><name>Claw Hammer</name><difficult>0</difficult>{CORNERS}</object>"


def voc(name, objects=HAMMER):
    size = "<size><width>100</width><height>80</height></size>"
    return f"<annotation><filename>{name}</filename>{size}{objects}</annotation>"


def test_boxes_equal_their_coco_twins(write, coco, tmp_path):
    write("voc/Annotations/a.xml", voc("a.jpg"))
    write("voc/Annotations/b.xml", voc("b.jpg", ""))
    labels, twin = read_labels(tmp_path / "voc"), read_labels(write("l.json", coco))
    assert labels.boxes.drop("source_id").equals(twin.boxes.drop("source_id"))
    assert labels.photos.rows() == [(name, None, 100, 80, ["claw hammer"]) for name in ("a.jpg", "b.jpg")]


def test_a_difficult_object_is_a_crowd_and_its_parts_are_no_objects(write):
    part = f"<part><name>head</name>{CORNERS.replace('11', '15')}</part>"
    labels = read_labels(write("a.xml", voc("a.jpg", HAMMER.replace("0</difficult>", f"1</difficult>{part}"))))
    assert labels.boxes.select("task", "x", "iscrowd").rows() == [("claw hammer", 10, True)]


@pytest.mark.parametrize("written", ["IMG_1.png", "", "a", "C:\\photos\\a.png"])
def test_the_photo_named_as_the_file_wins_over_a_stale_filename(write, written):
    write("JPEGImages/a.png", "")
    assert read_labels(write("Annotations/a.xml", voc(written))).photos["file_name"].item() == "a.png"


def test_the_same_name_in_two_folders_is_two_photos(write, tmp_path):
    for day in ("monday", "tuesday"):
        write(f"{day}/a.xml", voc("a.jpg"))
        write(f"{day}/a.jpg", "")
    assert read_labels(tmp_path).boxes["file_name"].to_list() == ["monday/a.jpg", "tuesday/a.jpg"]


def test_two_files_for_one_photo_are_refused(write, tmp_path):
    write("a.xml", voc("a.jpg"))
    write("copy.xml", voc("a.jpg"))
    with pytest.raises(AffordexError, match=r"copy\.xml.*a\.xml"):
        read_labels(tmp_path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (voc("a.jpg").replace("21", "nan"), "object 1, <ymin>"),
        (voc("a.jpg").replace(CORNERS, ""), "object 1, <xmin>"),
        (voc("a.jpg").replace("Claw Hammer", ""), "object 1, <name>"),
        (voc("a.jpg")[:-5], "line 1, column"),
        ("<annotations/>", "starts with <annotation>"),
    ],
)
def test_an_error_names_the_file_and_the_place(write, content, message):
    with pytest.raises(AffordexError, match=f"a.xml.*{message}"):
        read_labels(write("a.xml", content))
