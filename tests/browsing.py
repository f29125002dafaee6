"""Fixtures for tests of the page: a server, a browser, and photos that build in an instant."""

import contextlib
import os
import re
import shutil
import threading

import httpx
import numpy as np
import pytest
from affordex.features import own
from affordex.features.images.samples import sample_photos
from PIL import ExifTags, Image

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
CHROMIUM_FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update "
    "--disable-sync --use-fake-device-for-media-stream --use-fake-ui-for-media-stream"
)
CAMERAS = ("Pixel 8", 'Jo\'s "old" one; --', None)
LEFT, RIGHT = [8, 8, 40, 40], [70, 30, 40, 40]


class Squares:
    """A detector and an encoder for the photos of `paint`."""

    name, side = "squares", 8

    def detect(self, image):
        return [LEFT, RIGHT], [0.9, 0.8], ["cup", "hammer"]

    def embed_images(self, images):
        return [np.asarray(image).mean((0, 1)) for image in images]

    def embed_texts(self, texts):
        return [[0.01 + (colour in text) for colour in ("red", "green", "blue")] for text in texts]


def squares(model=None):
    """The settings of a build with `Squares`."""
    name = own.register(model or Squares())
    return {"detector": name, "encoders": [name]}


def paint(folder, numbers):
    """Photos with a red square on the left, less red as the number grows, and a blue one. `CAMERAS` take turns."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in numbers:
        image, exif = Image.new("RGB", (120, 80), "grey"), Image.Exif()
        for (x, y, w, h), colour in ((LEFT, (255, 2 * number, 0)), (RIGHT, (0, number, 255))):
            image.paste(colour, (x, y, x + w, y + h))
        if camera := CAMERAS[number % 3]:
            exif[ExifTags.Base.Model] = camera
        image.save(folder / f"{number:03}.png", exif=exif)
    return folder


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


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """Chromium, whose camera shows the cup and whose microphone hears the file `browser.speech`."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not CHROMIUM:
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
        chromium = driver.chromium.launch(executable_path=CHROMIUM, args=[*CHROMIUM_FLAGS.split(), *devices])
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
