import re
import shutil

import pytest
from affordex.domain.ids import file_id
from affordex.pipelines.enroll import enroll
from affordex.pipelines.find import find
from affordex.pipelines.tasks import set_task, show_task
from PIL import Image

expect = pytest.importorskip("playwright.sync_api").expect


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
    expect(tab.locator(".why").first).to_have_text(f"{best.object} {best.score:.2f}{best.reason}")
    assert in_pixels(tab.locator(".box.best").first, 600) == pytest.approx([best.x, best.y, best.w, best.h], abs=1)
    expect(tab.locator(".card img").first).to_have_js_property("naturalWidth", 480)

    tab.get_by_label("Dataset").select_option("labelled")
    tab.get_by_label("Model").select_option("clip")
    assert tab.url.endswith("/?q=drink+coffee&dataset=labelled&model=clip")
    tab.reload()
    expect(tab.locator(".why").first).to_contain_text(find("drink coffee", store=store, model="clip").matches[0].reason)
    tab.go_back()
    expect(tab.locator(".why").first).to_contain_text(best.reason)


def test_empty_loading_and_failed_searches_say_what_to_do(tab, visit, hold, built, serve, tmp_path):
    visit("?q=cut a rope")
    expect(tab.locator(".state")).to_contain_text("Nothing in 2 photos suits")
    expect(tab.locator(".sought")).to_contain_text(re.compile("Not found.*(knife|scissors)"))
    search = hold("search")
    tab.get_by_label("Task", exact=True).fill(built.markup)
    tab.keyboard.press("Enter")
    expect(tab.locator(".state")).to_contain_text("Searching")
    search().continue_()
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
        ("Runs", "--labels"),
        ("Store", "demo"),
    ):
        tab.get_by_role("link", name=view).first.click()
        expect(tab.locator(".state").first).to_contain_text(advice)


def test_a_spoken_task_is_searched(tab, visit, browser, data):
    shutil.copy(data / "speech/librivox-0880.wav", browser.speech)
    visit()
    tab.get_by_label("Say the task").click()
    expect(tab).to_have_url(re.compile(r"\?q=.*young\+man"))


def test_a_dropped_photo_is_asked_about_and_a_drawn_box_teaches(tab, visit, drop, store, built, rows, tmp_path):
    cup = built.photos / "coffee.png"
    visit("?q=drink coffee")
    expect(tab.locator(".card").first).to_be_visible()
    drop(shutil.copy(cup, tmp_path / "mine.png"))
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

    tab.get_by_label("Close").click()
    expect(tab).not_to_have_url(re.compile("open="))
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
    def reach(selector):
        for _ in range(40):
            tab.keyboard.press("Tab")
            if tab.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"Tab does not reach {selector}")

    def press_to_mark(verdict):
        reach(f".results li:first-child .{verdict}")
        with tab.expect_response("**/api/search*"):
            tab.keyboard.press("Space")
        expect(tab.locator("[aria-busy=true]")).to_have_count(0)
        return rows(store, "select task, file_name, verdict from marks")

    visit("?q=drink coffee")
    expect(tab.locator(".card").first).to_be_visible()
    assert press_to_mark("right") == [("drink coffee", "coffee.png", "right")]
    assert press_to_mark("wrong") == [("drink coffee", "coffee.png", "wrong")]
    expect(tab.locator(".verdicts .wrong").first).to_have_attribute("aria-pressed", "true")
    reach(".opens")
    tab.keyboard.press("Enter")
    assert press_to_mark("wrong") == []
    reach("[aria-label=Box]")
    tab.keyboard.press("ArrowDown")
    assert in_pixels(tab.locator(".box.chosen"), 600) == in_pixels(tab.locator("dialog .box.best"), 600)
    tab.keyboard.press("Escape")
    expect(tab.get_by_label("Open coffee.png")).to_be_focused()
    tab.keyboard.press("/")
    expect(tab.get_by_label("Task", exact=True)).to_be_focused()


def test_a_cross_acts_at_once_and_its_result_stays_in_reach_until_the_next_search(tab, visit):
    visit("?q=cup")
    place = tab.locator(".box.best").first.get_attribute("style")
    crossed = tab.locator(f'.box[style="{place}"]')
    tab.get_by_label("Mark result 1 wrong").click()
    expect(tab.locator(".why").first).to_contain_text("left the list")
    tab.keyboard.press("Space")
    expect(tab.locator(".why .score").first).to_be_visible()
    tab.keyboard.press("Space")
    expect(tab.locator(".why").first).to_contain_text("left the list")
    tab.get_by_role("button", name="Search").click()
    expect(tab.locator(".summary")).to_be_visible()
    expect(crossed).to_have_count(0)
    tab.get_by_role("link", name="Teach").click()
    tab.get_by_role("button", name="Undo the mark").click()
    expect(tab.get_by_text("No result has been marked yet")).to_be_visible()
    tab.go_back()
    expect(crossed).to_have_count(1)


