from datetime import timedelta

import pytest
from affordex.pipelines.page.additions import build_upload, receive
from affordex.pipelines.page.gallery import Gallery
from affordex.pipelines.upkeep.compact import compact
from affordex.store.tables import Store
from kills_world import draw_folder

UPLOAD = "a" * 16


@pytest.mark.parametrize("then", ["a day passes", "compact after an hour"])
def test_files_whose_build_never_came_go_after_the_grace_period(store, rebuild, tmp_path, monkeypatch, then):
    def uploaded():
        return sorted(file.name for file in (store / "uploads" / UPLOAD).iterdir())

    gallery = Gallery(Store.open(store))
    draw_folder(tmp_path / "more", [6, 7])
    receive(gallery, UPLOAD, "shed", "6.png", (tmp_path / "more/6.png").read_bytes())
    build_upload(gallery, UPLOAD, "shed")
    assert not gallery.store.stored("receiving")
    receive(gallery, UPLOAD, "shed", "7.png", (tmp_path / "more/7.png").read_bytes())
    rebuild("attic")
    compact(store, grace_hours=0)
    assert uploaded() == ["6.png", "7.png"]
    later = gallery.store.now() + timedelta(hours=25 if then == "a day passes" else 1)
    monkeypatch.setattr(Store, "now", lambda _: later)
    if then == "a day passes":
        rebuild("attic")
    else:
        compact(store, grace_hours=0)
    assert uploaded() == ["6.png"]
    assert not gallery.store.stored("receiving")
