import csv
import io
import os
import struct
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tifffile
from affordex.features.encoders.clip import crop_views
from affordex.features.images.crops import square_around
from affordex.features.images.files import opened
from affordex.features.images.photos import BadPhoto, identify, photo_from_array, read_photo
from PIL import ExifTags, Image, ImageCms, ImageFile, ImageOps
from skimage import data as pictures

PLAIN = pictures.astronaut()[:192:2, 128:384:2]
GREY = PLAIN[..., 1]


def crop(photo, box, side):
    return next(crop_views([photo], [box[None]], side, Image.Resampling.BICUBIC)).pixels()


def pixels(path):
    return np.asarray(read_photo(path).image).astype(int)


def chunk(kind, content):
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))


def png_16(values, before=b"", after=b"", size=None):
    """Pillow cannot write 16-bit colour."""
    kind = {1: 0, 2: 4, 3: 2, 4: 6}[np.atleast_3d(values).shape[2]]
    head = chunk(b"IHDR", struct.pack(">IIBBBBB", *(size or values.shape[1::-1]), 16, kind, 0, 0, 0))
    rows = chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in values)))
    return b"\x89PNG\r\n\x1a\n" + head + before + rows + after + chunk(b"IEND", b"")


def exif_of(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return exif


def test_all_72_sample_formats_look_as_pillow_shows_them_upright(data):
    rows = list(csv.DictReader((data / "formats/expected.csv").open()))
    assert len(rows) == 72
    for row in rows:
        path, size = data / "formats" / row["file"], (int(row["upright_width"]), int(row["upright_height"]))
        photo = read_photo(path)
        assert identify(path) == (photo.image_id, *size), path
        assert (photo.size, photo.image.mode) == (size, "RGB"), path
        shown = ImageOps.exif_transpose(Image.open(path))
        if shown.mode.startswith("I"):
            assert np.corrcoef(np.ravel(shown), np.asarray(photo.image)[..., 0].ravel())[0, 1] > 0.999, path
            assert np.ptp(np.asarray(photo.image)) > 90, path
        else:
            twin = Image.alpha_composite(Image.new("RGBA", size, "white"), shown.convert("RGBA")).convert("RGB")
            assert twin.tobytes() == photo.image.tobytes(), path


@pytest.mark.parametrize("plain", [PLAIN, GREY], ids=["colour", "grey"])
@pytest.mark.parametrize("factor", [257, 256, 64, 16, 4, 1])
def test_16_bit_files_equal_their_8_bit_twin_whatever_range_they_use(tmp_path, plain, factor):
    wide = plain.astype(np.uint16) * factor
    (tmp_path / "a.png").write_bytes(png_16(wide))
    tifffile.imwrite(tmp_path / "little.tif", wide)
    tifffile.imwrite(tmp_path / "big.tif", wide, byteorder=">")
    tifffile.imwrite(tmp_path / "packed.tif", wide, compression="zlib")
    for path in tmp_path.iterdir():
        assert (pixels(path) == np.atleast_3d(plain)).all(), path


@pytest.mark.parametrize("plain", [PLAIN // 8, GREY // 8], ids=["colour", "grey"])
def test_a_dark_photo_widened_to_16_bits_stays_dark(tmp_path, plain):
    (tmp_path / "a.png").write_bytes(png_16(plain.astype(np.uint16) * 257))
    assert (pixels(tmp_path / "a.png") == np.atleast_3d(plain)).all()


@pytest.mark.parametrize("plain", [PLAIN, GREY], ids=["colour", "grey"])
def test_transparency_in_16_bits_is_white(tmp_path, plain):
    wide, twin = np.atleast_3d(plain).astype(np.uint16) * 257, np.atleast_3d(plain).copy()
    wide[:20], twin[:20] = 1000, 255
    opaque = (wide[..., :1] != 1000) * 65535
    (tmp_path / "key.png").write_bytes(png_16(wide, chunk(b"tRNS", struct.pack(">H", 1000) * wide.shape[2])))
    (tmp_path / "alpha.png").write_bytes(png_16(np.dstack([wide, opaque])))
    for path in tmp_path.iterdir():
        assert (pixels(path) == twin).all(), path


@pytest.mark.parametrize("white", [1, 255, 65535])
def test_a_float_tiff_equals_its_8_bit_twin(tmp_path, white):
    Image.fromarray((GREY / 255 * white).astype(np.float32)).save(tmp_path / "a.tif")
    assert (pixels(tmp_path / "a.tif") == GREY[..., None]).all()


@pytest.mark.parametrize(
    ("name", "mode"),
    [("a.JPG", "CMYK"), ("a.tif", "CMYK"), ("a.tif", "LAB"), ("a.heic", "RGB"), ("a.avif", "RGBA"), ("a.webp", "RGBA")],
)
def test_other_colour_models_and_codecs_are_close_to_the_plain_twin(tmp_path, name, mode):
    Image.fromarray(PLAIN).convert(mode).save(tmp_path / name, **({} if name == "a.tif" else {"quality": 98}))
    assert np.abs(pixels(tmp_path / name) - PLAIN).mean() < 3


def test_an_unusual_colour_profile_is_applied_and_a_damaged_one_ignored(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    Image.fromarray(PLAIN[..., ::-1]).save(tmp_path / "swapped.png", icc_profile=swapped)
    Image.fromarray(PLAIN).save(tmp_path / "damaged.png", icc_profile=srgb[:100])
    for path in tmp_path.iterdir():
        assert np.abs(pixels(path) - PLAIN).max() <= 1, path


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "avif", "heic"])
def test_every_orientation_comes_out_upright_and_the_header_agrees(tmp_path, monkeypatch, suffix):
    # What each orientation stores for an upright picture, from the EXIF standard.
    across = PLAIN.swapaxes(0, 1)
    stored = [PLAIN, PLAIN[:, ::-1], PLAIN[::-1, ::-1], PLAIN[::-1]]
    stored += [across, across[::-1], across[::-1, ::-1], across[:, ::-1]]
    for orientation, values in enumerate(stored, 1):
        path, quality = tmp_path / f"{orientation}.{suffix}", {} if suffix == "tif" else {"quality": 95}
        Image.fromarray(values).save(path, exif=exif_of(orientation).tobytes(), **quality)
        assert np.abs(pixels(path) - PLAIN).mean() < 4, path
    monkeypatch.setattr(ImageFile.ImageFile, "load", lambda image: pytest.fail("identify decoded the pixels"))
    assert {identify(path)[1:] for path in tmp_path.iterdir()} == {(128, 96)}


def test_a_png_is_turned_by_exif_that_follows_its_pixels_and_not_by_damaged_exif(tmp_path):
    wide = np.rot90(GREY).astype(np.uint16) * 257
    (tmp_path / "late.png").write_bytes(png_16(wide, after=chunk(b"eXIf", exif_of(6).tobytes()[6:])))
    (tmp_path / "damaged.png").write_bytes(png_16(wide, chunk(b"eXIf", b"nonsense")))
    assert (pixels(tmp_path / "late.png")[..., 0] == GREY).all()
    assert identify(tmp_path / "late.png")[1:] == (128, 96)
    assert identify(tmp_path / "damaged.png")[1:] == read_photo(tmp_path / "damaged.png").size == (96, 128)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP", "AVIF", "HEIF"])
def test_a_truncated_file_is_a_bad_photo(tmp_path, kind):
    content = io.BytesIO()
    Image.fromarray(PLAIN).save(content, kind)
    (tmp_path / "a").write_bytes(content.getvalue()[: content.tell() * 2 // 3])
    with pytest.raises(BadPhoto, match=r"cut short|not an image"):
        read_photo(tmp_path / "a")


@pytest.mark.parametrize("read", [identify, read_photo])
def test_unusable_files_name_their_cause(tmp_path, read):
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "page.jpg").write_text("<html>")
    (tmp_path / "huge.png").write_bytes(png_16(GREY, size=(16_000, 16_000)))
    (tmp_path / "vast.png").write_bytes(png_16(GREY, size=(100_000, 100_000)))
    os.mkfifo(tmp_path / "pipe.jpg")
    causes = {"empty.jpg": "empty", "page.jpg": "not an image", "pipe.jpg": "pipe", "gone.jpg": "No such file"}
    for name, cause in (causes | dict.fromkeys(["huge.png", "vast.png"], "limit of 250 megapixels")).items():
        with pytest.raises(BadPhoto, match=cause):
            read(tmp_path / name)


@pytest.mark.parametrize(("zoom", "mean_difference"), [(1, 0), (7, 1)])
def test_crops_are_pillows_own_for_a_small_photo_and_close_to_them_for_a_large_one(zoom, mean_difference):
    image = Image.fromarray(pictures.coffee()).resize((601 * zoom, 401 * zoom))
    photo = photo_from_array(np.asarray(image))
    for box in np.array([[0, 0, 601, 401], [33, 71, 201, 99], [500, 300, 101, 101], [7, 9, 3, 2]]) * zoom:
        wanted = image.crop(square_around(box, *image.size)).resize((224, 224), Image.Resampling.BICUBIC)
        assert np.abs(crop(photo, box, 224).astype(int) - wanted).mean() <= mean_difference
    wanted = image.resize((768, 768), Image.Resampling.BICUBIC)
    assert np.abs(photo.resized(768, 768, Image.Resampling.BICUBIC).astype(int) - wanted).mean() <= mean_difference


def test_a_small_object_in_a_48_megapixel_photo_keeps_every_pixel(tmp_path):
    image = Image.new("RGB", (8000, 6000), "grey")
    image.paste(Image.fromarray(pictures.astronaut()), (5000, 3000))
    image.save(tmp_path / "a.jpg")
    box = np.array([5100, 3100, 195, 195])
    wanted = Image.open(tmp_path / "a.jpg").crop(square_around(box, 8000, 6000))
    assert (crop(read_photo(tmp_path / "a.jpg"), box, 224) == np.asarray(wanted)).all()


def test_an_import_leaves_pillows_limit_and_its_warning_to_the_host_program():
    code = """
import warnings
from PIL import Image
limit = Image.MAX_IMAGE_PIXELS
import affordex.pipelines.build
assert Image.MAX_IMAGE_PIXELS == limit
assert Image.DecompressionBombWarning not in [rule[2] for rule in warnings.filters]
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.filterwarnings("error::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP", "AVIF", "HEIF"])
def test_the_hosts_limit_holds_for_the_host_and_not_for_photos(tmp_path, monkeypatch, kind):
    Image.fromarray(PLAIN).save(path := tmp_path / "a", kind)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    with ThreadPoolExecutor(4) as pool:
        crops = pool.map(lambda _: crop(read_photo(path), np.array([5, 5, 60, 60]), 32), range(8))
        assert [part.shape for part in crops] == [(32, 32, 3)] * 8
        with opened(path), pytest.raises(Image.DecompressionBombError):
            pool.submit(Image.open, path).result()
    with pytest.raises(Image.DecompressionBombError):
        Image.open(path)


@pytest.mark.filterwarnings("error::PIL.Image.DecompressionBombWarning")
def test_a_photo_of_250_megapixels_decodes_and_crops(tmp_path):
    Image.new("1", (20_000, 12_500), 1).save(tmp_path / "a.png")
    photo = read_photo(tmp_path / "a.png")
    assert photo.size == (20_000, 12_500)
    assert photo.cut((0, 0, 10_000, 10_000), 6000, 8, Image.Resampling.NEAREST).min() == 255
