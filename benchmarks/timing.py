"""Timing that the speed benchmarks share."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path

AFFORDEX = Path(sys.executable).with_name("affordex")
# Settings that hold the libraries to the instructions of an older processor.
AVX2_ONLY = (
    "ONEDNN_MAX_CPU_ISA=AVX2",
    "ATEN_CPU_CAPABILITY=avx2",
    "MKL_ENABLE_INSTRUCTIONS=AVX2",
    "OPENBLAS_CORETYPE=Haswell",
    "NPY_DISABLE_CPU_FEATURES=X86_V4 AVX512_ICL AVX512_SPR",
)


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def median_seconds(works: Iterable[Callable[[], object]]) -> float:
    return statistics.median(map(seconds, works))


def run(*command: object) -> str:
    """Runs a whole process, and gives its standard output."""
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if result.returncode:
        sys.exit(result.stderr)
    return result.stdout


def process_seconds(*command: object, repeats: int = 5) -> float:
    """The median of some runs, after one that warms the disk cache."""
    run(*command)
    return median_seconds([lambda: run(*command)] * repeats)


def faster(work: str, ours: float, peer: str, theirs: float) -> None:
    print(f"{work}: {theirs / ours:.1f}x as fast as {peer} ({ours:.3f} s against {theirs:.3f} s)", flush=True)


def within(work: str, ours: float, base: str, theirs: float, unit: str = "s") -> None:
    print(f"{work}: {ours / theirs:.2f}x {base} ({ours:.3f} {unit} against {theirs:.3f} {unit})", flush=True)
