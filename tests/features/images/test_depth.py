import json
import shutil

import numpy as np
import pytest
from affordex.domain.boxes import iou
from affordex.features.images.depth import identify_depth, photo_from_depth, read_depth
from affordex.features.images.photos import BadPhoto, identify
from affordex.pipelines.build import build
from PIL import Image


def difference(a, b):
    return np.abs(np.asarray(a.image).astype(int) - np.asarray(b.image)).mean()


def table_with_block():
    """Millimetres to a tilted table, with a block 15 mm high on it."""
    depth = np.repeat(600 / np.linspace(0.8, 1.2, 480)[:, None], 640, axis=1)
    depth[200:230, 250:400] -= 15
    return depth


def test_metres_millimetres_and_any_other_unit_give_the_same_picture(data):
    folder = data / "depth/arc2017"
    metres = read_depth(folder / "depth.npy")
    assert difference(metres, read_depth(folder / "depth.png")) < 0.5
    for unit in (1e-3, 39.37, 1e6):
        assert difference(metres, photo_from_depth(np.load(folder / "depth.npy") * unit)) < 0.1


@pytest.mark.parametrize("hole", [0, np.nan, np.inf, -1, 79_000])
def test_holes_and_stray_far_pixels_leave_the_picture_as_it_is(hole):
    clean, spoiled = table_with_block(), table_with_block()
    spoiled[np.random.default_rng(0).random(spoiled.shape) < 0.01] = hole
    spoiled[300:320, 100:130] = hole
    assert difference(photo_from_depth(clean), photo_from_depth(spoiled)) < 0.5


def test_what_lies_on_a_tilted_table_is_dark_and_the_table_evenly_light():
    picture = np.asarray(photo_from_depth(table_with_block()).image)
    far, block, near = picture[[100, 215, 380], 320, 0].tolist()
    assert abs(far - near) < 5
    assert block < far * 0.6


@pytest.mark.parametrize("shape", [(1, 1), (3, 2), (48, 64, 1), (1, 48, 64), (30, 2000)])
def test_any_size_keeps_its_size(tmp_path, shape):
    np.save(tmp_path / "a.npy", np.full(shape, 0.5, np.float16))
    photo = read_depth(tmp_path / "a.npy")
    assert identify_depth(tmp_path / "a.npy") == (photo.image_id, *photo.size)
    assert np.prod(photo.size) == np.prod(shape)


def test_the_same_bytes_have_other_features_as_a_photo(data):
    path = data / "depth/arc2017/depth.png"
    assert identify_depth(path)[0] != identify(path)[0]
    assert identify_depth(path)[1:] == identify(path)[1:]


def test_what_is_no_depth_map_names_its_cause(tmp_path):
    Image.new("RGB", (9, 9)).save(tmp_path / "colour.png")
    np.save(tmp_path / "colour.npy", np.ones((9, 9, 3)))
    np.save(tmp_path / "objects.npy", np.array([[{}, {}]]), allow_pickle=True)
    np.save(tmp_path / "holes.npy", np.full((9, 9), np.nan))
    (tmp_path / "short.npy").write_bytes((tmp_path / "holes.npy").read_bytes()[:-8])
    causes = {"colour.png": "colour picture", "colour.npy": "height x width", "objects.npy": "Python objects"}
    for name, cause in (causes | {"holes.npy": "only holes", "short.npy": "cut short"}).items():
        with pytest.raises(BadPhoto, match=cause):
            read_depth(tmp_path / name)


def test_a_build_from_depth_alone_proposes_the_labelled_objects(data, tmp_path, rows):
    source, store = data / "depth/arc2017", tmp_path / "store"
    (tmp_path / "maps").mkdir()
    for path in (source / "depth.png", source / "depth.npy", data / "depth/arc-robot-vision/input-0.color.png"):
        shutil.copy(path, tmp_path / "maps")
    assert build(tmp_path / "maps", store=store, depth=True, encoders=["regions"]).built == 2
    assert "colour picture" in rows(store, "select message from failures")[0][0]
    truth = np.array([box["bbox"] for box in json.loads((source / "annotations.json").read_text())["annotations"]])
    query = "select x, y, w, h from boxes join photos using (dataset, photo_id) where file_name = 'depth.npy'"
    assert (iou(truth[:, None], np.array(rows(store, query))[None]).max(1) > 0.5).sum() >= 4
