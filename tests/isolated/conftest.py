"""These tests run only where no packet can leave the machine. `tests/test_isolated.py` makes such a place."""

import time
from pathlib import Path

import numpy as np
import pytest
from affordex.features.images.samples import sample_photos
from PIL import Image

from .seaweed import s3, seaweed  # noqa: F401

PATIENCE = 300


def has_loopback_alone():
    four, six = Path("/proc/net/route"), Path("/proc/net/ipv6_route")
    if not four.exists() or four.read_text().splitlines()[1:]:
        return False
    return not six.exists() or all(route.split()[-1] == "lo" for route in six.read_text().splitlines())


def pytest_ignore_collect(collection_path):
    return None if has_loopback_alone() else True


@pytest.fixture(scope="session", autouse=True)
def loopback_alone():
    if not has_loopback_alone():
        pytest.skip("needs a network namespace with loopback alone: run tests/test_isolated.py")


@pytest.fixture(scope="session")
def eventually():
    def wait(answer):
        deadline = time.monotonic() + PATIENCE
        while not (found := answer()):
            assert time.monotonic() < deadline
            time.sleep(0.2)
        return found

    return wait


@pytest.fixture(scope="session")
def cut_photos():
    """Fills a folder with different small parts of a real photo."""

    def fill(folder, count):
        folder.mkdir(parents=True)
        whole = Image.open(next(photo for photo in sample_photos() if photo.stem == "coffee"))
        for number, (x, y) in enumerate(np.random.default_rng(0).integers(0, 200, (count, 2)).tolist()):
            whole.crop((x, y, x + 200 + number, y + 200)).save(folder / f"{number:03}.jpg")
        return folder

    return fill
