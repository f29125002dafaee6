import os
import shutil

import pytest
from affordex.domain.errors import AffordexError
from affordex.features.images.folders import list_photos
from affordex.pipelines.build import build


def folder_with(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def names_in(folder):
    return [file.file_name for file in list_photos(folder)]


def test_litter_and_pipes_are_not_photos(tmp_path):
    litter = ["._a.jpg", "Thumbs.db", "@eaDir/a.jpg/SYNOPHOTO_THUMB_M.jpg", "$RECYCLE.BIN/b.jpg", ".@__thumb/a.jpg"]
    folder_with(tmp_path, "A.JPG", "trip.jpg/a.heic", "b/a.heic", "__MACOSX/a.png", "jpg", *litter)
    os.mkfifo(tmp_path / "pipe.jpg")
    assert names_in(tmp_path) == ["A.JPG", "b/a.heic", "trip.jpg/a.heic"]


def test_links_are_followed_once_and_a_loop_ends(tmp_path):
    root = folder_with(tmp_path, "photos/z/a.jpg", "outside/b.jpg") / "photos"
    for name, target in {"z/loop": root, "again": root / "z", "more": tmp_path / "outside", "self": "self"}.items():
        (root / name).symlink_to(target)
    assert names_in(root) == ["more/b.jpg", "z/a.jpg"]


def test_an_unreadable_subfolder_is_named_and_the_rest_is_listed(tmp_path, monkeypatch):
    # Permissions do not bind root, whom tests often run as.
    def scandir(folder, real=os.scandir):
        if folder.endswith("private"):
            raise PermissionError(13, "Permission denied")
        return real(folder)

    warnings = []
    folder_with(tmp_path, "a.jpg", "private/b.jpg")
    monkeypatch.setattr(os, "scandir", scandir)
    monkeypatch.setattr(
        "affordex.features.images.folders.log.warning", lambda text, *parts: warnings.append(text % parts)
    )
    assert names_in(tmp_path) == ["a.jpg"]
    assert warnings == [f"Skipped the folder '{tmp_path}/private': Permission denied."]
    with pytest.raises(AffordexError, match="cannot be read"):
        list_photos(tmp_path / "private")


def test_a_missing_or_empty_folder_is_refused(tmp_path):
    with pytest.raises(AffordexError, match="There is no folder"):
        list_photos(tmp_path / "gone")
    with pytest.raises(AffordexError, match="There is no photo under"):
        list_photos(tmp_path)


def test_a_name_that_is_not_utf8_is_one_failure_and_the_build_finishes(samples, tmp_path, rows):
    shutil.copy(samples / "coffee.png", samples / os.fsdecode(b"caf\xe9.png"))
    (samples / "coffee.png").rename(samples / "café.png")
    (samples / "astronaut.png").unlink()
    assert build(samples, store=tmp_path / "store", encoders=["regions"]).built == 2
    [(path, message)] = rows(tmp_path / "store", "select path, message from failures")
    assert path.endswith("caf\\xe9.png")
    assert "not valid UTF-8" in message
