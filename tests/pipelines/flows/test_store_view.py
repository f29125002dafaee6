import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from ...browsing import Squares, browser, paint, serve, squares, tab  # noqa: F401

expect = pytest.importorskip("playwright.sync_api").expect


def test_the_pages_store_view_follows_a_build_by_a_flow(checkout, serve, tab, tmp_path):  # noqa: F811
    from affordex.pipelines.flows.build import build_features

    class Waiting(Squares):
        name, seen = "waiting", threading.Event()

        def detect(self, image):
            self.seen.wait(180)
            return super().detect(image)

    def run_flow():
        name = squares(Waiting())["detector"]
        with checkout.as_server():
            return build_features(paint(tmp_path / "photos", range(3)), tmp_path / "store", detector=name, encoder=name)

    tab.goto(f"{serve(tmp_path / 'store').base_url}/?view=store")
    with ThreadPoolExecutor(1) as thread:
        flow = thread.submit(run_flow)
        try:
            expect(tab.locator(".builds .running")).to_contain_text("0 of 3 photos")
        finally:
            Waiting.seen.set()
    assert flow.result().built == 3
    expect(tab.locator(".builds .finished")).to_contain_text("3 of 3 photos")
