import pytest
from affordex.pipelines.build import build

from ..browsing import browser, paint, serve, squares, tab  # noqa: F401

expect = pytest.importorskip("playwright.sync_api").expect


def test_the_store_view_follows_a_store_on_s3_and_adds_photos_to_it(s3, serve, tab, tmp_path):  # noqa: F811
    store = f"{s3.url}/store"
    tab.goto(f"{serve(store).base_url}/?view=store")
    expect(tab.locator(".state code").first).to_have_text(f"affordex build . --store {store}")
    build(paint(tmp_path / "first", [0]), store=store, **squares())
    expect(tab.locator(".builds .finished")).to_contain_text("1 of 1 photo")

    with tab.expect_file_chooser() as chooser:
        tab.get_by_role("button", name="Add a folder").click()
    chooser.value.set_files(paint(tmp_path / "more", [1, 2]))
    tab.get_by_role("button", name="Add", exact=True).click()
    expect(tab.locator(".builds .finished")).to_contain_text("2 of 2 photos")
    tab.get_by_role("button", name="Show them").click()
    expect(tab.locator(".card")).to_have_count(3)
    expect(tab.locator(".card img").first).to_have_js_property("naturalWidth", 120)
    assert sum(name.startswith("store/uploads/") for name in s3.names()) == 2
