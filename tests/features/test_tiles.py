import numpy as np
import pytest
from affordex.domain.boxes import iou
from affordex.features.detectors.owlvit import OwlVit, TiledOwlVit
from affordex.features.encoders.regions import RegionEncoder
from affordex.features.images.photos import photo_from_array
from affordex.features.regions import tile_regions, tiles
from PIL import Image


@pytest.mark.parametrize("size", [(640, 480), (8000, 6000), (300, 5000), (1, 1), (3, 2)])
def test_tiles_cover_the_photo_and_stay_inside_it(size):
    parts = np.array(tiles(*size))
    assert len(parts) <= 16 and (parts[:, 2:] > parts[:, :2]).all()
    assert (parts[:, :2].min(0) == 0).all() and tuple(parts[:, 2:].max(0)) == size
    for x, y in np.random.default_rng(0).uniform(0, size, (200, 2)):
        assert ((parts[:, :2] <= (x, y)) & ((x, y) <= parts[:, 2:])).all(1).any()


def test_a_tile_gives_a_small_tool_its_own_box_and_vector(data):
    scene = Image.new("RGB", (1600, 800), (190, 190, 185))
    scene.paste(Image.open(data / "tools/bench/images/0026.jpg").resize((320, 240)), (1200, 500))
    photo = photo_from_array(np.asarray(scene))
    [plain], [tiled] = OwlVit().detect([photo], False), TiledOwlVit().detect([photo], False)
    new = iou(tiled.boxes[:, None], plain.boxes[None]).max(1) < 0.99
    box = tiled.boxes[new][0]
    assert iou(box, np.float32([1200, 500, 320, 240]), crowd=True) > 0.9
    seen = tile_regions(photo, tiles(*photo.size)[-1], False)
    own = seen.vectors[iou(seen.boxes, box).argmax()]
    assert (RegionEncoder().embed([photo], [box[None]], False).vectors[0] == own).all()