def test_a_tool_is_taught_from_two_photos_in_a_row_and_harms_no_other_search(tab, visit, store, built, rows):
    def answers():
        for task in ("cup", "drink coffee", "drink tea", "cut a rope"):
            visit(f"?q={task}")
            expect(tab.locator(".summary")).to_be_visible()
            yield [box.get_attribute("style") for box in tab.locator(".card .box").all()]

    before = list(answers())
    visit("?dataset=labelled")
    tab.get_by_label("Open coffee.png").click()
    boxes = tab.get_by_label("Box", exact=True)
    expect(tab.locator(".box.proposed").first).to_be_attached()
    names = boxes.locator("option").all_text_contents()[1:]
    assert len({name.split(". ")[1] for name in names}) > 0.9 * len(names)
    boxes.select_option(next(name for name in names if re.search("cup|mug", name)))
    teach(tab, "ZX-81", "calibrate the rig\nhold the flux")
    tab.keyboard.press("ArrowLeft")
    expect(tab.locator("dialog h2")).to_have_text(f"{built.markup}.jpg")
    expect(tab.get_by_role("button", name="Teach")).to_be_focused()
    boxes.select_option(index=1)
    tab.get_by_role("button", name="Teach").click()
    expect(tab.locator(".notice")).to_contain_text("“ZX-81”, which now has 2 examples")

    visit("?view=teach")
    tab.once("dialog", lambda question: question.accept())
    tab.get_by_label(f"Take back the photo {built.markup}.jpg").click()
    expect(tab.locator(".example")).to_have_count(1)
    tab.get_by_label("Take back the purpose hold the flux").click()
    expect(tab.locator(".tools .chip")).to_have_text(["calibrate the rig"])
    assert rows(store, "select file_name, purposes from enrolments") == [("coffee.png", ["calibrate the rig"])]
    assert list(answers()) == before != [[]] * 4


def test_a_lesson_goes_to_the_chosen_model_and_its_name_leads_to_its_results(tab, visit, store, built):
    enroll(
        [built.photos / "coffee.png"],
        "saucer",
        boxes=[[75, 70, 400, 320]],
        model="mine",
        store=store,
        dataset="default",
    )
    visit("?model=mine")
    tab.get_by_label("Open coffee.png").click()
    expect(tab.locator(".box.proposed").first).to_be_attached()
    sheet = tab.locator("dialog .sheet").bounding_box()
    x, y = sheet["x"] + sheet["width"] * 290 / 600, sheet["y"] + sheet["height"] * 160 / 400
    for act, slip in ((tab.mouse.down, 0), (tab.mouse.up, 7)):
        tab.mouse.move(x + slip, y + slip / 2)
        act()
    assert min(in_pixels(tab.locator(".box.chosen"), 600)[2:]) > 50
    teach(tab, "ZX-81", "drive a nail")
    expect(tab.locator(".notice")).to_contain_text("Searches with the model mine use it")
    visit("?view=teach")
    tab.get_by_role("link", name="ZX-81").click()
    expect(tab.locator(".why b").first).to_have_text("ZX-81")
    visit("?q=drive a nail&model=mine")
    expect(tab.locator(".why b").first).to_have_text("ZX-81")
    expect(tab.locator(".chip.absent")).to_have_count(0)


def test_an_answer_says_what_stands_in_and_was_not_used_and_sets_near_misses_apart(tab, visit, store):
    answer = find(request := "the cup behind the laptop", store=store, near_misses=True, top=24)
    misses = sum(match.near_miss for match in answer.matches)
    visit(f"?q={request}")
    expect(tab.locator(".unused")).to_have_text("These words were not used: behind the laptop.")
    expect(tab.locator(".chip:not(.absent)").first).to_have_text(re.compile("cup|mug"))
    tab.get_by_label("Show").select_option("near misses too")
    expect(tab.locator(".summary")).to_contain_text(f"and {misses} near miss")
    set_task("crush a nut", store=store, objects={"hammer": 1, "cup": 0.4})
    visit("?q=crush a nut&min_score=1")
    tab.get_by_role("link", name="Show near misses").click()
    expect(tab.locator(".near-misses .why").first).to_contain_text(re.compile("^(cup|mug).*stand-in near miss"))
    expect(tab.locator(".state h2")).to_contain_text("Nothing in 2 photos suits")


def test_the_objects_of_a_request_are_corrected_and_the_correction_is_undone(tab, visit, store):
    visit("?q=flurb the zorp")
    expect(tab.locator(".state h2")).to_contain_text("was not understood")
    tab.get_by_text("Name the objects", exact=True).click()
    for name in ("hammer", "cup"):
        tab.get_by_label("Another object").fill(name)
        tab.keyboard.press("Enter")
        expect(tab.get_by_label(f"Do not look for {name}")).to_be_visible()
    expect(tab.locator(".chip.absent")).to_have_text(["hammer"])
    expect(tab.locator(".card .file-name")).to_have_text(["coffee.png"])
    tab.get_by_label("Do not look for cup").click()
    expect(tab.locator(".state h2")).to_contain_text("Nothing in 2 photos suits")
    assert show_task("flurb the zorp", store=store).objects == ("hammer",)
    tab.get_by_role("button", name="Undo the last change").click()
    expect(tab.locator(".card .file-name")).to_have_text(["coffee.png"])


def test_a_box_of_a_dropped_photo_finds_its_like(tab, visit, drop, built, tmp_path):
    Image.open(built.photos / "coffee.png").save(tmp_path / "again.jpg", quality=95)
    visit("?q=cup")
    expect(tab.locator(".card").first).to_be_visible()
    drop(tmp_path / "again.jpg")
    tab.get_by_label("Box", exact=True).select_option(index=1)
    chosen = in_pixels(tab.locator(".box.chosen"), 600)
    tab.get_by_role("button", name="More like this").click()
    expect(tab.locator(".card .file-name").first).to_have_text("coffee.png")
    assert in_pixels(tab.locator(".card .box.best").first, 600) == pytest.approx(chosen, abs=15)
