"""Getting photos into a store, from the page or by the commands that it prints, and what the view Store then says."""

import re
import shlex
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from affordex.app.cli import app
from affordex.pipelines.build import build
from affordex.pipelines.score import score
from affordex.pipelines.stages import Stages
from affordex.pipelines.upkeep.verify import verify

from ...browsing import paint, squares

expect = pytest.importorskip("playwright.sync_api").expect

DATASET = "Jo's $HOME shed"


@pytest.fixture
def store(tmp_path):
    return tmp_path / "my store"


@pytest.fixture
def shed(store, tmp_path):
    """A dataset of one painted photo."""
    build(paint(tmp_path / "first", [0]), store=store, dataset=DATASET, **squares())


@pytest.fixture
def paste(tmp_path, monkeypatch):
    """Runs a command that the page prints in some folder. The models of this process are loaded already."""

    def run(code, folder=tmp_path):
        program, *arguments = shlex.split(code.text_content())
        assert program == "affordex"
        monkeypatch.chdir(folder)
        # On the main thread, the command would take over Ctrl-C.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(app, arguments, standalone_mode=False).result()

    return run


def test_the_command_and_the_buttons_of_an_empty_store_fill_it(tab, visit, paste, samples, tmp_path):
    (folder := tmp_path / "one").mkdir()
    shutil.move(samples / "coffee.png", folder)
    visit()
    paste(tab.locator(".state code").first, folder)
    expect(tab.locator(".card .name")).to_have_text("coffee.png")

    tab.get_by_role("link", name="Store").click()
    with tab.expect_file_chooser() as chooser:
        tab.get_by_role("button", name="Add photos").click()
    chooser.value.set_files(samples / "chelsea.png")
    tab.get_by_label("Add to").fill("pets")
    tab.keyboard.press("Enter")
    tab.get_by_role("button", name="Show them").click()
    tab.get_by_label("Task", exact=True).fill("cat")
    tab.keyboard.press("Enter")
    expect(tab.locator(".why b").first).to_have_text(re.compile("cat|kitten"))


def test_a_dropped_folder_is_added_with_progress_and_goes_on_after_a_failure(
    tab, visit, drop, hold, shed, store, tmp_path, rows
):
    folder = paint(tmp_path / "holiday", range(4))
    paint(folder / "day 2", [4])
    (folder / "cut.png").write_bytes((folder / "001.png").read_bytes()[:200])
    for name, text in {"empty.jpg": "", "words.jpg": "words", "notes.txt": "words", ".hidden.jpg": "words"}.items():
        (folder / name).write_text(text)
    with (folder / "huge.jpg").open("wb") as file:
        file.truncate(50_000_001)
    visit()
    expect(tab.locator(".card")).to_have_count(1)
    drop(folder)
    panel, first = tab.get_by_label("Adding photos"), hold(r"uploads/\w+/build")
    expect(panel).to_contain_text(re.compile("Add 9 photos.*1 other file will be left out"))
    tab.keyboard.press("Enter")
    request, second = first(), hold(r"uploads/\w+/build")
    request.continue_()
    expect(panel).to_contain_text("1 of 9 photos added, 1 there already. Keep this tab open")
    expect(tab.locator(".card")).to_have_count(2)

    second().fetch()
    second().abort()
    expect(panel.get_by_role("alert")).to_contain_text("does not answer")
    tab.get_by_role("button", name="Go on").click()
    expect(panel.get_by_role("status")).to_have_text("4 of 9 photos added, 1 there already, 4 failed.")
    expect(panel.locator("li")).to_contain_text(
        ["cut.png cannot", "empty.jpg is empty", "limit of 50 MB", "words.jpg cannot"]
    )
    expect(tab.locator(".card")).to_have_count(5)
    shutil.rmtree(folder)
    assert rows(store, "select count(distinct photo_id) from boxes") == [(5,)]
    assert len([file for file in (store / "uploads").rglob("*") if file.is_file()]) == 4
    assert not verify(store).findings


def test_several_photos_are_offered_to_a_dataset_and_an_empty_file_is_named(tab, visit, drop, shed, tmp_path):
    (tmp_path / "empty.jpg").touch()
    visit()
    expect(tab.locator(".card")).to_have_count(1)
    drop(tmp_path / "empty.jpg")
    expect(tab.locator(".notice")).to_have_text("empty.jpg is empty. Choose another photo.")
    drop(*paint(tmp_path / "three", [1, 2, 3]).iterdir())
    expect(tab.get_by_label("Add to")).to_have_value(DATASET)
    tab.keyboard.press("Enter")
    expect(tab.locator(".card")).to_have_count(4)


def test_an_upload_stays_in_its_folder_and_namesakes_both_stay(api, shed, store, tmp_path, rows):
    upload = f"/api/uploads/{'a' * 16}"
    for photo in sorted(paint(tmp_path / "two", [1, 2]).iterdir()):
        sent = api.post(
            f"{upload}/files", params={"dataset": DATASET, "name": "../../a.png"}, content=photo.read_bytes()
        )
        assert sent.json() is True
    assert api.post(f"{upload}/build", params={"dataset": DATASET}).json() == 2
    added = rows(store, "select path from photos where file_name like 'a%'")
    assert sorted(path for (path,) in added) == sorted(map(str, (store / "uploads" / ("a" * 16)).iterdir()))
    assert "is empty" in api.post("/api/look", content=b"").json()["detail"]


def test_a_file_that_is_no_photo_counts_as_failed_until_the_printed_command_retries_it(
    tab, visit, paste, store, tmp_path
):
    folder = paint(tmp_path / "seven", range(6))
    (folder / "006.png").write_text("words")
    build(folder, store=store, dataset=DATASET, **squares())
    visit("?view=store")
    expect(tab.locator(".builds li")).to_contain_text("6 of 7 photos, 1 failed")
    counts = tab.get_by_role("table", name="Datasets").locator("td")
    expect(counts).to_contain_text([DATASET, "6", "6", "12", "0", "0", "0", "0", "1"])
    causes = [str(folder / "006.png"), "not an image in a known format"]
    expect(tab.get_by_role("table", name="Failures").locator("td")).to_contain_text(causes)
    paint(folder, [6])
    paste(tab.get_by_text("--retry-failed"))
    expect(tab.get_by_text("None: every file could be read")).to_be_visible()


def test_an_interrupted_build_shows_as_stopped_and_the_printed_command_ends_it(tab, visit, paste, store, tmp_path):
    seen = threading.Event()

    class Interrupted(Stages):
        def progress(self, activity, done, total):
            if activity == "Building":
                seen.wait(180)
                raise KeyboardInterrupt

    with ThreadPoolExecutor(1) as thread:
        thread.submit(
            build, paint(tmp_path / "six", range(6)), store=store, dataset=DATASET, stages=Interrupted(), **squares()
        )
        visit("?view=store")
        try:
            expect(tab.locator(".builds .running")).to_contain_text("0 of 6 photos")
        finally:
            seen.set()
    paste(tab.locator(".builds .stopped code"))
    expect(tab.locator(".builds .finished")).to_contain_text("6 of 6 photos")


def test_a_run_without_labels_is_not_offered(tab, visit, shed, store):
    score(DATASET, store=store, tasks=["cup"])
    visit("?view=runs")
    expect(tab.locator(".state h2")).to_have_text("No run is on a dataset with labels")
    expect(tab.get_by_label("Run", exact=True)).to_have_count(0)
