"""Enrolment, on real photos of tools with `regions` alone."""

import json
import shutil

import numpy as np
import pytest
from affordex.domain.boxes import iou
from affordex.domain.errors import AffordexError
from affordex.features.images.photos import photo_from_array, read_photo
from affordex.pipelines.build import build
from affordex.pipelines.enrol_labels import enrol_labels
from affordex.pipelines.enroll import enroll, remove_tool
from affordex.pipelines.find import find
from affordex.pipelines.live import Finder
from affordex.pipelines.model_files import export_model, import_model
from affordex.pipelines.score import score
from affordex.pipelines.training.weights import stored_weights
from affordex.store.catalogue import Model, listed
from affordex.store.tables import Store
from PIL import Image

WRENCHES, SCREWDRIVERS = (72, 77, 82), (55, 58, 66)
ONLY_WRENCH, ONLY_SCREWDRIVER, ONLY_HAMMER, WITH_HAND = 80, 61, 41, 60


class Table:
    """The photos of the dark table, by number. A `Photo` remembers its regions, so each is looked at once."""

    def __init__(self, data):
        self.folder, self.photos = data / "tools/darktable/images", {}
        self.labels = json.loads((data / "tools/darktable/enroll.json").read_text())

    def path(self, number):
        return self.folder / f"{number:04}.jpg"

    def photo(self, number):
        return self.photos.setdefault(number, read_photo(self.path(number)))

    def box(self, number, name):
        [image] = [image["id"] for image in self.labels["images"] if image["file_name"].endswith(f"{number:04}.jpg")]
        [category] = [category["id"] for category in self.labels["categories"] if category["name"] == name]
        boxes = (
            box for box in self.labels["annotations"] if (box["image_id"], box["category_id"]) == (image, category)
        )
        return next(boxes)["bbox"]

    def teach(self, store, numbers, name, tool, **options):
        photos, boxes = [self.photo(number) for number in numbers], [self.box(number, name) for number in numbers]
        return enroll(photos, tool, boxes=boxes, store=store, encoders=["regions"], **options)

    def is_on(self, match, number, name):
        return iou(np.float32([match.x, match.y, match.w, match.h]), np.float32(self.box(number, name))) >= 0.5


@pytest.fixture(scope="module")
def table(data):
    return Table(data)


@pytest.fixture(scope="module")
def two_tools(table, tmp_path_factory):
    store = tmp_path_factory.mktemp("enrolled") / "store"
    table.teach(store, WRENCHES, "adjustable wrench", "ZX-1", purposes=["tighten nuts and bolts"])
    table.teach(store, SCREWDRIVERS, "screwdriver", "screwdriver")
    return store


@pytest.fixture
def store(two_tools, tmp_path):
    return shutil.copytree(two_tools, tmp_path / "store")


def model_in(store, name="enrolled"):
    return listed(Store.open(store), Model).get(name)


def assert_same_model(a, b):
    first, second = (stored_weights(Store.open(store), model_in(store).key)[0] for store in (a, b))
    assert model_in(a).key == model_in(b).key and first.notes == second.notes
    for name, array in first.arrays.items():
        np.testing.assert_array_equal(array, second.arrays[name])


@pytest.mark.parametrize("text", ["zx-1", "I need the ZX-1, please", "loosen this nut"])
def test_a_plain_find_knows_the_tool_by_name_and_by_purpose_in_new_words(table, two_tools, text):
    [best] = find(text, photo=table.path(ONLY_WRENCH), store=two_tools, top=1).matches
    assert table.is_on(best, ONLY_WRENCH, "adjustable wrench") and "ZX-1" in best.reason


@pytest.mark.parametrize("text", ["zx-1", "drink coffee"])
def test_a_query_that_nothing_suits_returns_nothing(table, two_tools, text):
    assert not find(text, photo=table.path(ONLY_SCREWDRIVER), store=two_tools).matches


