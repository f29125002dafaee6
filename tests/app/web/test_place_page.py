"""The address holds what is open and how far a list was read, and Back returns there."""

import re

import pytest

from ...browsing import CAMERAS

expect = pytest.importorskip("playwright.sync_api").expect

RED = "?q=red&model=clip"


@pytest.fixture
def store(shelf):
    return shelf


def show_more(tab, *counts):
    for count in counts:
        tab.get_by_role("button", name="Show more").click()
        expect(tab.locator(".card")).to_have_count(count)


def test_an_open_photo_has_an_address_and_back_closes_it(tab, visit):
    visit(RED)
    grid = tab.url
    tab.get_by_label(re.compile("Open .*002.png")).click()
    tab.keyboard.press("ArrowRight")
    expect(tab.locator("dialog h2")).to_contain_text("003.png")
    opened = tab.url
    tab.go_back()
    expect(tab.locator("dialog")).to_have_count(0)
    assert tab.url == grid
    expect(tab.get_by_label(re.compile("Open .*003.png"))).to_be_focused()

    tab.goto(opened)
    expect(tab.locator("dialog h2")).to_contain_text("003.png")
    expect(tab.locator("dialog .why")).to_have_count(1)
    tab.keyboard.press("Escape")
    expect(tab).to_have_url(grid)


def test_back_returns_to_how_far_a_list_was_read_and_a_failure_takes_none_of_it(tab, visit, hold):
    visit(RED)
    show_more(tab, 48, 96)
    search = hold("search")
    tab.get_by_role("button", name="Show more").click()
    search().abort()
    expect(tab.locator(".notice")).to_contain_text("does not answer")
    expect(tab.locator(".card")).to_have_count(96)

    place = tab.evaluate("scrollY")
    assert place > 2000
    tab.get_by_label("Task", exact=True).evaluate("input => { input.value = 'blue'; input.form.requestSubmit(); }")
    expect(tab.locator(".card")).to_have_count(24)
    for step in (tab.go_back, tab.reload):
        step()
        expect(tab.locator(".card")).to_have_count(96)
        tab.wait_for_function("place => scrollY === place", arg=place)


def test_the_viewer_goes_through_every_photo_and_runs_list_every_case(tab, visit):
    for shown, following in ((24, [25]), (96, [97, 98, 99])):
        visit(f"?shown={shown}")
        tab.locator(".opens").nth(shown - 1).click()
        for number in following:
            tab.keyboard.press("ArrowRight")
            expect(tab.locator("dialog header")).to_have_text(f"{number} of 99")
    expect(tab.get_by_label("Next photo")).to_be_disabled()

    visit("?view=runs&run=weak&shown=384")
    show_more(tab, 396)
    expect(tab.get_by_role("button", name="Show more")).to_have_count(0)


def test_leaving_closes_a_dropped_photo_and_stops_the_webcam(tab, visit, drop, built_shelf):
    tab.route("**/api/look*", lambda route: None)
    visit()
    expect(tab.locator(".card")).to_have_count(24)
    for leave in (tab.go_back, *(tab.get_by_role("link", name=name).click for name in ("Affordex", "Search"))):
        drop(built_shelf.photos / "000.png")
        expect(tab.get_by_text("Asking about your photo")).to_be_visible()
        leave()
        expect(tab.locator(".card")).to_have_count(24)

        tab.get_by_label("Ask about the webcam").click()
        track = tab.locator("video").evaluate_handle("video => video.srcObject.getTracks()[0]")
        leave()
        expect(tab.locator(".card")).to_have_count(24)
        assert track.evaluate("track => track.readyState") == "ended"


def test_chosen_values_filter_every_list_and_the_address_holds_them(tab, visit, api):
    def numbers():
        return {int(name[-7:-4]) % 3 for name in tab.locator(".card .file-name").all_text_contents()}

    visit()
    tab.get_by_role("button", name="Filter").click()
    tab.get_by_label(CAMERAS[1]).check()
    expect(tab.locator(".summary")).to_contain_text("33 photos")
    assert numbers() == {1}
    tab.get_by_role("group", name="camera").get_by_label("none").check()
    tab.get_by_label("Model").select_option("clip")
    tab.get_by_label("Task", exact=True).fill("red")
    tab.keyboard.press("Enter")
    tab.reload()
    expect(tab.locator(".summary")).to_contain_text("of 66 photos")
    assert numbers() == {1, 2}

    tab.locator(".opens").first.click()
    tab.get_by_label("Box", exact=True).select_option(index=2)
    tab.get_by_role("button", name="More like this").click()
    tab.reload()
    expect(tab.locator(".summary")).to_contain_text(re.compile("More like this.*001.png.*of 66 photos"))
    assert numbers() == {1, 2}
    expect(tab.locator(".card .box").first).to_have_attribute("style", re.compile("left: 58.3"))

    for where in ("camera = 'Pixel 8'", '"1 = 1"', '{"1 = 1 or camera": ["x"]}'):
        assert api.get("/api/photos", params={"dataset": "default", "where": where}).is_client_error


def test_an_unknown_dataset_is_said_to_be_one(tab, visit):
    visit("?dataset=nope")
    expect(tab.locator(".state h2")).to_have_text("There is no dataset named “nope”")
    tab.get_by_role("link", name="default").click()
    expect(tab.locator(".card")).to_have_count(24)


def test_a_run_that_is_replaced_gets_new_figures_with_its_new_boxes(tab, visit, import_boxes, store):
    visit("?view=runs&run=weak")
    expect(tab.locator(".card")).to_have_count(12)
    import_boxes([(0, 1, [50, 2, 15, 15], 0.9), *((0, 1, [n, 50, 9, 9], 0.001) for n in range(99))], "weak", store)
    tab.get_by_label("weak, background").click()
    expect(tab.locator(".headline strong")).to_have_text("0.0 mAP@0.5")
    expect(tab.locator(".card .prediction")).to_have_text(["0.90"])
    tab.locator(".opens").click()
    tab.get_by_label("Draw the faint boxes too").check()
    expect(tab.locator("dialog .prediction")).to_have_count(100)
