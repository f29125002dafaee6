"""A label belongs to the picture that it was drawn on."""

import os
import shutil
from types import SimpleNamespace

import pytest
from affordex.app.commands.build import show_summary
from affordex.domain.errors import AffordexError
from affordex.features.images import folders
from affordex.pipelines.build import build
from affordex.pipelines.enroll import enroll
from affordex.pipelines.find import find
from affordex.pipelines.ingest.carry_over import with_other_files
from affordex.pipelines.page.gallery import Gallery
from affordex.pipelines.page.overview import overview
from affordex.pipelines.score import score
from affordex.pipelines.scorers import load_scorer
from affordex.pipelines.stages import Stages
from affordex.pipelines.status import status
from affordex.pipelines.tasks import set_task
from affordex.pipelines.train import train
from affordex.pipelines.upkeep.forget import forget
from affordex.pipelines.upkeep.verify import verify
from affordex.queries import connect
from affordex.store.catalogue import Dataset, listed
from affordex.store.marks import Mark, keep_mark
from affordex.store.tables import Store
from kills_world import MODELS, blocks, draw, draw_folder, write_labels
from PIL import Image


class Library:
    """The folder `a`, with 1.png to 4.png, and its store."""

    def __init__(self, root):
        self.root, self.photos, self.store, self.labels = root, root / "a", root / "store", root / "a.json"

    def build(self, photos=None, **options):
        return build(photos or self.photos, store=self.store, **MODELS, **options)

    def rows(self, query):
        return connect(self.store).sql(query).fetchall()

    def red_labels(self):
        """By path."""
        query = (
            "select coalesce(path, file_name), [x, y, w, h] from labels join photos using (photo_id) where task = 'red'"
        )
        found = [(path.removeprefix(f"{self.root}/"), box) for path, box in self.rows(query)]
        assert len(dict(found)) == len(found)
        return dict(found)

    def red_ap(self):
        return self.rows("select ap50, photos, photos_missing from task_ap where task = 'red'")[0]

    def score(self):
        score(store=self.store, model="clip")
        return self.red_ap()

    def mark(self, name):
        query = f"select photo_id, image_id, box_id, x, y, w, h from boxes join photos using (photo_id, image_id) where file_name = '{name}' and class = 'green'"  # noqa: E501
        keep_mark(Store.open(self.store), Mark("default", "red", *self.rows(query)[0], "wrong"))

    def renumber(self):
        for number in range(1, 5):
            (self.photos / f"{number}.png").rename(self.photos / f"{number - 1}.png")


def red(seeds):
    return {name: blocks(seed)["red"] for name, seed in seeds.items()}


AS_BUILT = red({f"a/{seed}.png": seed for seed in range(1, 5)})
RENUMBERED = red({f"a/{seed - 1}.png": seed for seed in range(1, 5)})


@pytest.fixture
def bare(tmp_path):
    library = Library(tmp_path.resolve())
    write_labels(library.labels, draw_folder(library.photos, range(1, 5)))
    for task in ("red", "blue"):
        set_task(task, objects=[task], attributes=[task], store=library.store)
    yield library
    assert not verify(library.store).problems


@pytest.fixture
def library(bare):
    bare.build(labels=bare.labels)
    return bare


def save_again(path, to=None, format="JPEG"):
    image = Image.open(path).convert("RGB")
    path.unlink()
    image.save(to or path, format, quality=90, compress_level=1)


def test_labels_marks_and_enrolments_follow_renumbered_files(library):
    library.score()
    library.mark("2.png")
    enroll(library.photos / "3.png", "red", boxes=[blocks(3)["red"]], model="tools", store=library.store)
    library.renumber()
    assert library.build().built == 0
    assert library.red_labels() == RENUMBERED
    assert library.red_ap() == (1, 4, 0)
    assert library.rows("select marks.file_name, enrolments.file_name from marks, enrolments") == [("1.png", "2.png")]
    assert not forget("photo", str(library.photos / "3.png"), store=library.store).models


def test_a_build_says_what_it_followed_to_another_name(library, capsys):
    library.renumber()
    show_summary(library.build())
    said = " ".join(capsys.readouterr().err.split())
    assert (
        f"Followed 4 photos to another name or folder, such as {library.photos}/1.png to {library.photos}/0.png" in said
    )
    assert not library.build().renamed