def test_what_nobody_enrolled_is_still_found_from_the_bank(two_tools, samples):
    assert find("cat", photo=samples / "chelsea.png", store=two_tools).matches[0].object in ("cat", "kitten")


def test_any_order_and_any_repeat_give_the_same_model(table, two_tools, tmp_path):
    other = tmp_path / "other"
    table.teach(other, SCREWDRIVERS[:0:-1], "screwdriver", "screwdriver")
    table.teach(other, WRENCHES[::-1], "adjustable wrench", "zx-1", purposes=["Tighten nuts and bolts"])
    summary = table.teach(other, SCREWDRIVERS, "screwdriver", "screwdriver")
    assert (summary.added, summary.examples, summary.tools) == (1, 3, ("screwdriver", "zx-1"))
    assert table.teach(other, SCREWDRIVERS, "screwdriver", "screwdriver").added == 0
    assert_same_model(other, two_tools)


def test_removing_a_tool_leaves_the_model_that_never_had_it(table, store, two_tools, rows):
    table.teach(store, [ONLY_HAMMER], "hammer", "hammer", purposes=["hit"])
    assert remove_tool("Hammer", store=store) == ("screwdriver", "ZX-1")
    assert_same_model(store, two_tools)
    assert rows(store, "select tool, count(*), any_value(purposes) from enrolments group by tool order by tool") == [
        ("screwdriver", 3, []),
        ("zx-1", 3, ["tighten nuts and bolts"]),
    ]
    with pytest.raises(AffordexError, match="ZX-1, screwdriver"):
        remove_tool("hammer", store=store)
    remove_tool("zx-1", store=store)
    assert remove_tool("screwdriver", store=store) == () and not rows(store, "from models")


def test_one_example_or_one_purpose_is_taken_back_without_the_rest(table, store, rows):
    state = "select count(*), any_value(purposes) from enrolments where tool = 'zx-1'"
    remove_tool("zx-1", photos=[table.path(WRENCHES[0])], store=store)
    assert rows(store, state) == [(2, ["tighten nuts and bolts"])]
    remove_tool("ZX-1", purposes=["Tighten nuts and bolts"], store=store)
    assert rows(store, state) == [(2, [])]


@pytest.mark.parametrize("text", ["wrench", "loosen a nut", "tighten a screw", "tool"])
def test_teaching_takes_no_answer_away(table, two_tools, tmp_path, text):
    finders = (Finder(store=store, encoders=["regions"]) for store in (tmp_path / "none", two_tools))
    before, after = (finder.see(np.asarray(Image.open(table.path(1))), "rgb").find(text) for finder in finders)
    kept = np.array([[match.x, match.y, match.w, match.h] for match in after])
    assert before and all(iou(np.array([one.x, one.y, one.w, one.h]), kept).max() > 0.5 for one in before)


def test_an_excluded_tool_is_in_no_box(table, two_tools):
    answer = find("a tool, but not the ZX-1", photo=table.path(ONLY_WRENCH), store=two_tools)
    assert not answer.unused
    assert not any(table.is_on(match, ONLY_WRENCH, "adjustable wrench") for match in answer.matches)


def test_without_boxes_it_takes_the_tool_and_not_the_hand(table, tmp_path):
    numbers = (55, WITH_HAND, 66)
    summary = enroll([table.photo(number) for number in numbers], "zx-2", store=tmp_path / "s", encoders=["regions"])
    assert all(table.is_on(match, number, "screwdriver") for match, number in zip(summary.taken, numbers, strict=True))


