"""What the page does when its server is slow, fails or is gone, and when a device is."""

import re

import pytest

expect = pytest.importorskip("playwright.sync_api").expect

RED, GONE = "?q=red&model=clip", "The server does not answer"
FAILURE = {"status": 500, "json": {"detail": "The server failed (OSError)."}}


@pytest.fixture
def store(shelf):
    return shelf


def search(tab, text):
    tab.get_by_label("Task", exact=True).fill(text)
    tab.keyboard.press("Enter")


def speak(tab):
    microphone = tab.get_by_label("Say the task")
    microphone.click()
    expect(tab.locator(".speech")).to_contain_text("Listening")
    tab.wait_for_timeout(200)
    microphone.click()


def test_a_slow_search_gives_way_to_a_newer_one_and_a_failed_one_is_tried_again(tab, visit, hold):
    slow = hold("search")
    visit(RED)
    slow()
    search(tab, "blue")
    expect(tab.locator(".card")).to_have_count(24)
    slow().fulfill(**FAILURE)
    failing = hold("search")
    expect(tab.locator(".card")).to_have_count(24)
    search(tab, "red")
    failing().fulfill(**FAILURE)
    expect(tab.get_by_role("alert")).to_contain_text("The server failed (OSError)")
    tab.get_by_role("button", name="Try again").click()
    expect(tab.locator(".card .file-name").first).to_contain_text("000.png")

    visit(f"{RED}&min_score=2")
    expect(tab.get_by_role("alert")).to_contain_text("from 0 to 1")
    expect(tab.get_by_role("button", name="Try again")).to_have_count(0)


def test_late_words_replace_no_newer_search_and_close_no_form(tab, visit, hold):
    visit(RED)
    speech = hold("speech")
    speak(tab)
    speech()
    search(tab, "blue")
    tab.locator(".opens").first.click()
    tab.get_by_label("Name").fill("half a na")
    expect(tab.locator(".speech")).to_have_text("Writing down what you said…")
    speech().fulfill(json="green")
    expect(tab.locator(".notice")).to_contain_text("“green”, but you had moved on")
    expect(tab.get_by_label("Name")).to_have_value("half a na")
    assert "q=blue" in tab.url

    tab.keyboard.press("Escape")
    speech = hold("speech")
    speak(tab)
    speech().fulfill(**FAILURE)
    expect(tab.locator(".notice")).to_contain_text("The server failed")
    expect(tab.locator(".speech")).to_be_hidden()


def test_a_lesson_that_fails_says_so_even_after_its_photo_was_closed(tab, visit, hold):
    visit(RED)
    tab.locator(".opens").first.click()
    tab.get_by_label("Box", exact=True).select_option(index=1)
    tab.get_by_label("Name").fill("ZX-81")
    for closed, place in ((False, "form .problem"), (True, ".notice")):
        lesson = hold("photos/.*/tools")
        tab.get_by_role("button", name="Teach").click()
        expect(tab.get_by_role("button", name="Teaching…")).to_be_disabled()
        if closed:
            tab.keyboard.press("Escape")
            expect(tab.locator("dialog")).to_have_count(0)
        lesson().fulfill(**FAILURE)
        expect(tab.locator(place)).to_contain_text("The server failed")
    expect(tab.locator(".notice")).to_contain_text("“ZX-81” was not taught")


def test_without_a_server_no_mark_lights_up_and_no_photo_is_said_to_have_moved(tab, visit):
    visit(RED)
    expect(tab.locator(".card")).to_have_count(24)
    tab.context.set_offline(True)
    for verdict in ("right", "wrong"):
        tab.get_by_label(f"Mark result 1 {verdict}").click()
    expect(tab.locator(".notice")).to_contain_text(f"The mark was not kept. {GONE}")
    expect(tab.locator(".verdicts :is([aria-busy], [aria-pressed=true])")).to_have_count(0)
    tab.locator(".opens").first.click()
    expect(tab.locator("dialog .gone")).to_contain_text(GONE)


def test_a_webcam_that_is_refused_or_ends_says_so_and_gives_no_answer(tab, visit):
    tab.route("**/api/look*", lambda route: None)
    visit(RED)
    tab.evaluate(
        """() => {
            navigator.mediaDevices.getUserMedia = async () => {
                delete navigator.mediaDevices.getUserMedia;
                throw new DOMException("", "NotAllowedError");
            };
        }"""
    )
    tab.get_by_label("Ask about the webcam").click()
    expect(tab.get_by_role("alert")).to_contain_text("The browser refused the webcam")
    expect(tab.get_by_text("Looking…")).to_be_hidden()
    tab.get_by_role("button", name="Try again").click()
    expect(tab.get_by_text("Looking…")).to_be_visible()
    tab.locator("video").evaluate("video => video.srcObject.getTracks()[0].stop()")
    expect(tab.get_by_role("alert")).to_contain_text("The webcam has stopped")
    expect(tab.get_by_text(re.compile("Looking…|Nothing in"))).to_be_hidden()
