"""Runs a network in the fastest way that this machine has, or exactly as its library does."""

import functools
import importlib
import json
import logging
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..domain.errors import AffordexError
from ..domain.ids import fingerprint
from .cache import cached_folder

if TYPE_CHECKING:
    from .networks.graph import Graph

log = logging.getLogger(__name__)

# Raise this when a graph in `networks` changes, so that cached conversions are made again.
GRAPH_REVISION = 1

Infer = Callable[[np.ndarray], list[np.ndarray]]
"""One input array to float32 outputs."""


@dataclass(frozen=True)
class Network:
    """Names a network without loading it."""

    builder: str
    """`module:function` in `networks`, which makes a `Graph` from `source`."""
    source: str
    identity: str
    """Stands for the weights, wherever `source` says that they are."""
    int8: bool = False
    """It takes crops, and was measured to keep its accuracy in 8 bits."""

    def graph(self) -> "Graph":
        module, function = self.builder.split(":")
        return getattr(importlib.import_module(f".networks.{module}", __package__), function)(self.source)


@dataclass(frozen=True)
class Runner:
    run: Infer
    variant: str
    """The runtime and precision, or `exact`."""
    notes: dict
    """What the graph's builder said of its input."""


@functools.cache
def has_cuda() -> bool:
    # Looking for the driver first spares machines without one the import of torch.
    if not shutil.which("nvidia-smi") and not Path("/dev/nvidiactl").exists():
        return False
    import torch

    return torch.cuda.is_available()


@functools.cache
def image_runner(network: Network, exact: bool) -> Runner:
    """The runner for a network that takes pixels. It is loaded once a process."""
    if exact or has_cuda():
        from .networks.eager import eager_runner

        return eager_runner(network.graph(), "cuda" if has_cuda() else "cpu", exact)
    return _compiled_runner(network, full_precision=False)


@functools.cache
def text_runner(network: Network) -> Runner:
    """Text always runs compiled and in float32, so a query needs no torch and means the same on any machine."""
    return _compiled_runner(network, full_precision=True)


def converted(network: Network) -> Path:
    """The cache's folder with the network in OpenVINO's format, and the files that go with it."""
    int8 = _int8_kind() if network.int8 else ""
    name = f"{network.builder.replace(':', '-')}-{fingerprint(network.identity, int8, GRAPH_REVISION)}"
    return cached_folder(name, lambda folder: _convert(network, folder, int8))


def _int8_kind() -> str:
    """The kind of 8-bit graph that is fast on this processor, if any."""
    from numpy._core._multiarray_umath import __cpu_features__ as has  # pyright: ignore[reportMissingImports]

    return "vnni" if has.get("AVX512VNNI") else "avx2" if has.get("AVX2") else ""


def _convert(network: Network, folder: Path, int8: str) -> None:
    log.info("Preparing %s for this machine. This happens once.", network.source)
    # A process of its own gives back the memory that torch and tracing take.
    program = [sys.executable, "-P", "-m", f"{__package__}.networks.convert"]
    result = subprocess.run([*program, json.dumps(asdict(network)), folder, int8], capture_output=True, text=True)
    if result.returncode:
        last_line = result.stderr.strip().rpartition("\n")[2]
        raise AffordexError(last_line or f"Converting {network.source} was killed, perhaps for lack of memory.")


def _compiled_runner(network: Network, full_precision: bool) -> Runner:
    import openvino

    folder = converted(network)
    core = openvino.Core()
    fast = not full_precision and "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    precision = "bf16" if fast else "f32"
    model = core.compile_model(folder / "model.xml", "CPU", {"INFERENCE_PRECISION_HINT": precision})
    request, lock = model.create_infer_request(), threading.Lock()
    batch = model.input().get_partial_shape()[0]

    def infer(inputs: np.ndarray) -> list[np.ndarray]:
        with lock:
            return list(request.infer(inputs).to_tuple())

    run = _in_batches_of(batch.get_length(), infer) if batch.is_static else infer
    variant = "int8" if network.int8 and _int8_kind() else precision
    return Runner(run, f"openvino-{variant}", json.loads((folder / "notes.json").read_text()))


def _in_batches_of(size: int, infer: Infer) -> Infer:
    def run(inputs: np.ndarray) -> list[np.ndarray]:
        # The last batch is filled up with repeats.
        rows = np.arange(len(inputs) + -len(inputs) % size).reshape(-1, size) % len(inputs)
        outputs = zip(*(infer(inputs[batch]) for batch in rows), strict=True)
        return [np.concatenate(parts)[: len(inputs)] for parts in outputs]

    return run
