"""Where the benchmarks find their data and keep their store."""

import os
import sys
from pathlib import Path

from platformdirs import user_cache_path

QUICK_ENCODERS = ["regions", "siglip@4", "dinov2@8"]
"""The fastest choice for a control loop that finds a tool taught from three photos as well as the defaults do."""


def data_folder() -> Path:
    folder = Path(os.environ.get("AFFORDEX_TEST_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
    if not folder.is_dir():
        sys.exit("Set AFFORDEX_TEST_DATA to the folder of test data. docs/development.md says what it holds.")
    return folder.resolve()


def benchmark_store() -> Path:
    """Accuracy benchmarks share one store, so that features are built once."""
    return Path(os.environ.get("AFFORDEX_BENCHMARK_STORE") or user_cache_path("affordex-benchmarks"))
