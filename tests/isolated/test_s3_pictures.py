import io
import json

import pytest
from affordex.domain.errors import UsageError
from affordex.pipelines.build import build
from affordex.pipelines.enroll import enroll
from affordex.pipelines.export import export
from affordex.pipelines.find import find
from affordex.pipelines.page.gallery import Box, Gallery
from affordex.pipelines.page.teach import EnrolRequest, teach_listed
from affordex.pipelines.upkeep.forget import forget
from affordex.pipelines.upkeep.verify import verify
from affordex.store import forgetting
from affordex.store.tables import Store
from PIL import Image

from ..browsing import paint, squares

CUP = [170, 15, 245, 290]


def test_a_photo_on_s3_is_shown_taught_from_exported_and_forgotten(s3, samples, tmp_path, rows):
    Image.open(samples / "coffee.png").save(jpeg := io.BytesIO(), "JPEG")
    s3.put("photos/coffee.jpg", jpeg.getvalue())
    photo, store, labels = f"{s3.url}/photos/coffee.jpg", f"{s3.url}/store", tmp_path / "labels.json"
    cup = {"id": 1, "image_id": 1, "category_id": 1, "bbox": CUP}
    images, categories = [{"id": 1, "file_name": "coffee.jpg"}], [{"id": 1, "name": "cup"}]
    labels.write_text(json.dumps({"images": images, "annotations": [cup], "categories": categories}))
    build(f"{s3.url}/photos", store=store, labels=labels, max_boxes=5)
    assert not verify(store).findings

    ((photo_id, image_id),) = rows(store, "select photo_id, image_id from photos")
    gallery = Gallery(Store.open(store))
    assert [Image.open(io.BytesIO(gallery.picture(image_id, 120))).size for _ in range(2)] == [(120, 80)] * 2
    assert teach_listed(gallery, photo_id, EnrolRequest("espresso cup", Box(*CUP))).examples == 1
    assert enroll([f"{s3.url}/photos"], "saucer", boxes=[[75, 70, 400, 320]], store=store).taken[0].path == photo
    assert find("espresso cup", photo=photo, store=store).matches[0].path == photo

    export(dataset="default", format="yolo", out=tmp_path / "yolo", store=store)
    assert (tmp_path / "yolo/images/coffee.jpg").read_bytes() == jpeg.getvalue()
    with pytest.raises(UsageError, match="Only photos and stores"):
        export(dataset="default", out=f"{s3.url}/labels.json", store=store)
    with pytest.raises(UsageError, match="Only photos and stores"):
        build(photo, store=store, labels=f"{s3.url}/labels.json")

    assert sum(name.endswith(".jpg") for name in s3.names()) == 2
    assert list(gallery.store.derived.rglob("*.jpg"))
    forget("photo", [photo], store=store)
    assert [name for name in s3.names() if name.endswith(".jpg")] == ["photos/coffee.jpg"]
    assert not list(gallery.store.derived.rglob("*.jpg"))


def test_another_machine_drops_what_it_cached_of_forgotten_photos(s3, tmp_path, monkeypatch):
    def on(machine):
        monkeypatch.setattr("affordex.store.bucket.cache_root", lambda: tmp_path / machine)

    def cached():
        return len(list((tmp_path / "other").rglob("*.jpg")))

    build(paint(tmp_path / "photos", [1, 2]), store=(store := f"{s3.url}/store"), **squares())
    gallery = Gallery(Store.open(store))
    for name, next_use in (("001.png", lambda: Store.open(store)), ("002.png", gallery.photos)):
        on("other")
        gallery.picture(gallery.photos().filter(file_name=name)["image_id"].item(), 120)
        next_use()
        on("own")
        forget("photo", name, store=store)
        assert cached() == 1
        on("other")
        next_use()
        assert cached() == 0


def test_the_machine_that_forgets_keeps_its_cache_unless_it_missed_something(s3, tmp_path, monkeypatch):
    def on(machine):
        monkeypatch.setattr("affordex.store.bucket.cache_root", lambda: tmp_path / machine)

    def keeps_its_index(act):
        on("own")
        (index := Store.open(store).derived / "index").mkdir(parents=True, exist_ok=True)
        act()
        Store.open(store)
        return index.exists()

    def another_forgets_meanwhile(_):
        on("other")
        forget("photo", "004.png", store=store)
        on("own")
        return True

    def finish_that_of_another():
        with monkeypatch.context() as patch:
            patch.setattr("affordex.store.bucket.cache_root", lambda: tmp_path / "other")
            patch.setattr(forgetting, "finish_forgetting", lambda *_: 0)
            forget("photo", "005.png", store=store)
        assert forgetting.finish_forgetting(Store.open(store)) == 1

    build(paint(tmp_path / "photos", range(1, 6)), store=(store := f"{s3.url}/store"), **squares())
    assert keeps_its_index(lambda: forget("photo", "001.png", store=store))
    assert keeps_its_index(lambda: forget("photo", "002.png", store=store))
    assert not keeps_its_index(lambda: forget("photo", "003.png", store=store, confirm=another_forgets_meanwhile))
    assert not keeps_its_index(finish_that_of_another)
