import json
import shutil

import numpy as np
import polars as pl
import pytest
from affordex.domain.errors import AffordexError
from affordex.pipelines.build import build
from PIL import Image

CUP = [172, 18, 240, 290]


def files_of(store):
    return sorted(store.rglob("*"))


def test_a_build_fills_every_feature_view(samples, store, rows):
    summary = build(samples, store=store, max_boxes=4, tasks=["  Drink  COFFEE"])
    assert (summary.built, summary.failed) == (3, 0)
    assert dict(rows(store, "select source, count(*) from boxes group by 1")) == {"detected": 12, "photo": 3}
    assert rows(store, "select count(distinct image_id), max(rank) from proposals") == [(3, 100)]
    joined = "from boxes join embeddings using (image_id, box_id) join hypervectors using (encoder, image_id, box_id)"
    assert rows(store, f"select count(*), min(octet_length(bits)) {joined} group by encoder order by 1") == [
        *[(12, 512)] * 2,
        *[(15, 512)] * 2,
    ]
    assert ("drink coffee", "mug") in rows(
        store, "select task, text from attributes where kind = 'object' and rank < 3"
    )


def test_hypervectors_are_the_signs_of_the_stored_projection(samples, store, quick_build):
    quick_build(samples / "coffee.png", max_boxes=3)
    projection, embeddings = (pl.read_delta(store / name) for name in ("projections", "embeddings"))
    signs = np.unpackbits(np.frombuffer(projection["signs"][0], np.uint8)).reshape(projection["dimensions"][0], -1)
    bits = np.unpackbits(np.frombuffer(b"".join(embeddings["bits"]), np.uint8)).reshape(3, -1)
    assert ((np.array(embeddings["vector"].to_list()) @ (signs * 2.0 - 1) > 0) == bits).mean() > 0.999


def test_a_second_build_writes_nothing_and_raising_the_limit_embeds_only_the_new_boxes(samples, store, quick_build):
    quick_build(samples, max_boxes=2)
    before = files_of(store)
    assert quick_build(samples).already_done == 3
    assert files_of(store) == before
    assert quick_build(samples, max_boxes=5).embeddings == 9


def test_a_photo_with_nothing_detected_is_done(samples, store, quick_build, rows):
    assert quick_build(samples, min_confidence=1).built == 3
    assert quick_build(samples).already_done == 3
    assert rows(store, "select count(*) from boxes where source = 'detected'") == [(0,)]


