import base64
import re
import shutil

import pytest
from affordex.domain.ids import file_id
from affordex.pipelines.find import find

expect = pytest.importorskip("playwright.sync_api").expect

DROP = """([name, content]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt(0))], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def in_pixels(box, width):
    """Where a box is drawn, in the pixels of a photo of that width."""
    drawn, sheet = box.bounding_box(), box.locator("xpath=ancestor::*[@class='sheet']").bounding_box()
    sides = drawn["x"] - sheet["x"], drawn["y"] - sheet["y"], drawn["width"], drawn["height"]
    return [side * width / sheet["width"] for side in sides]


def teach(tab, tool, purposes=""):
    tab.get_by_label("Name").fill(tool)
    tab.get_by_label("What it is for").fill(purposes)
    tab.get_by_role("button", name="Teach").click()
    expect(tab.locator(".notice")).to_contain_text("Taught")


def test_a_typed_task_draws_finds_boxes_and_the_address_holds_it(tab, visit, store, built):
    visit()
    expect(tab.locator(".name")).to_have_text([f"{built.markup}.jpg", "coffee.png"])
    tab.keyboard.type("drink coffee\n")
    best = find("drink coffee", store=store).matches[0]
    expect(tab.locator(".why").first).to_have_text(f"{best.score:.2f} {best.reason}")
    assert in_pixels(tab.locator(".box.best").first, 600) == pytest.approx([best.x, best.y, best.w, best.h], abs=1)
    expect(tab.locator(".card img").first).to_have_js_property("naturalWidth", 480)

    tab.get_by_label("Dataset").select_option("labelled")
    tab.get_by_label("Model").select_option("clip")
    assert tab.url.endswith("/?q=drink+coffee&dataset=labelled&model=clip")
    tab.reload()
    expect(tab.locator(".why").first).to_contain_text(find("drink coffee", store=store, model="clip").matches[0].reason)
    tab.go_back()
    expect(tab.locator(".why").first).to_contain_text(best.reason)


def test_empty_loading_and_failed_searches_say_what_to_do(tab, visit, built, serve, tmp_path):
    visit("?q=cut a rope")
    expect(tab.locator(".state")).to_contain_text(re.compile("Nothing in 2 photos suits.*Looked for"))
    held = []
    tab.route("**/api/search*", lambda route: held.append(route), times=1)
    tab.get_by_label("Task", exact=True).fill(built.markup)
    tab.keyboard.press("Enter")
    expect(tab.locator(".state")).to_contain_text("Searching")
    while not held:
        tab.wait_for_timeout(10)
    held[0].continue_()
    expect(tab.locator(".state h2")).to_contain_text(built.markup)
    tab.route("**/api/search*", lambda route: route.abort())
    visit("?q=cup")
    expect(tab.get_by_role("alert")).to_contain_text("Check that affordex serve is still running")
    tab.unroute_all()
    tab.get_by_role("button", name="Try again").click()
    expect(tab.locator(".name").first).to_contain_text("coffee.png")

    tab.goto(str(serve(tmp_path / "none").base_url))
    for view, advice in (
        ("Search", "affordex build"),
        ("Teach", "Box the"),
        ("Runs", "affordex score"),
        ("Store", "demo"),
    ):
        tab.get_by_role("link", name=view).first.click()
        expect(tab.locator(".state").first).to_contain_text(advice)


def test_a_spoken_task_is_searched(tab, visit, browser, data):
    shutil.copy(data / "speech/librivox-0880.wav", browser.speech)
    visit()
    tab.get_by_label("Say the task").click()
    expect(tab).to_have_url(re.compile(r"\?q=.*young\+man"))


def test_a_dropped_photo_is_asked_about_and_a_drawn_box_teaches(tab, visit, store, built, rows):
    cup = built.photos / "coffee.png"
    visit("?q=drink coffee")
    expect(tab.locator(".card").first).to_be_visible()
    tab.evaluate(DROP, ["mine.png", base64.b64encode(cup.read_bytes()).decode()])
    expect(tab.locator("aside .why").first).to_contain_text(re.compile("cup|mug"))
    assert not (store / "kept").exists()

    sheet = tab.locator(".sheet").bounding_box()
    for act, x, y in ((tab.mouse.down, 410, 300), (tab.mouse.up, 170, 15)):
        tab.mouse.move(sheet["x"] + x * sheet["width"] / 600, sheet["y"] + y * sheet["height"] / 400)
        act()
    teach(tab, "ZX-81", "calibrate the rig")
    assert rows(store, "select x, y, w, h from enrolments") == [pytest.approx((170, 15, 240, 285), abs=1.5)]
    assert (store / "kept" / file_id(cup) / "mine.png").read_bytes() == cup.read_bytes()
    tab.get_by_label("Task", exact=True).fill("calibrate the rig")
    tab.get_by_role("button", name="Search").click()
    expect(tab.locator("aside .why").first).to_contain_text("ZX-81")


def test_the_webcam_is_asked_about_and_let_go(tab, visit):
    visit("?q=drink coffee")
    tab.get_by_label("Ask about the webcam").click()
    expect(tab.locator("aside .why").first).to_contain_text(re.compile("cup|mug"))
    track = tab.locator("video").evaluate_handle("video => video.srcObject.getTracks()[0]")
    tab.get_by_role("button", name="Hold this frame").click()
    expect(tab.locator("aside h2").first).to_have_text("webcam.jpg")
    assert track.evaluate("track => track.readyState") == "ended"


def test_a_clicked_box_teaches_the_next_search_until_it_is_removed(tab, visit, store, built, rows):
    visit()
    tab.get_by_label("Open coffee.png").click()
    expect(tab.locator(".box.proposed").first).to_be_attached()
    sheet = tab.locator("dialog .sheet").bounding_box()
    taken = []
    for x, y in ((290, 160), (290, 160), (375, 195)):
        tab.mouse.click(sheet["x"] + sheet["width"] * x / 600, sheet["y"] + sheet["height"] * y / 400)
        taken.append(clicked := in_pixels(tab.locator(".box.chosen"), 600))
    assert taken[0] != taken[1]
    assert pytest.approx(clicked, abs=1) in [list(box) for box in rows(store, "select x, y, w, h from proposals")]
    teach(tab, built.markup, "calibrate the rig\nhold the flux")
    assert rows(store, "select purposes from enrolments") == [(["calibrate the rig", "hold the flux"],)]

    tab.get_by_role("link", name="Teach").click()
    expect(tab.locator(".tools h3")).to_have_text(built.markup)
    tab.get_by_role("link", name="hold the flux").click()
    expect(tab.locator(".why").first).to_contain_text(built.markup)
    assert in_pixels(tab.locator(".box.best").first, 600) == pytest.approx(clicked, abs=30)
    tab.go_back()
    tab.once("dialog", lambda question: question.accept())
    tab.get_by_role("button", name="Remove").click()
    expect(tab.get_by_text("No tool has been taught yet")).to_be_visible()


def test_the_keyboard_alone_marks_and_chooses_a_box(tab, visit, store, rows):
    def reach(label):
        for _ in range(40):
            tab.keyboard.press("Tab")
            if tab.evaluate("document.activeElement.ariaLabel") == label:
                return
        pytest.fail(f"Tab does not reach {label}")

    def press_to_mark(label):
        reach(label)
        with tab.expect_response("**/api/marks"):
            tab.keyboard.press("Space")
        return rows(store, "select task, file_name, verdict from marks")

    visit("?q=drink coffee")
    expect(tab.locator(".card").first).to_be_visible()
    assert press_to_mark("Mark result 1 right") == [("drink coffee", "coffee.png", "right")]
    assert press_to_mark("Mark result 1 wrong") == [("drink coffee", "coffee.png", "wrong")]
    expect(tab.get_by_label("Mark result 1 wrong")).to_have_attribute("aria-pressed", "true")
    reach("Open coffee.png")
    tab.keyboard.press("Enter")
    assert press_to_mark("Mark result 1 wrong") == []
    reach("Box")
    tab.keyboard.press("ArrowDown")
    assert in_pixels(tab.locator(".box.chosen"), 600) == in_pixels(tab.locator("dialog .box.best"), 600)
    tab.keyboard.press("Escape")
    expect(tab.get_by_label("Open coffee.png")).to_be_focused()
    tab.keyboard.press("/")
    expect(tab.get_by_label("Task", exact=True)).to_be_focused()


def test_a_cross_changes_the_next_search_until_it_is_taken_back(tab, visit):
    visit("?q=cup")
    with tab.expect_response("**/api/marks"):
        tab.get_by_label("Mark result 1 wrong").click()
    tab.get_by_role("button", name="Search").click()
    expect(tab.locator(".state")).to_contain_text("Nothing in 2 photos suits")
    tab.get_by_role("link", name="Teach").click()
    with tab.expect_response("**/api/marks"):
        tab.get_by_role("button", name="Undo the mark").click()
    visit("?q=cup")
    expect(tab.locator(".why").first).to_contain_text("cup")
