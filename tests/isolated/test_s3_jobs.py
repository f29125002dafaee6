import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from affordex.domain.errors import AffordexError
from affordex.features.images.folders import list_photos
from affordex.features.images.inputs import input_kind
from affordex.pipelines.build import build
from affordex.pipelines.export import export
from affordex.pipelines.score import score
from affordex.pipelines.train import train
from affordex.pipelines.upkeep.compact import compact
from affordex.pipelines.upkeep.forget import forget
from affordex.pipelines.upkeep.verify import verify
from PIL import Image

NAMES = {"coffee.png": "a shelf/café 100%+#1?.PNG", "chelsea.png": "chelsea.png"}
TASK = "drink coffee"


def upload(s3, samples):
    for sample, name in NAMES.items():
        s3.put(f"photos/{name}", (samples / sample).read_bytes())
    return f"{s3.url}/photos"


def test_every_job_on_s3_gives_what_it_gives_on_disk(s3, samples, tmp_path, rows, affordex):
    photos, store, twins, local = upload(s3, samples), f"{s3.url}/store", tmp_path / "twins", tmp_path / "local"
    (twins / "a shelf").mkdir(parents=True)
    for sample, name in NAMES.items():
        shutil.copy(samples / sample, twins / name)
    images = [{"id": number, "file_name": name} for number, name in enumerate(NAMES.values())]
    cup = {"id": 1, "image_id": 0, "category_id": 1, "bbox": [170, 15, 245, 290]}
    labels = tmp_path / "labels.json"
    labels.write_text(json.dumps({"images": images, "annotations": [cup], "categories": [{"id": 1, "name": TASK}]}))

    affordex("build", photos, "--store", store, "--labels", labels, "--max-boxes", 25)
    build(twins, store=local, labels=labels, max_boxes=25)
    for number, place in enumerate((store, local)):
        train("hd", ["default"], name="cups", store=place)
        score(store=place, model="cups")
        export("cups", store=place, out=tmp_path / f"{number}.json", format="coco")
    assert (tmp_path / "0.json").read_text() == (tmp_path / "1.json").read_text()
    for query in ("select encoder, image_id, box_id, bits from hypervectors", "select run, task, ap50 from task_ap"):
        assert rows(store, f"{query} order by all") == rows(local, f"{query} order by all") != []

    found = json.loads(affordex("find", TASK, "--store", store, "--json", "--out", "found.png").stdout)
    assert found[0]["path"] == f"{photos}/{NAMES['coffee.png']}"
    assert Image.open(tmp_path / "found.png").width > 600
    assert store in affordex("status", env={"AFFORDEX_STORE": store}).stdout
    assert not (tmp_path / "s3:").exists()

    before = set(s3.names())
    forget("photo", ["chelsea.png"], store=store)
    compact(store=store, grace_hours=0)
    assert rows(store, "select count(distinct image_id) from embeddings") == [(1,)]
    assert not {name for name in before if name.startswith("store/embeddings/part")} & set(s3.names())
    assert all(finding.harmless for finding in verify(store=store).findings)
    s3.delete(next(name for name in s3.names() if name.startswith("store/embeddings/part")))
    assert not all(finding.harmless for finding in verify(store=store).findings)


def test_a_rebuild_follows_edits_moves_and_twins_in_a_bucket(s3, samples, tmp_path, rows):
    photos, store = upload(s3, samples), tmp_path / "store"
    for name in ("@eaDir/thumb.jpg", "._chelsea.png", "notes.txt", "broken.jpg"):
        s3.put(f"photos/{name}", b"no photo")
    s3.put("photos-other/astronaut.png", (samples / "astronaut.png").read_bytes())
    first = build(photos, store=store, max_boxes=1)
    assert (first.photos, first.built, first.failed) == (3, 2, 1)
    ids = dict(rows(store, "select file_name, photo_id from photos"))

    s3.put("photos/broken.jpg", (samples / "astronaut.png").read_bytes())
    s3.put("photos/twin.png", (samples / "coffee.png").read_bytes())
    s3.put("photos/moved.png", (samples / "chelsea.png").read_bytes())
    s3.delete("photos/chelsea.png")
    second = build(photos, store=store)
    assert (second.photos, second.built, second.already_done, second.failed) == (4, 1, 3, 0)
    now = dict(rows(store, "select file_name, photo_id from photos"))
    assert (now["moved.png"], now[NAMES["coffee.png"]]) == (ids["chelsea.png"], ids[NAMES["coffee.png"]])


def test_an_outage_stops_a_build_and_blames_no_photo(s3, samples, tmp_path, monkeypatch):
    files = list_photos(Path(upload(s3, samples)))
    monkeypatch.setattr("affordex.pipelines.ingest.listing.list_photos", lambda *_: files)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "revoked")
    with pytest.raises(AffordexError, match=r"^http\S+ refused the AWS credentials"):
        build(f"{s3.url}/photos", store=tmp_path / "store")
    assert not (tmp_path / "store").exists()


def test_a_depth_map_in_a_bucket_reads_as_its_file_does(s3, tmp_path):
    np.save(content := io.BytesIO(), np.random.default_rng(0).uniform(1, 2, (40, 50)))
    s3.put("map.npy", content.getvalue())
    (tmp_path / "map.npy").write_bytes(content.getvalue())
    kind = input_kind(True)
    (listed,) = list_photos(Path(f"{s3.url}/map.npy"), kind.suffixes)
    remote, local = kind.read(Path(listed.path)), kind.read(tmp_path / "map.npy")
    assert (remote.image_id, remote.image.tobytes()) == (local.image_id, local.image.tobytes())