def test_it_refuses_when_unsure_and_on_bad_input_and_the_model_stays(table, store, two_tools, tmp_path):
    (tmp_path / "cut.jpg").write_bytes(b"not a photo")
    wrench, bare = table.photo(WRENCHES[0]), photo_from_array(np.full((120, 160, 3), 128, np.uint8))
    for photos, boxes, message in [
        ([table.photo(1), table.photo(3)], None, "more than one object"),
        ([wrench, bare], None, "no object stands out in frame 2"),
        ([wrench], [(700, 10, 50, 50)], "outside the frame, which is 640 x 480"),
        ([wrench], [(10, 10, 5, 5)], "too small"),
        ([wrench], [(10, 10, 0, 50)], "width and a height"),
        ([wrench], [(10, 10, float("nan"), 50)], "width and a height"),
        ([wrench, wrench], [(1, 1, 9, 9)], "one box for each photo"),
        ([wrench, tmp_path / "cut.jpg"], None, "cut.jpg cannot be used"),
        ([], None, "one or more photos"),
    ]:
        with pytest.raises(AffordexError, match=message):
            enroll(photos, "zx-3", boxes=boxes, store=store)
    assert_same_model(store, two_tools)


def test_labels_make_a_model_that_knows_which_photos_it_saw(table, tmp_path, rows):
    store = tmp_path / "store"
    for dataset, numbers in (("first", (1, 41, 55, 72)), ("second", (1, 33, 34))):
        images = [image for image in table.labels["images"] if int(image["file_name"][-8:-4]) in numbers]
        boxes = [box for box in table.labels["annotations"] if box["image_id"] in {image["id"] for image in images}]
        (tmp_path / "labels.json").write_text(json.dumps(table.labels | {"images": images, "annotations": boxes}))
        build(table.folder, store=store, dataset=dataset, labels=tmp_path / "labels.json", encoders=["regions"])
    (tmp_path / "purposes.csv").write_text("task,text\nhammer,wake the neighbours\n")
    options = {"name": "tools", "store": store, "purposes": tmp_path / "purposes.csv"}
    assert enrol_labels(["first"], **options).examples == enrol_labels(["first"], **options).examples == 8
    with pytest.raises(AffordexError, match="replace=True"):
        enrol_labels(["first"], preset="paper", **options)
    assert rows(store, "select model, scorer, datasets, len(tasks) from models") == [("tools", "hd", ["first"], 4)]
    measured = score("second", store=store, model="tools").task_ap.drop_nulls("ap50")
    assert measured["ap50"].mean() > 0.8 and set(measured["photos_seen_in_training"]) == {1}
    best = find("wake the neighbours", store=store, dataset="second", model="tools").matches[0]
    assert "hammer" in best.reason


def test_one_file_takes_the_model_to_a_machine_without_the_store(table, store, two_tools, tmp_path, affordex):
    affordex("model", "export", "enrolled", "--out", "tools.safetensors", "--store", store)
    shutil.rmtree(store)
    affordex("model", "import", "tools.safetensors")
    board = tmp_path / "affordex-store"
    here, there = (find("zx-1", photo=table.path(ONLY_WRENCH), store=each).matches for each in (two_tools, board))
    assert here and here == there
    box = ",".join(map(str, table.box(ONLY_HAMMER, "hammer")))
    shown = affordex("enroll", table.path(ONLY_HAMMER), "--tool", "hammer", "--box", box, "--out", "taken.png")
    assert "0041.jpg" in shown.stdout and Image.open(tmp_path / "taken.png").width
    assert model_in(board).tasks == ("hammer", "screwdriver", "zx-1")
    with pytest.raises(AffordexError, match="replace=True"):
        import_model(tmp_path / "tools.safetensors", store=board)


def test_a_damaged_model_file_is_refused_before_any_write(two_tools, tmp_path):
    whole = export_model(None, tmp_path / "model", store=two_tools).path.read_bytes()
    flipped = whole[:-500] + bytes([whole[-500] ^ 1]) + whole[-499:]
    for content in (b"", b"text", whole[:-9], flipped):
        (tmp_path / "bad").write_bytes(content)
        with pytest.raises(AffordexError, match=r"not a whole model file|damaged"):
            import_model(tmp_path / "bad", store=tmp_path / "board")
    assert not (tmp_path / "board").exists()