def as_from_an_archive(paths):
    for path in list(paths):
        save_again(path, format="BMP")
        os.utime(path, (1e9, 1e9))


def test_renumbering_is_seen_among_files_of_one_size_and_time(bare):
    as_from_an_archive(bare.photos.iterdir())
    bare.build(labels=bare.labels)
    bare.renumber()
    bare.build()
    assert bare.red_labels() == RENUMBERED


DISKS = {
    "local": {},
    "creation time for change time": {"st_ctime_ns": 123456789},
    "no change time and no inode": {"st_ctime_ns": 10**18, "st_ino": 0},
}


@pytest.fixture
def disk(monkeypatch):
    """Makes files' `stat` say what another kind of disk would."""

    def mount(**fields):
        def stat(path):
            real = os.stat(path)  # noqa: PTH116
            return SimpleNamespace(**{name: getattr(real, name) for name in dir(real) if name[:3] == "st_"} | fields)

        monkeypatch.setattr(folders, "os", SimpleNamespace(**vars(os) | {"stat": stat}))

    return mount


@pytest.mark.parametrize("kind", DISKS)
def test_two_files_of_one_size_and_time_swap_names(bare, disk, kind):
    disk(**DISKS[kind])
    as_from_an_archive(bare.photos.iterdir())
    bare.build(labels=bare.labels)
    for old, new in (("1.png", "x"), ("2.png", "1.png"), ("x", "2.png")):
        (bare.photos / old).rename(bare.photos / new)
    bare.build()
    assert bare.red_labels() == AS_BUILT | red({"a/1.png": 2, "a/2.png": 1})
    stored = bare.rows("select count(*) from stored.photos")
    bare.build()
    assert bare.rows("select count(*) from stored.photos") == stored


def test_a_file_is_replaced_by_a_stranger_of_its_size_and_time(bare):
    as_from_an_archive([bare.photos / "1.png", stranger := draw(bare.root / "x.png", 9)])
    bare.build(labels=bare.labels)
    stranger.replace(bare.photos / "1.png")
    assert bare.build().labels_set_aside == 2


def test_a_network_disk_that_numbers_its_files_anew_is_not_read_again(library, disk, monkeypatch):
    disk(st_ino=7)
    monkeypatch.setattr("affordex.features.images.photos.identify", pytest.fail)
    assert library.build().already_done == 4


def test_labels_that_come_again_after_a_renumbering_are_read_by_their_own_numbering(library):
    library.renumber()
    for folder in (library.photos, library.photos, None):
        summary = build(folder, store=library.store, labels=library.labels)
        assert (summary.photos, summary.missing, summary.pairs_added, summary.pairs_changed) == (4, 0, 0, 0)
        assert library.red_labels() == RENUMBERED
    library.build(labels=write_labels(library.labels, {f"{seed - 1}.png": seed for seed in range(1, 5)}))
    assert library.red_labels() == RENUMBERED
    with pytest.raises(AffordexError, match="mix old names"):
        library.build(labels=write_labels(library.labels, {"1.png": 1, "3.png": 4}))


@pytest.mark.parametrize(("format", "name"), [("PNG", "2.png"), ("JPEG", "2.png"), ("JPEG", "other.jpg")])
def test_a_picture_that_is_saved_again_keeps_its_labels_and_marks(library, format, name):
    library.mark("2.png")
    save_again(library.photos / "2.png", library.photos / name, format)
    summary = library.build()
    assert (summary.built, summary.missing, summary.labels_set_aside) == (1, 0, 0)
    assert library.red_labels()[f"a/{name}"] == blocks(2)["red"]
    on_boxes = "select file_name, class, verdict from marks join boxes using (photo_id, box_id)"
    assert library.rows(on_boxes) == [(name, "green", "wrong")]


def test_a_model_has_seen_a_picture_in_every_file_of_it_and_no_other_picture_at_its_path(library):
    library.build(dataset="unlabelled")
    images = lambda: dict(library.rows("select file_name, image_id from photos where dataset = 'unlabelled'"))  # noqa: E731
    seen = set(images().values())
    for format in ("BMP", "JPEG"):
        save_again(library.photos / "2.png", format=format)
        draw(library.photos / "3.png", 9)
        library.build(dataset="unlabelled")
    found = with_other_files(Store.open(library.store), seen)
    assert {name for name, image in images().items() if image in found} == {"1.png", "2.png", "4.png"}


