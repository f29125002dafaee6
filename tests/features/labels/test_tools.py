"""Exports of labelling tools. Unless a test says otherwise, the one label is a hammer at 10, 20, 40, 30."""

import json

import numpy as np
import pytest
import supervision
from affordex.domain.errors import AffordexError
from affordex.features.labels import memory, read_labels

HAMMER = [("hammer", 10, 20, 40, 30)]
SIZE = {"original_width": 120, "original_height": 80}


def boxes(labels):
    return [(task, *np.round(box, 3)) for task, *box in labels.boxes.select("task", "x", "y", "w", "h").rows()]


def pairs(labels):
    return {(name, task) for name, tasks in labels.photos.select("file_name", "tasks").rows() for task in tasks}


def coco(image=None, **annotation):
    return {
        "images": [{"id": 1, "file_name": "a.png", "width": 120, "height": 80} | (image or {})],
        "categories": [{"id": 1, "name": "hammer"}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": [10, 20, 40, 30]} | annotation],
    }


def voc(corners, head="", more=""):
    box = "".join(f"<{tag}>{n}</{tag}>" for tag, n in zip(("xmin", "ymin", "xmax", "ymax"), corners, strict=True))
    thing = f"<object><name>hammer</name><bndbox>{box}</bndbox>{more}</object>"
    return f"<annotation><filename>a.png</filename>{head}{thing}</annotation>"


def cvat(shapes, labels=("hammer",), image='name="a.png"'):
    meta = "".join(f"<label><name>{name}</name></label>" for name in labels)
    image = f'<image id="0" {image} width="120" height="80">{shapes}</image>'
    return f"<annotations><version>1.1</version><meta><job><labels>{meta}</labels></job></meta>{image}</annotations>"


def labelme(*shapes):
    return {"shapes": [{"label": "hammer"} | shape for shape in shapes], "imagePath": "..\\photos\\a.png"}


def studio(*values, image="/data/upload/4/a.png", **annotation):
    results = [{"id": "r", "value": value, **SIZE} for value in values]
    return {"data": {"image": image}, "annotations": [{"result": results} | annotation]}


def via(shape, **attributes):
    regions = [{"shape_attributes": shape, "region_attributes": attributes or {"tool": "hammer"}}]
    return {"a.png88": {"filename": "a.png", "size": 88, "regions": regions, "file_attributes": {}}}


RECT = {"name": "rect", "x": 10, "y": 20, "width": 40, "height": 30}
CENTRED = {"label": "hammer", "coordinates": {"x": 30, "y": 35, "width": 40, "height": 30}}
PERCENT = {"x": 100 / 12, "y": 25, "width": 100 / 3, "height": 37.5}
STUDIO = PERCENT | {"rectanglelabels": ["Hammer"]}
UNKNOWN = "<source><database>Unknown</database><annotation>Unknown</annotation><image>Unknown</image></source>"
TURNED = "<attributes><attribute><name>rotation</name><value>90.0</value></attribute></attributes>"
AZURE = {"label": "hammer", "topX": 1 / 12, "topY": 0.25, "bottomX": 5 / 12, "bottomY": 0.625}
EXPORTS = {
    "coco, turned by cvat.json": coco(bbox=[15, 15, 30, 40], attributes={"occluded": False, "rotation": 270.0}),
    "coco, other attributes.json": coco(attributes=[{"colour": "red"}]),
    "coco, fractions.json": coco(bbox=[1 / 12, 0.25, 1 / 3, 0.375], area=0.125),
    "coco, fractions and no size.json": coco({"width": 0, "height": None}, bbox=[1 / 12, 0.25, 1 / 3, 0.375]),
    "coco, corners.json": coco(bbox=[10, 20, 50, 50], bbox_mode=0),
    "voc, reversed.xml": voc([50, 50, 11, 21]),
    "voc, cvat.xml": voc([15.0, 15.0, 45.0, 55.0], UNKNOWN, TURNED),
    "voc, label studio.xml": voc([10, 20, 50, 50], "<owner><name>Label Studio</name></owner>"),
    "voc, roboflow.xml": voc([11, 21, 51, 51], "<folder/><source><database>roboflow.com</database></source>"),
    "voc, makesense.xml": voc([10, 20, 50, 50], "<source><database>Unspecified</database></source>"),
    "voc, fiftyone.xml": voc([10, 20, 50, 50], "<path></path><source><database></database></source>"),
    "voc, fractions.xml": voc([1 / 12, 0.25, 5 / 12, 0.625]),
    "cvat, box.xml": cvat('<box label="hammer" xtl="10" ytl="20" xbr="50" ybr="50"/><tag label="blurred"/>'),
    "cvat, turned.xml": cvat('<box label="hammer" xtl="15" ytl="15" xbr="45" ybr="55" rotation="90.00"/>'),
    "cvat, ellipse.xml": cvat('<ellipse label="hammer" cx="30" cy="35" rx="15" ry="20" rotation="90"/>'),
    "cvat, mask.xml": cvat('<mask label="hammer" rle="0, 1200" left="10" top="20" width="40" height="30"/>'),
    "cvat, pieces.xml": cvat(
        '<polygon label="hammer" points="10,20;20,20;20,30" group_id="1"/><points label="tip" points="1,2"/>'
        '<polygon label="hammer" points="40,40;50,40;50,50" group_id="1"/>',
        ["hammer", "tip"],
    ),
    "cvat, box and outline.xml": cvat(
        '<polygon label="hammer" points="12,22;20,22;20,30" group_id="1"/>'
        '<box label="hammer" xtl="10" ytl="20" xbr="50" ybr="50" group_id="1"/>'
    ),
    "labelme, drawn upwards.json": labelme({"shape_type": "rectangle", "points": [[50, 50], [10, 20]]}),
    "labelme, mask.json": labelme({"shape_type": "mask", "points": [[10, 20], [49, 49]]}),
    "labelme, pieces.json": labelme(
        {"shape_type": "point", "points": [[0, 0]], "group_id": 0},
        {"shape_type": "circle", "points": [[15, 25], [18, 29]], "group_id": 0},
        {"points": [[40, 40], [50, 40], [50, 50]], "group_id": 0},
    ),
    "studio, box.json": [studio(STUDIO), studio(image="b.png", was_cancelled=True), {"data": {"image": "c.png"}}],
    "studio, turned.json": [studio(STUDIO | {"x": 500 / 12, "width": 25, "height": 50, "rotation": 90})],
    "studio, dragged backwards.json": [studio(STUDIO | {"x": 500 / 12, "width": -100 / 3, "rotation": None})],
    "studio, in a bucket.json": [studio(STUDIO, image="/tasks/1/resolve/?fileuri=czM6Ly9iL2EucG5n")],
    "studio, label apart.json": [studio(PERCENT, PERCENT | {"labels": ["hammer"]}, PERCENT | {"text": ["old"]})],
    "studio, polygon.json": [studio({"points": [[100 / 12, 25], [500 / 12, 62.5]], "polygonlabels": ["hammer"]})],
    "studio, ellipse.json": [studio({"x": 25, "y": 43.75, "radiusX": 50 / 3, "radiusY": 18.75, "labels": ["hammer"]})],
    "studio, min.json": [{"image": "/data/local-files/?d=shed%5Ca.png", "label": [STUDIO | SIZE]}, {"image": "b.png"}],
    "studio, no size.json": [studio(result=[{"value": STUDIO}])],
    "studio, not loaded.json": [studio(result=[{"value": STUDIO, "original_width": 1, "original_height": 1}])],
    "studio, skipped.json": [studio(STUDIO), studio(image="b.png", skipped=True)],
    "studio, target storage.json": {
        "result": [{"value": STUDIO, "from_name": "label", **SIZE}],
        "task": {"data": {"image": "/storage-data/uploaded/?filepath=upload/4/a.png"}},
    },
    "create ml.json": [{"image": "a.png", "annotations": [CENTRED]}],
    "create ml, apple.json": [{"imagefilename": "a.png", "annotation": [CENTRED]}],
    "via, box.json": via(RECT, label="hammer", quality="good"),
    "via, project.json": {"_via_settings": {}, "_via_img_metadata": via(RECT, tool={"hammer": True, "saw": False})},
    "via, ellipse.json": via({"name": "ellipse", "cx": 30, "cy": 35, "rx": 15, "ry": 20, "theta": np.pi / 2}),
    "via, makesense.json": {
        "a.png": {
            "filename": "a.png",
            "regions": {
                "0": {
                    "shape_attributes": {
                        "name": "polygon",
                        "all_points_x": [10, 50, 10.5],
                        "all_points_y": [20, 20, 50],
                    },
                    "region_attributes": {"label": "hammer"},
                }
            },
        }
    },
    "azure.jsonl": {
        "image_url": "azureml://subscriptions/s/paths/b/a.png",
        "image_details": {"width": "120px", "height": "80px"},
        "label": [AZURE],
    },
    "azure, no size.jsonl": {"image_url": "AmlDatastore://store/a.png", "label": [AZURE]},
    "corners.csv": "filename,width,height,class,xmin,ymin,xmax,ymax\na.png,120,80,hammer,10,20,50,50\n",
    "corners, size of the box.csv": "image;label;x1;y1;x2;y2;width;height\na.png;hammer;10;20;50;50;40;30\n",
    "fractions.csv": f"file,task,x,y,w,h\na.png,hammer,{1 / 12},0.25,{1 / 3},0.375\n",
    "bbox.csv": "label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name\nhammer,10,20,40,30,a.png\n",
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_gives_the_box_that_was_drawn_and_judges_only_its_photo(write, photo, name):
    photo("a.png")
    labels = read_labels(write(name, EXPORTS[name]).parent)
    assert boxes(labels) == HAMMER
    assert labels.boxes["area"].item() == pytest.approx(1200)
    assert [(name.rpartition("/")[2], task) for name, task in pairs(labels)] == [("a.png", "hammer")]
    assert labels.photos["width"].item() in (None, 120)


@pytest.mark.parametrize(
    "source",
    [
        "coco-fractional-boxes/labels.json",
        "csv-corner-columns",
        "label-studio-upload-paths",
        "labelme-json",
        "yolo-without-data-yaml/darknet",
        "yolo-without-data-yaml/darknet/obj.names",
        "yolo-without-data-yaml/labelimg",
        "yolo-without-data-yaml/names-only",
    ],
)
def test_the_shared_samples_give_their_label(data, source):
    assert boxes(read_labels(data / "exports" / source)) == HAMMER


@pytest.mark.parametrize("format", ["yolo", "pascal_voc", "coco"])
def test_what_supervision_writes_is_read_back(photo, tmp_path, format):
    path, out = str(photo("a.png")), tmp_path / "out"
    found = supervision.Detections(np.array([[10.0, 20, 50, 50]]), class_id=np.array([1]))
    targets = {"yolo": ["labels", "data.yaml"], "pascal_voc": ["Annotations"], "coco": ["labels.json"]}[format]
    dataset = supervision.DetectionDataset(["saw", "hammer"], [path], {path: found})
    getattr(dataset, f"as_{format}")(*(str(out / name) for name in ["images", *targets]))
    labels = read_labels(out)
    assert labels.boxes["task"].item() == "hammer"
    assert boxes(labels)[0][1:] == pytest.approx(HAMMER[0][1:], abs=0.01)


TWICE = studio(STUDIO)["annotations"] * 2
POINT = {"shape_type": "point", "points": [[1, 2]]}
REFUSED = {
    "track.xml": ("<annotations><meta/><track/></annotations>", "CVAT for video"),
    "cuboid.xml": (cvat('<cuboid label="hammer"/>'), "drawn as cuboid"),
    "labelme.xml": ("<annotation><imagesize/></annotation>", "LabelMe's XML"),
    "point.json": (labelme({"points": [[1, 2], [3, 4], [1, 9]]}, POINT), r"shapes\[1\].*drawn as point"),
    "new shape.json": (labelme({"shape_type": "spiral", "points": [[1, 2]]}), "spiral"),
    "two people.json": ([studio() | {"annotations": TWICE}], "2 annotations"),
    "brush.json": ([studio({"rle": [0], "brushlabels": ["hammer"]})], "brush"),
    "bitmask.json": ([studio({"imageDataURL": "", "bitmasklabels": ["hammer"]})], "brush"),
    "choices.json": ([studio({"choices": ["blurred"]})], "no box"),
    "via.json": (via(RECT, tool="hammer", state="rusty"), "'state' or 'tool' may be the class"),
    "via, nameless.json": (via(RECT, tool=""), "region 1.*no label"),
    "corners.json": (coco() | {"annotations": coco(bbox=[60, 40, 110, 70])["annotations"] * 3}, "two corners"),
    "datumaro.json": ({"categories": {"label": {}}, "items": [{"annotations": []}]}, "Datumaro's own"),
    "fiftyone.json": ({"classes": None, "labels": {"a": [{"bounding_box": [0, 0, 1, 1]}]}}, "FiftyOne's own"),
    "results.json": ([{"image_id": 1, "bbox": [1, 2, 3, 4], "score": 1}], "a list of results"),
    "open images.csv": ("ImageID,Source,LabelName,Confidence,XMin,XMax,YMin,YMax\n", "Open Images"),
    "keras.txt": ("a.png 10,20,50,50,0 1,2,3,4,1\n", "Keras"),
    "export.zip": (b"PK\3\4", "Unpack"),
    "nameless.json": ([studio(PERCENT)], "no label"),
    "not begun.json": ([{"data": {"image": "a.png"}, "annotations": []}], "no task"),
    "fractions.json": (coco({"width": None}, bbox=[0.1, 0.1, 0.5, 0.5]), "fractions.*size"),
    "mode.json": (coco(bbox_mode=4), "bbox_mode"),
    "angle.csv": ("file,class,x,y,w,h,angle\na.png,saw,1,2,3,4,0.0\na.png,saw,1,2,3,4,30\n", "line 3.*rotation"),
    "classes.jsonl": ({"image_url": "a.png", "label": "hammer"}, "line 1"),
    "deep.yaml": ("train: a\nnames: " + "[" * 1000 + "]" * 1000, "nested past the limit"),
    "deep.json": ('{"images": [], "x": ' + "[" * 100_000, "recursion"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_gives_no_sure_box_is_refused_by_name(write, name):
    content, message = REFUSED[name]
    with pytest.raises(AffordexError, match=f"{name}.*{message}"):
        read_labels(write(name, content))


def test_label_studios_ground_truth_wins_and_an_empty_annotation_is_a_judgement(write):
    chosen = studio() | {"annotations": [*TWICE, *studio(STUDIO, ground_truth=True)["annotations"]]}
    labels = read_labels(write("l.json", [chosen, studio(image="https://host.invalid/b%20c.png?signature=1")]))
    assert boxes(labels) == HAMMER
    assert [name.rpartition("/")[2] for name in labels.photos["file_name"]] == ["a.png", "b c.png"]


def test_labelmes_region_to_ignore_is_a_crowd_and_no_task(write):
    corners = {"shape_type": "rectangle", "points": [[0, 0], [9, 9]]}
    labels = read_labels(write("a.json", labelme(corners, corners | {"label": "__ignore__"})))
    assert labels.boxes.select("task", "iscrowd").rows() == [("hammer", False), ("hammer", True)]


@pytest.mark.parametrize("format", ["coco", "cvat"])
def test_cvats_subsets_may_use_one_name(write, photo, tmp_path, format):
    for subset in ("Train", "Test"):
        photo(f"images/{subset}/a.png")
        content = coco() if format == "coco" else cvat("", image=f'name="a.png" subset="{subset}"')
        write(f"annotations/instances_{subset}.{'json' if format == 'coco' else 'xml'}", content)
    assert pairs(read_labels(tmp_path)) == {("Train/a.png", "hammer"), ("Test/a.png", "hammer")}


@pytest.mark.parametrize(
    ("content", "difficult"),
    [
        (
            cvat(
                '<box label="hammer" xtl="1" ytl="1" xbr="9" ybr="9"><attribute name="is_crowd">true</attribute></box>'
            ),
            0,
        ),
        (
            cvat('<box label="hammer" xtl="1" ytl="1" xbr="9" ybr="9"><attribute name="difficult">1</attribute></box>'),
            1,
        ),
        (voc([1, 1, 9, 9], more="<iscrowd>1.0</iscrowd>"), 0),
    ],
)
def test_an_attribute_makes_a_crowd_or_a_difficult_object(write, content, difficult):
    found = read_labels(write("a.xml", content)).boxes
    assert (found["iscrowd"].item(), "difficult" in found.columns) == (True, difficult)


def test_cvats_group_zero_is_no_group(write):
    piece = '<polygon label="hammer" points="10,20;50,20;50,50" group_id="0"/>'
    assert boxes(read_labels(write("a.xml", cvat(piece * 2)))) == HAMMER * 2


def test_cocos_other_kinds_of_label_are_left_beside_its_instances(write, tmp_path):
    write("annotations/instances_val.json", coco())
    write("annotations/person_keypoints_val.json", coco())
    write("annotations/captions_val.json", coco() | {"annotations": [{"image_id": 1, "caption": "A hammer."}]})
    assert boxes(read_labels(tmp_path)) == HAMMER


def test_roboflows_parent_category_is_no_task(write):
    labels = coco()
    labels["categories"] = [
        {"id": 0, "name": "tools", "supercategory": "none"},
        {"id": 1, "name": "hammer", "supercategory": "tools"},
        {"id": 2, "name": "saw", "supercategory": "tools"},
    ]
    assert read_labels(write("l.json", labels)).classes == {"1": "hammer", "2": "saw"}


def test_a_csv_of_classes_judges_every_photo_on_every_class(write):
    rows = "filename,class,xmin,ymin,xmax,ymax\na.png,saw,1,2,3,4\nb.png,awl,1,2,3,4\nc.png,,,,,\n"
    assert len(pairs(read_labels(write("l.csv", rows)))) == 6


def test_a_list_of_names_beside_other_labels_is_not_yolo(write, tmp_path):
    write("classes.txt", "hammer")
    write("Annotations/a.xml", voc([11, 21, 50, 50]))
    assert boxes(read_labels(tmp_path)) == HAMMER


def test_labels_too_large_for_memory_are_refused_with_the_limit(write, monkeypatch):
    monkeypatch.setattr(memory, "free_memory", lambda: 200_000_000)
    labels = coco()
    labels["categories"] = [{"id": id_, "name": f"tool {id_}"} for id_ in range(10_000)]
    assert len(read_labels(write("l.json", labels)).categories) == 10_000
    labels["images"] = [{"id": id_, "file_name": f"{id_}.png"} for id_ in range(1000)]
    with pytest.raises(AffordexError, match=r"1,000 photos on 10,000 tasks.*limit here is 0\.2 GB"):
        read_labels(write("l.json", labels))
    with write("l.json", json.dumps(labels)).open("ab") as file:
        file.truncate(100_000_000)
    with pytest.raises(AffordexError, match=r"Reading .*l\.json.*limit here is 0\.2 GB"):
        read_labels(file.name)
