"""The page's speed, and whether it stays whole under load: `python benchmarks/page.py STORE [--dataset NAME]`.

It works on a hard-linked copy of the store, beside it, which it deletes. It needs Playwright, and Chromium on PATH.
"""

import argparse
import os
import random
import re
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median, quantiles

import httpx
from affordex.features.images.samples import sample_photos
from affordex.pipelines.find import find
from affordex.store.photo_files import THUMBNAILS
from PIL import Image
from playwright.sync_api import sync_playwright

TOKEN = secrets.token_hex()
SIGNED_IN = {"authorization": f"Bearer {TOKEN}"}
AFFORDEX = Path(sys.executable).with_name("affordex")
TASKS = ("sit comfortably", "drink coffee", "cut a rope", "ride to work", "tighten a nut", "serve wine", "read a story")
TOP, PHOTOS_A_BUILD = 24, 4
CHROMIUM_FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update "
    "--disable-sync"
)
# Seconds from submitting a task to the frame in which every photo in the window shows. Null without results.
SEARCH = """async (task) => {
    const frame = () => new Promise(requestAnimationFrame);
    const input = document.querySelector("input[type=search]"), started = performance.now();
    input.value = task;
    input.form.requestSubmit();
    while (document.querySelector("[aria-busy=true]")) await frame();
    const inWindow = (img) => img.getBoundingClientRect().top < innerHeight;
    const seen = [...document.querySelectorAll(".card img")].filter(inWindow);
    await Promise.all(seen.map((img) => img.decode()));
    await frame();
    return seen.length ? (performance.now() - started) / 1000 : null;
}"""


@contextmanager
def served(store: Path) -> Iterator[httpx.Client]:
    with subprocess.Popen(
        [AFFORDEX, "serve", "--store", store, "--port", "0", "--token", TOKEN], stderr=subprocess.PIPE, text=True
    ) as server:
        assert server.stderr
        try:
            line = server.stderr.readline()
            address = re.search(r"(http://\S+)\?token", line) or sys.exit(line)
            ThreadPoolExecutor(1).submit(shutil.copyfileobj, server.stderr, sys.stderr)
            with httpx.Client(base_url=address[1], headers=SIGNED_IN, timeout=600, trust_env=False) as api:
                yield api
        finally:
            server.terminate()


def first_results(api: httpx.Client, store: Path, dataset: str) -> None:
    alone = {}
    for task in TASKS * 2:
        started = time.perf_counter()
        if find(task, store=store, dataset=dataset, top=TOP).matches:
            alone[task] = time.perf_counter() - started
    if not alone:
        sys.exit(f"Nothing in the dataset {dataset} suits any of: {', '.join(TASKS)}.")
    print(f"find alone, warm: {median(alone.values()):.3f} s (median of {len(alone)} tasks)")
    for task in alone:
        api.get("api/search", params={"q": task, "dataset": dataset}).raise_for_status()
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS.split())
        for thumbnails in ("made now", "cached"):
            shown = {}
            for task in alone:
                # A new tab has nothing in the browser's own cache.
                tab = browser.new_page(viewport={"width": 1440, "height": 900}, extra_http_headers=SIGNED_IN)
                tab.goto(str(api.base_url.copy_merge_params({"dataset": dataset})))
                tab.wait_for_selector(".card")
                tab.wait_for_timeout(2500)
                if thumbnails == "made now":
                    shutil.rmtree(store / THUMBNAILS, ignore_errors=True)
                else:
                    load_results(api, task, dataset)
                shown[task] = tab.evaluate(SEARCH, task)
                tab.close()
            ratio = median(shown[task] / alone[task] for task in alone)
            print(f"in Chromium, thumbnails {thumbnails}: {median(shown.values()):.3f} s, {ratio:.2f} times find")


def load_results(api: httpx.Client, task: str, dataset: str) -> list[httpx.Response]:
    found = api.get("api/search", params={"q": task, "dataset": dataset})
    photos = found.json()["photos"] if found.is_success else []
    return [found, *(api.get(f"api/images/{item['photo']['image_id']}") for item in photos)]


def beside_a_build(api: httpx.Client, store: Path, dataset: str, clients: int, seconds: float) -> bool:
    folder, end = store.with_name("arrivals"), time.monotonic() + seconds
    folder.mkdir()

    def builds() -> int:
        added = 0
        while time.monotonic() < end:
            for seed in range(added, added := added + PHOTOS_A_BUILD):
                _new_photo(folder / f"{seed}.jpg", seed)
            subprocess.run(
                [AFFORDEX, "build", folder, "--store", store, "--dataset", dataset], check=True, capture_output=True
            )
        return added

    def client(seed: int) -> list[httpx.Response]:
        chance, answers = random.Random(seed), []
        while time.monotonic() < end or not building.done():
            answers += load_results(api, chance.choice(TASKS), dataset)
            answers.append(
                api.get(chance.choice(["api/store", "api/choices", "api/photos"]), params={"dataset": dataset})
            )
            time.sleep(chance.uniform(0, 2))
        return answers

    def counts() -> tuple[int, int]:
        listed = api.get("api/photos", params={"dataset": dataset}).json()["total"]
        return listed, api.get("api/search", params={"q": TASKS[0], "dataset": dataset}).json()["searched"]

    before, started = counts(), time.monotonic()
    with ThreadPoolExecutor(clients + 1) as threads:
        building = threads.submit(builds)
        answers = [answer for own in threads.map(client, range(clients)) for answer in own]
    errors = Counter(f"{answer.status_code} {answer.text}" for answer in answers if not answer.is_success)
    waits = [answer.elapsed.total_seconds() for answer in answers if answer.url.path == "/api/search"]
    listed, searched = (after - earlier for after, earlier in zip(counts(), before, strict=True))
    print(
        f"{clients} clients for {time.monotonic() - started:.0f} s: {len(answers)} requests, {errors.total()} errors",
        *errors,
    )
    print(f"{len(waits)} searches: median {median(waits):.1f} s, 95% within {quantiles(waits, n=20)[-1]:.1f} s")
    print(f"builds added {building.result()} photos: {listed} more are listed, and {searched} more searched")
    return not errors and min(listed, searched) >= building.result()


def _new_photo(path: Path, seed: int) -> None:
    chance = random.Random(seed)
    Image.open(chance.choice(sample_photos())).convert("RGB").rotate(chance.uniform(-20, 20)).save(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("--dataset", help="Default: the one that the page opens.")
    parser.add_argument("--clients", type=int, default=20, help="0 leaves out the part with a build.")
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="affordex-page-", dir=options.store.resolve().parent) as folder:
        store = shutil.copytree(options.store, Path(folder, "store"), copy_function=os.link)
        with served(store) as api:
            dataset = options.dataset or api.get("api/choices").json()["datasets"][0]["name"]
            size = next(row for row in api.get("api/store").json()["datasets"] if row["dataset"] == dataset)
            print(f"{dataset}: {size['photos']:,} photos, {size['boxes']:,} boxes")
            first_results(api, store, dataset)
            if options.clients and not beside_a_build(api, store, dataset, options.clients, options.seconds):
                sys.exit(1)


if __name__ == "__main__":
    main()
