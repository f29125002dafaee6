from dataclasses import replace

import pytest
from affordex.domain.times import now
from affordex.store.catalogue import Build, listed
from affordex.store.tables import Store

expect = pytest.importorskip("playwright.sync_api").expect


def click_through(tab, built):
    """The page of `rough` and `perfect`. Of three tasks, `rough` finds one."""
    names, cat = tab.locator(".case .name span"), f"{built.markup}.jpg"
    expect(tab.locator(".headline strong")).to_have_text(["33.3 mAP@0.5", "100.0 mAP@0.5", "+66.7 mAP@0.5"])
    expect(tab.get_by_label("rough, cup: AP 100.0, interval 100.0 to 100.0")).to_be_visible()
    expect(tab.locator("td .task")).to_have_text([f"</script>{built.markup}", "cat", "cup"])
    expect(names).to_have_count(4)

    for figure, photos in (
        ("rough, duplicate: 1", ["coffee.png"]),
        ("rough, background: 1", [cat]),
        ("rough, missed: 2", [cat, "coffee.png"]),
        ("rough, poor box: 1", [cat]),
    ):
        tab.get_by_label(figure).click()
        expect(tab.locator(".behind h2")).to_contain_text(figure[7:-3], ignore_case=True)
        expect(names).to_have_count(len(photos))
        assert sorted(names.all_text_contents()) == photos
    rough, perfect = tab.locator(".case .picture").all()
    expect(rough.locator(".truth.kind-missed")).to_have_count(1)
    expect(rough.locator(".prediction")).to_have_text("0.60")
    expect(perfect.locator(".prediction.kind-hit")).to_have_count(1)
    expect(rough.locator("img")).to_have_js_property("naturalWidth", 451)

    tab.get_by_label("rough, cup: AP").click()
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


def test_the_store_shows_counts_failures_and_a_build_as_it_goes(tab, visit, store, built, rows):
    [(boxes,)] = rows(store, "select count(*) from boxes where dataset = 'default' and source = 'detected'")
    visit("?view=store")
    counts = tab.get_by_role("table", name="Datasets").locator("tbody tr").first.locator("td")
    expect(counts).to_contain_text(["default", "2", "2", str(boxes), "0", "0", "0", "1"])
    causes = [str(built.photos / "broken.jpg"), "not an image in a known format"]
    expect(tab.get_by_role("table", name="Failures").locator("td")).to_contain_text(causes)
    builds = listed(Store.open(store), Build)
    running = replace(next(iter(builds.entries.values())), dataset="default", started_at=now().isoformat())
    for done in (3, 7):
        builds.publish("running", replace(running, to_build=9, built=done, finished_at=None))
        expect(tab.locator(".builds .running")).to_contain_text(f"{done} of 9 photos")


def test_no_view_is_wider_than_a_phone(tab, visit):
    tab.set_viewport_size({"width": 360, "height": 700})
    for query, ready in (("?q=cup", ".card"), ("?view=runs&against=rough", ".case"), ("?view=store", "table")):
        visit(query)
        expect(tab.locator(ready).first).to_be_visible()
        assert tab.evaluate("document.documentElement.scrollWidth") == 360
