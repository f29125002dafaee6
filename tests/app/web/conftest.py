import contextlib
import json
import os
import re
import shutil
import threading
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest
from affordex.features.images.samples import sample_photos
from affordex.pipelines.build import build
from affordex.pipelines.evaluate import import_predictions
from PIL import ExifTags, Image

MARKUP = "<img src=x onerror=alert(1)>"
CHROMIUM_FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update "
    "--disable-sync --use-fake-device-for-media-stream --use-fake-ui-for-media-stream"
)
CUP, CAT, SPOON = [170, 15, 240, 285], [0, 0, 400, 300], [322, 65, 105, 262]
# photo, task, box, score. Of the cups, the first is right, the second repeats it, and the third is on nothing.
ROUGH = [(1, 1, CUP, 0.9), (1, 1, CUP, 0.8), (2, 1, [5, 5, 60, 60], 0.7), (2, 2, [0, 0, 200, 200], 0.6)]
PERFECT = [(1, 1, CUP, 0.9), (2, 2, CAT, 0.9), (1, 3, SPOON, 0.9)]


@dataclass(frozen=True)
class Built:
    store: Path
    photos: Path
    markup: str = MARKUP


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """`default` has a cup, a cat that is stored on its side and named in markup, and a broken file.

    `labelled` has the first two, with the runs `rough` and `perfect`.
    """
    folder = tmp_path_factory.mktemp("page")
    store, photos, samples = folder / "store", folder / "photos", {path.stem: path for path in sample_photos()}
    photos.mkdir()
    shutil.copy(samples["coffee"], photos)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.open(samples["chelsea"]).rotate(90, expand=True).save(photos / f"{MARKUP}.jpg", exif=exif, quality=95)
    (photos / "broken.jpg").write_text("no picture")
    build(photos, store=store, encoders=["regions"])

    images = [("coffee.png", 600, 400), (f"{MARKUP}.jpg", 451, 300)]
    labels = {
        "images": [{"id": id, "file_name": name, "width": w, "height": h} for id, (name, w, h) in enumerate(images, 1)],
        "categories": [{"id": id, "name": name} for id, name in enumerate(["cup", "cat", f"</script>{MARKUP}"], 1)],
        "annotations": [
            {"id": task, "image_id": photo, "category_id": task, "bbox": box} for photo, task, box, _ in PERFECT
        ],
    }
    (folder / "labels.json").write_text(json.dumps(labels))
    build(photos, store=store, dataset="labelled", labels=folder / "labels.json", encoders=["regions"])
    for run, boxes in (("rough", ROUGH), ("perfect", PERFECT)):
        results = [dict(zip(("image_id", "category_id", "bbox", "score"), row, strict=True)) for row in boxes]
        (folder / "results.json").write_text(json.dumps(results))
        import_predictions(folder / "results.json", run=run, dataset="labelled", store=store)
    return Built(store, photos)


@pytest.fixture
def store(built, tmp_path):
    return shutil.copytree(built.store, tmp_path / "store")


@pytest.fixture
def serve():
    """Serves a store on a free loopback port, in this process, whose models are loaded already."""
    from affordex.app.web.server import access_for, listening

    with contextlib.ExitStack() as stack:

        def start(store, token=None, names=()):
            server, listener = listening(store, "127.0.0.1", 0, access_for("127.0.0.1", token, names))
            address = f"http://127.0.0.1:{listener.getsockname()[1]}"
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            return stack.enter_context(httpx.Client(base_url=address, timeout=300, trust_env=False))

        yield start


@pytest.fixture
def api(serve, store):
    return serve(store)


@pytest.fixture(scope="package")
def browser(tmp_path_factory):
    """Chromium, whose camera shows the cup and whose microphone hears the file `browser.speech`."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        reason = "needs Chromium on PATH"
        pytest.fail(reason) if os.environ.get("AFFORDEX_REQUIRE_BROWSER") else pytest.skip(reason)
    folder = tmp_path_factory.mktemp("devices")
    Image.open(next(path for path in sample_photos() if path.stem == "coffee")).save(folder / "camera.mjpeg", "JPEG")
    devices = [
        f"--use-file-for-fake-video-capture={folder / 'camera.mjpeg'}",
        f"--use-file-for-fake-audio-capture={folder / 'speech.wav'}%noloop",
    ]
    playwright.expect.set_options(timeout=180_000)
    with playwright.sync_playwright() as driver:
        chromium = driver.chromium.launch(executable_path=program, args=[*CHROMIUM_FLAGS.split(), *devices])
        chromium.speech = folder / "speech.wav"
        yield chromium
        chromium.close()


@pytest.fixture
def tab(browser):
    """A tab that fails its test on a script error, a breach of the content policy, or a request to elsewhere."""
    context, faults = browser.new_context(viewport={"width": 1280, "height": 800}), []
    tab = context.new_page()
    tab.set_default_timeout(180_000)
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    tab.on("request", lambda sent: re.match(r"data:|file:|http://127\.0\.0\.1:", sent.url) or faults.append(sent.url))
    yield tab
    context.close()
    assert not faults


@pytest.fixture
def visit(tab, api):
    """Opens an address of the test's server."""
    return lambda query="": tab.goto(f"{api.base_url}/{query}")