def test_a_photo_that_is_saved_again_stays_seen_in_training_and_with_its_fold(library):
    for name, folds in (("whole", {}), ("split", {"folds": 2})):
        train("context", name=name, store=library.store, preset="quick", **folds)
    image = "select image_id from photos where file_name = '2.png'"
    [(old,)] = library.rows(image)
    save_again(library.photos / "2.png")
    library.build()
    assert set(score(store=library.store, model="whole").task_ap["photos_seen_in_training"]) == {4}
    store, [(new,)] = Store.open(library.store), library.rows(image)
    split = load_scorer(store, "split", listed(store, Dataset)["default"].features, by_folds=True)
    assert split.scorer._folds[new] == split.scorer._folds[old] and new not in split.trained_on


def test_a_store_without_signatures_gets_them_at_its_next_build(library):
    shutil.rmtree(library.store / "signatures")
    library.build()
    save_again(library.photos / "2.png")
    assert library.build().labels_set_aside == 0


CHANGES = {
    "replaced": lambda path: draw(path, 9),
    "resized": lambda path: Image.open(path).resize((48, 16)).save(path),
    "cropped": lambda path: Image.open(path).crop((8, 0, 96, 32)).save(path),
    "emptied": lambda path: path.write_bytes(b""),
}


@pytest.mark.parametrize("change", CHANGES)
def test_the_labels_of_a_replaced_file_are_set_aside_until_its_picture_returns(library, change):
    library.score()
    path = library.photos / "2.png"
    original = path.read_bytes()
    CHANGES[change](path)
    assert library.build().labels_set_aside == 2
    assert status(library.store).datasets.select("labels", "set_aside").row(0) == (6, 2)
    assert set(library.red_labels()) == {"a/1.png", "a/3.png", "a/4.png"}
    assert library.red_ap() == (1, 3, 0)
    assert not forget("missing", store=library.store)

    path.write_bytes(original)
    summary = library.build()
    assert (summary.built, summary.labels_set_aside, library.red_labels()) == (0, 0, AS_BUILT)
    assert library.red_ap() == (1, 4, 0)


def test_labels_that_are_set_aside_apply_on_import_or_on_request(library, affordex):
    draw(library.photos / "1.png", 9)
    CHANGES["resized"](library.photos / "2.png")
    CHANGES["cropped"](library.photos / "3.png")
    assert "Set aside 6 labels" in affordex("build", library.photos, "--store", library.store).stderr
    assert library.build(labels=write_labels(library.labels, {"1.png": 9})).labels_set_aside == 4
    with pytest.raises(AffordexError, match=r"3\.png was cropped"):
        library.build(reapply_labels=True)
    assert library.build(library.photos / "2.png", reapply_labels=True).labels_set_aside == 2
    halved = [value / 2 for value in blocks(2)["red"]]
    assert library.red_labels() == red({"a/1.png": 9, "a/4.png": 4}) | {"a/2.png": halved}


def test_an_upload_that_completes_gets_the_labels_that_named_it(bare):
    whole = (bare.photos / "2.png").read_bytes()
    (bare.photos / "2.png").write_bytes(whole[:-60])
    assert bare.build(labels=bare.labels).failed == 1
    (bare.photos / "2.png").write_bytes(whole)
    bare.build()
    assert bare.red_labels() == AS_BUILT


@pytest.mark.parametrize("with_labels", [False, True])
def test_a_copied_library_has_one_entry_a_photo(library, with_labels):
    copy = shutil.copytree(library.photos, library.root / "b")
    library.build(copy, labels=library.labels if with_labels else None)
    shutil.rmtree(library.photos)
    assert library.red_labels() == red({f"b/{seed}.png": seed for seed in range(1, 5)})
    assert library.rows("select count(*) from photos") == [(4,)]
    assert not verify(library.store).findings


def test_a_copy_that_was_built_beside_its_original_inherits_the_labels(library):
    shutil.copytree(library.photos, library.root / "b")
    assert library.build(library.root).photos == 8
    shutil.rmtree(library.photos)
    assert library.build(library.root / "b").photos == 4
    assert library.red_labels() == red({f"b/{seed}.png": seed for seed in range(1, 5)})
    assert library.rows("select count(*) from photos") == [(4,)]
    forget("photo", "1.png", store=library.store)
    assert library.rows("select count(distinct image_id) from stored.signatures") == [(3,)]


