import io
import itertools

import pytest
from affordex.features.images.signatures import same_picture, same_pictures, signature
from PIL import Image, ImageOps


@pytest.fixture
def photo(samples):
    return Image.open(samples / "coffee.png").convert("RGB")


@pytest.mark.parametrize(("format", "quality"), [("JPEG", 30), ("JPEG", 95), ("WEBP", 75)])
def test_lossy_coding_leaves_the_same_picture(photo, format, quality):
    photo.save(content := io.BytesIO(), format, quality=quality)
    assert same_picture(signature(photo), signature(Image.open(content).convert("RGB")))


def test_one_small_object_or_any_change_of_frame_makes_another_picture(photo):
    edited = photo.copy()
    edited.paste("blue", (305, 205, 315, 215))
    others = [edited, ImageOps.mirror(photo), photo.rotate(180), photo.resize((601, 400)), Image.new("RGB", (1, 1))]
    signatures = [signature(image) for image in (photo, *others)]
    assert same_pictures(signatures, signatures) == [(index, index) for index in range(6)]


def test_the_frames_of_a_fixed_camera_are_told_apart(data):
    files = sorted((data / "tools/darktable/images").iterdir())[:60]
    signatures = [signature(Image.open(file).convert("RGB")) for file in files]
    assert not any(itertools.starmap(same_picture, itertools.combinations(signatures, 2)))
