import io
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from affordex.domain.ids import file_id
from affordex.features.images.samples import sample_photos
from affordex.pipelines.build import build
from affordex.pipelines.find import find
from PIL import Image, ImageOps

WHOLE_CUP = {"x": 170, "y": 15, "w": 240, "h": 285}


def test_a_search_gives_what_find_gives(api, store):
    found = api.get("/api/search", params={"q": " Drink  COFFEE", "model": "clip"}).json()
    results = sorted(
        (result["rank"], item["photo"]["path"], result["box_id"], result["score"], result["reason"])
        for item in found["photos"]
        for result in item["results"]
    )
    matches = find("drink coffee", store=store, model="clip", top=24).matches
    assert matches
    assert results == [(rank, m.path, m.box_id, m.score, m.reason) for rank, m in enumerate(matches, 1)]


def test_bad_input_gets_a_message_and_writes_nothing(api, store, built):
    before, cup = sorted(store.rglob("*.parquet")), (built.photos / "coffee.png").read_bytes()
    photo_id = api.get("/api/photos?dataset=default").json()["photos"][0]["photo_id"]
    mark = {"task": "cup", "photo_id": photo_id, "box_id": 2, "verdict": "right"}
    for answer, words in [
        (api.get("/api/search?q=+"), "A task needs some text"),
        (api.get("/api/search?q=cup&dataset=other"), "Choose from: default, labelled"),
        (api.get("/api/search?q=cup&top=0"), "top: "),
        (api.get("/api/review?run=other"), "Choose from: perfect, rough"),
        (api.get("/api/cases?run=other"), "Choose from: perfect, rough"),
        (api.post("/api/look?name=notes.txt", content=b"words"), "notes.txt cannot be used as a photo"),
        (api.post("/api/speech", content=b"words"), "damaged"),
        (api.post("/api/tools", params={"tool": "cup", **WHOLE_CUP, "x": 900}, content=cup), "lies outside photo,"),
        (api.post("/api/tools", params={"tool": "cup", **WHOLE_CUP, "w": "nan"}, content=cup), "A box is"),
        (api.put("/api/marks", json=mark), "has no box 2"),
        (api.put("/api/marks", json=mark | {"verdict": "perhaps"}), "verdict: "),
    ]:
        assert answer.is_client_error
        assert words in answer.json()["detail"]
    assert sorted(store.rglob("*.parquet")) == before
    assert not list(store.glob("kept/*"))


def test_a_thumbnail_is_upright_and_may_be_deleted(api, store, built):
    path = built.photos / f"{built.markup}.jpg"
    first = api.get(f"/api/images/{file_id(path)}").content
    shown, upright = (
        np.asarray(ImageOps.exif_transpose(Image.open(file)), float) for file in (io.BytesIO(first), path)
    )
    assert shown.shape == (300, 451, 3)
    assert np.abs(shown - upright).mean() < 4
    assert [file.name for file in (store / "derived/thumbnails").iterdir()] == [f"{file_id(path)}-480.jpg"]
    shutil.rmtree(store / "derived")
    assert api.get(f"/api/images/{file_id(path)}").content == first


def test_only_listed_photos_are_served_and_never_a_file_that_took_their_place(api, store, built, tmp_path):
    (folder := tmp_path / "own").mkdir()
    listed, other = folder / "coffee.png", sample_photos()[0]
    listed.write_bytes((built.photos / "coffee.png").read_bytes() + b"other bytes, the same picture")
    image_id = file_id(listed)
    assert api.get(f"/api/images/{image_id}").status_code == 404
    build(folder, store=store, dataset="own", encoders=["regions"])
    assert api.get(f"/api/images/{image_id}?size=large").status_code == 200
    shutil.copy(other, listed)
    for name in (image_id, file_id(other), str(other), str(other).replace("/", "%2F"), "%2E%2E"):
        assert api.get(f"/api/images/{name}").status_code == 404


def test_teaching_makes_the_store_and_keeps_the_photo_under_a_plain_name(serve, built, tmp_path, rows):
    api, cup = serve(tmp_path / "new"), built.photos / "coffee.png"
    lesson = {"tool": "ZX-81", "name": "../../my <cup>.png", **WHOLE_CUP}
    assert api.post("/api/tools", params=lesson, content=cup.read_bytes()).json()["examples"] == 1
    kept = tmp_path / "new/kept" / file_id(cup) / "my_cup_.png"
    assert kept.read_bytes() == cup.read_bytes()
    assert rows(tmp_path / "new", "select tool, path from enrolments") == [("zx-81", str(kept))]
    found = api.post("/api/look?q=zx-81", content=cup.read_bytes()).json()["found"]
    assert (found["outcome"], len(found["photos"])) == ("found", 1)
    moved = serve((tmp_path / "new").rename(tmp_path / "moved"))
    assert moved.get(f"/api/images/{file_id(cup)}").status_code == 200


def test_clients_get_no_error_beside_a_build_and_then_see_its_photos(api, store, tmp_path):
    (folder := tmp_path / "more").mkdir()
    shutil.copy(next(path for path in sample_photos() if path.stem == "motorcycle_left"), folder)

    def client(path):
        statuses = {api.get(path).status_code}
        while not building.done():
            statuses.add(api.get(path).status_code)
        return statuses

    with ThreadPoolExecutor(4) as threads:
        building = threads.submit(build, folder, store=store)
        paths = ["/api/search?q=motorcycle", "/api/store", "/api/photos?dataset=default"]
        assert set.union(*threads.map(client, paths)) == {200}
    assert building.result().built == 1
    best = api.get("/api/search?q=motorcycle").json()["photos"][0]["photo"]
    assert best["file_name"] == "motorcycle_left.png"
    assert api.get(f"/api/images/{best['image_id']}").status_code == 200
