import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def data():
    """The folder of real test data. CI must have it."""
    folder = Path(os.environ.get("AFFORDEX_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        reason = "needs the real test data: set AFFORDEX_TEST_DATA to its folder"
        pytest.fail(reason) if os.environ.get("AFFORDEX_REQUIRE_TEST_DATA") else pytest.skip(reason)
    return folder.resolve()
