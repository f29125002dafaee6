import re
from datetime import date

import pytest
from affordex.app.web.report import save_report
from affordex.pipelines.compare import compare

expect = pytest.importorskip("playwright.sync_api").expect


def click_through(tab, built):
    """The page of `rough` and `perfect`. Of three tasks, `rough` finds one."""
    names, cat = tab.locator(".case .file-name"), f"{built.markup}.jpg"
    expect(tab.locator(".headline strong")).to_have_text(["33.3 mAP@0.5", "100.0 mAP@0.5", "+66.7 mAP@0.5"])
    expect(tab.get_by_label("rough, cup: AP 100.0, interval 100.0 to 100.0")).to_be_visible()
    expect(tab.locator("td .task")).to_have_text([f"</script>{built.markup}", "cat", "cup"])
    expect(names).to_have_count(2)

    for figure, photos in (
        ("rough, duplicate: 1", ["coffee.png"]),
        ("rough, background: 1", [cat]),
        ("rough, missed: 2", [cat, "coffee.png"]),
        ("rough, poor box: 1", [cat]),
    ):
        tab.get_by_label(f"{figure},").click()
        expect(tab.locator(".behind h2")).to_contain_text(figure[7:-3], ignore_case=True)
        expect(names).to_have_count(len(photos))
        assert sorted(names.all_text_contents()) == photos
    rough, perfect = tab.locator(".case .picture").all()
    expect(rough.locator(".truth.kind-missed")).to_have_count(1)
    expect(rough.locator(".prediction")).to_have_text("0.60")
    expect(perfect.locator(".prediction.kind-hit")).to_have_count(1)
    expect(rough.locator("img")).to_have_js_property("naturalWidth", 451)

    tab.get_by_label("rough, cup: AP").click()
    expect(tab.locator(".behind h2")).to_have_text("What costs AP: cup")
    expect(names).to_have_text(["coffee.png", cat])
    tab.get_by_role("slider").click()
    expect(tab.locator(".behind h2")).to_contain_text("Up to recall")
    expect(names).to_have_text(["coffee.png"])
    expect(tab.locator(".case .picture").first.locator(".prediction")).to_have_text(["0.90"])
    tab.locator(".case .opens").first.click()
    expect(tab.locator("dialog .prediction").first).to_have_text("0.90 hit")


def test_each_figure_of_two_runs_leads_to_its_photos(tab, visit, built):
    visit("?view=runs&run=rough")
    expect(tab.locator(".headline")).to_have_count(1)
    tab.get_by_label("Compare with").select_option("perfect")
    click_through(tab, built)
    tab.reload()
    expect(tab.locator(".behind h2")).to_contain_text("Up to recall")


def test_a_report_is_that_page_in_one_file_without_paths(tab, built, affordex, store, tmp_path):
    affordex("evaluate", "rough", "perfect", "--store", store, "--report", "out/report.html")
    assert str(built.photos) not in (tmp_path / "out/report.html").read_text()
    tab.context.set_offline(True)
    tab.goto((tmp_path / "out/report.html").as_uri())
    click_through(tab, built)


def test_a_report_of_three_runs_sets_each_against_the_first_and_says_what_it_is_of(tab, store, import_boxes, tmp_path):
    import_boxes([(2, 2, [0, 0, 400, 300], 0.9), (1, 3, [322, 65, 105, 262], 0.9)], "partial", store, "labelled")
    save_report(compare(["partial", "rough", "perfect"], store=store, samples=10), tmp_path / "three.html", store)
    tab.goto((tmp_path / "three.html").as_uri())
    expect(tab.locator(".headline.gap")).to_contain_text(
        ["rough minus partial\u221233.3", "perfect minus partial+33.3"]
    )
    expect(tab.locator(".origin")).to_have_text(re.compile(rf"Dataset labelled · \d+ \w+ {date.today().year}"))
    tab.get_by_role("button", name="perfect minus partial").first.click()
    expect(tab.locator(".case .name")).to_have_text(["cup+100.00 APcoffee.png"])
    expect(tab.locator(".case .run-name")).to_have_text(["partial", "perfect"])


def test_no_view_is_wider_than_a_small_phone_and_a_long_name_keeps_its_end(tab, visit):
    tab.set_viewport_size({"width": 320, "height": 700})
    views = {"?view=runs&against=rough": ".case", "?view=store": "table", "?view=teach": ".state h2", "?q=cup": ".card"}
    for query, ready in views.items():
        visit(query)
        expect(tab.locator(ready).first).to_be_visible()
        assert tab.evaluate("document.documentElement.scrollWidth") == 320
    end = tab.locator(".file-name bdi").first.evaluate(
        "name => { name.prepend('very long '.repeat(30)); return name.getBoundingClientRect().right; }"
    )
    assert 250 < end < 320