def test_twins_with_other_labels_stay_two_photos(library):
    copy = shutil.copytree(library.photos, library.root / "b")
    library.build(copy, labels=write_labels(library.root / "b.json", {f"{n}.png": n + 10 for n in range(1, 5)}))
    assert library.red_labels() == AS_BUILT | red({f"b/{n}.png": n + 10 for n in range(1, 5)})


def test_labels_for_one_folder_never_reach_a_namesake_in_another(library):
    draw(library.root / "b/1.png", 11)
    labels = write_labels(library.root / "b.json", {"1.png": 11, "2.png": 12})
    for _ in range(2):
        assert library.build(library.root / "b", labels=labels).missing == 1
    library.build(draw(library.root / "c/2.png", 22).parent)
    assert library.red_labels() == AS_BUILT | red({"b/1.png": 11, "2.png": 12})
    library.build(draw(library.root / "b/2.png", 12).parent)
    assert library.red_labels() == AS_BUILT | red({"b/1.png": 11, "b/2.png": 12})


def test_one_file_of_labels_may_serve_two_folders_in_turn(bare):
    write_labels(bare.labels, {f"{seed}.png": seed for seed in range(1, 5)} | draw_folder(bare.root / "b", range(5, 7)))
    for folder in ("a", "b", "a"):
        bare.build(bare.root / folder, labels=bare.labels)
    assert bare.red_labels() == AS_BUILT | red({"b/5.png": 5, "b/6.png": 6})


def test_deleted_files_are_counted_alike_come_back_free_and_are_forgotten_at_once(library):
    (library.photos / "bad.png").write_text("no photo")
    library.build()
    library.score()
    (library.photos / "bad.png").unlink()
    away = (library.photos / "2.png").rename(library.root / "away")
    summary, store = library.build(), Store.open(library.store)
    counts = overview(store).datasets[0]
    assert (summary.missing, summary.failed) == (counts.missing, counts.failed) == (2, 0)
    assert status(library.store).datasets.select("photos", "missing", "failed").row(0) == (3, 2, 0)
    assert (
        len(find("red", store=library.store, model="clip").matches) == Gallery(store).page("default", 0, 9).total == 3
    )
    assert library.red_ap() == library.score() == (pytest.approx(76 / 101), 4, 1)

    away.rename(library.photos / "2.png")
    assert (library.build().built, library.red_ap()) == (0, (1, 4, 0))
    (library.photos / "2.png").unlink()
    library.build()
    assert len(forget("missing", store=library.store).photos) == 2
    assert (library.build().missing, library.red_ap()) == (0, (1, 3, 0))


@pytest.mark.parametrize("moment", ["Reading", "Building"])
def test_a_drive_that_goes_away_leaves_an_incomplete_build(bare, moment):
    draw_folder(bare.photos, range(5, 20))

    class Unplugged(Stages):
        def progress(self, name, done, total):
            if name == moment and bare.photos.exists():
                bare.photos.rename(bare.root / "away")

    with pytest.raises(AffordexError, match="incomplete"):
        bare.build(stages=Unplugged())
    assert "went away" in status(bare.store).unfinished_builds["incomplete"].item()
    assert not bare.rows("from failures")
    (bare.root / "away").rename(bare.photos)
    assert bare.build().built == 19
    assert status(bare.store).unfinished_builds.is_empty()


def test_nothing_in_a_store_or_the_cache_is_a_photo(library, monkeypatch):
    draw(library.store / "derived/thumbnails/x.jpg", 7)
    draw(library.root / "cache/samples/y.png", 8)
    with monkeypatch.context() as patch:
        patch.setattr("affordex.features.images.folders.cache_root", lambda: library.root / "cache")
        assert library.build(library.root).photos == 4


def test_a_folder_that_is_reached_through_a_link_is_the_same_photos(bare):
    (bare.root / "albums").mkdir()
    (bare.root / "albums/link").symlink_to(bare.photos)
    bare.build(bare.root / "albums")
    for folder in (bare.photos, bare.root / "albums/link", bare.root / "albums"):
        assert bare.build(folder).already_done == 4
    assert bare.rows("select count(*) from stored.photos") == [(4,)]