def test_a_bad_photo_is_recorded_and_tried_again_once_it_changes(samples, store, quick_build, rows):
    whole = (samples / "chelsea.png").read_bytes()
    (samples / "chelsea.png").write_bytes(whole[: len(whole) // 2])
    (samples / "empty.jpg").touch()
    (samples / "._coffee.png").write_bytes(b"litter")
    summary = quick_build(samples)
    assert (summary.built, summary.failed) == (2, 2)
    causes = rows(store, "select message from failures order by path")
    assert "truncated" in causes[0][0]
    assert "empty" in causes[1][0]
    before = files_of(store)
    assert quick_build(samples).failed == 2
    assert files_of(store) == before

    (samples / "chelsea.png").write_bytes(whole)
    assert quick_build(samples).built == 1
    assert rows(store, "select count(*) from failures") == [(1,)]


def test_a_build_fails_when_most_photos_do(samples, quick_build):
    for name in "abcd":
        (samples / f"{name}.jpg").write_text("not a photo")
    with pytest.raises(AffordexError, match="4 of 7 photos failed"):
        quick_build(samples)


def test_twins_share_features_and_namesakes_do_not(samples, store, quick_build, rows):
    (samples / "more").mkdir()
    shutil.copy(samples / "coffee.png", samples / "more/twin.png")
    (samples / "chelsea.png").rename(samples / "more/coffee.png")
    quick_build(samples, max_boxes=1)
    assert rows(store, "select count(distinct photo_id), count(distinct image_id) from photos") == [(4, 3)]
    assert rows(store, "select count(*) from embeddings") == [(3,)]


def test_a_photo_keeps_its_id_through_a_move_and_an_edit(samples, store, quick_build, rows):
    quick_build(samples, max_boxes=1)
    ids = "select file_name, photo_id from photos order by 1"
    before, moved = rows(store, ids), samples.rename(samples.with_name("elsewhere"))
    assert quick_build().missing == 0
    assert quick_build(moved).embeddings == 0
    assert rows(store, "select distinct parse_dirpath(path) from photos") == [(str(moved),)]

    Image.open(moved / "coffee.png").rotate(90, expand=True).save(moved / "coffee.png")
    assert quick_build(moved).built == 1
    assert rows(store, ids) == before
    assert rows(store, "select width, height from photos where file_name = 'coffee.png'") == [(400, 600)]
    assert rows(store, "select count(*) from boxes where source = 'detected'") == [(3,)]


def test_labels_choose_the_photos_and_a_late_file_joins_its_labels(samples, store, quick_build, coco_file, rows):
    labels = coco_file(samples, {"coffee.png": [("cup", CUP), ("cup", [580, 380, 90, 90])], "late.png": [("cup", CUP)]})
    summary = quick_build(samples, labels=labels, max_boxes=1)
    assert (summary.photos, summary.built, summary.missing) == (2, 1, 1)
    embedded = "select x, y, w, h from boxes join embeddings using (image_id, box_id) where source = 'true' order by x"
    assert rows(store, embedded) == [tuple(CUP), (580, 380, 20, 20)]

    (late,) = rows(store, "select photo_id from photos where path is null")
    Image.open(samples / "coffee.png").transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(samples / "late.png")
    quick_build(samples)
    assert rows(store, "select photo_id from photos where path like '%late.png'") == [late]
    assert len(rows(store, embedded)) == 3


def test_photos_are_not_missing_in_a_build_that_was_given_no_folder(samples, store, coco_file):
    summary = build(store=store, labels=coco_file(samples, {"a.png": [("cup", CUP)], "b.png": []}))
    assert (summary.photos, summary.labels_only, summary.missing) == (2, 2, 0)


def test_an_import_replaces_only_the_pairs_that_it_names(samples, store, coco_file, rows):
    build(store=store, labels=coco_file(samples, {"a.png": [("cup", CUP), ("pen", CUP)], "b.png": [("cup", CUP)]}))
    corrected = coco_file(samples, {"a.png": [("cup", [1, 2, 3, 4])], "c.png": []})
    summary = build(store=store, labels=corrected)
    assert (summary.pairs_added, summary.pairs_changed) == (1, 1)
    labels = rows(store, "select file_name, task, x from labels join photos using (photo_id) order by all")
    assert labels == [("a.png", "cup", 1), ("a.png", "pen", 172), ("b.png", "cup", 172)]
    before = files_of(store)
    build(store=store, labels=corrected)
    assert files_of(store) == before


def test_labels_for_the_unturned_photo_are_refused(samples, store, quick_build, coco_file):
    labels = coco_file(samples, {"coffee.png": [("cup", CUP)]})
    Image.open(samples / "coffee.png").rotate(90, expand=True).save(samples / "coffee.png")
    with pytest.raises(AffordexError, match="EXIF rotation"):
        quick_build(samples, labels=labels)
    assert not store.exists()


def test_a_name_that_two_folders_have_is_refused(samples, quick_build, coco_file):
    labels = coco_file(samples, {"coffee.png": [("cup", CUP)]})
    for folder in ("a", "b"):
        (samples / folder).mkdir()
        shutil.copy(samples / "coffee.png", samples / folder)
    (samples / "coffee.png").unlink()
    with pytest.raises(AffordexError, match=r"may be .*a/coffee.png or .*b/coffee.png"):
        quick_build(samples, labels=labels)


def test_another_detectors_boxes_are_clipped_named_and_embedded(samples, store, tmp_path, rows):
    boxes = [([10, 10, 0, 5], 0.99), (CUP, 0.9), ([590, 390, 50, 50], 0.5), ([7, 7, 0.3, 0.3], 0.4)]
    results = [{"image_id": "coffee", "category_id": 47, "bbox": box, "score": score} for box, score in boxes]
    (tmp_path / "found.json").write_text(json.dumps(results))
    assert build(samples, store=store, detections=tmp_path / "found.json").built == 3
    query = "select class, round(w) from boxes join embeddings using (image_id, box_id) where rank > 0 order by rank"
    assert rows(store, query) == [("cup", 240), ("cup", 10), ("cup", 0)]

    Image.new("RGB", (64, 64)).save(samples / "new.png")
    before = files_of(store)
    with pytest.raises(AffordexError, match="came from a file"):
        build(samples, store=store)
    assert files_of(store) == before


def test_exact_features_are_made_again_beside_fast_ones_without_doubling_a_key(
    samples, store, quick_build, coco_file, rows
):
    labels = coco_file(samples, {"coffee.png": [("cup", CUP)]})
    quick_build(samples, labels=labels, max_boxes=2)
    assert quick_build(samples, labels=labels, max_boxes=2, dataset="exact", exact=True).built == 1
    joined = "from boxes join embeddings using (image_id, box_id)"
    variants = f"select dataset, count(*), count(*) filter (variant = 'exact') {joined}"
    assert rows(store, f"{variants} group by 1 order by 1") == [("default", 3, 1), ("exact", 3, 3)]
    assert quick_build(samples, labels=labels, max_boxes=2, dataset="third").built == 0
