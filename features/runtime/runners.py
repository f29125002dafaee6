"""Runs a network in the fastest way that this machine has, or exactly as its library does."""

import functools
import json
import logging
import os
import queue
import shutil
import subprocess
import sys
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

import numpy as np

from ...domain.errors import AffordexError
from ...domain.ids import fingerprint
from ...domain.places import cache_root
from .cache import cached_folder
from .network import BATCH, Infer, Network, Runner
from .threads import cores

log = logging.getLogger(__name__)

# Raise this when a graph in `networks` changes, so that cached conversions are made again.
GRAPH_REVISION = 2
THREADS_A_STREAM = 4
MOST_STREAMS = 16

Processor = Literal["bf16", "vnni", "avx2", "other"]
"""Processors of one kind run the same converted graphs."""


@functools.cache
def has_cuda() -> bool:
    # Looking for the driver first spares machines without one the import of torch.
    if not (shutil.which("nvidia-smi") or Path("/dev/nvidiactl").exists()) or not find_spec("torch"):
        return False
    from ..networks.cuda import is_usable

    return is_usable()


def cpu_streams() -> int:
    """How many inputs run side by side. One input gains little from more than a few threads."""
    return min(max(cores() // THREADS_A_STREAM, 1), MOST_STREAMS)


@functools.cache
def image_runner(network: Network, exact: bool) -> Runner:
    """The runner for a network that takes pixels. It is loaded once a process."""
    if exact:
        from ..networks.eager import exact_runner

        return exact_runner(network.graph(), "cuda" if has_cuda() else "cpu")
    if has_cuda():
        from ..networks.cuda import half_runner

        if runner := half_runner(network.graph(), "cuda"):
            return runner
    return _compiled_runner(network, full_precision=False)


@functools.cache
def text_runner(network: Network) -> Runner:
    """Text always runs compiled on the CPU, so a query needs no torch."""
    return _compiled_runner(network, full_precision=True)


def converted(network: Network, processor: Processor | None = None) -> Path:
    """The cache's folder with the network in OpenVINO's format, and the files that go with it."""
    int8 = _int8_of(network, processor)
    name = f"{network.builder.replace(':', '-')}-{fingerprint(network.identity, int8, GRAPH_REVISION)}"
    return cached_folder(name, lambda folder: _convert(network, folder, int8))


def this_processor() -> Processor:
    kind = _int8_kind()
    return "bf16" if kind == "vnni" and _has_bfloat16() else kind or "other"


def _int8_of(network: Network, processor: Processor | None = None) -> str:
    if not (network.int8 or network.int8_backbone):
        return ""
    kinds = {"bf16": "vnni" if network.int8 else "", "vnni": "vnni", "avx2": "avx2", "other": ""}
    return kinds[processor or this_processor()]


def _has_bfloat16() -> bool:
    import openvino

    capped = _cap() in ("SSE41", "AVX", "AVX2", "AVX2_VNNI", "AVX2_VNNI_2", "AVX512_CORE", "AVX512_CORE_VNNI")
    return not capped and "BF16" in openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def _int8_kind() -> Literal["vnni", "avx2", ""]:
    """The kind of 8-bit graph that is fast on this processor, if any."""
    from numpy._core._multiarray_umath import __cpu_features__ as has  # pyright: ignore[reportMissingImports]

    if not has.get("AVX2") or _cap() in ("SSE41", "AVX"):
        return ""
    # NumPy does not know AVX-VNNI, which laptops have without AVX-512.
    flags = Path("/proc/cpuinfo")
    vnni = has.get("AVX512VNNI") or (flags.exists() and "avx_vnni" in flags.read_text().split())
    return "vnni" if vnni and _cap() not in ("AVX2", "AVX512_CORE") else "avx2"


def _cap() -> str:
    """The instruction set that OpenVINO's kernels are held to. Its list of capabilities ignores this."""
    return os.environ.get("ONEDNN_MAX_CPU_ISA", "").upper()


def _convert(network: Network, folder: Path, int8: str) -> None:
    if not find_spec("torch"):
        speech = " --speech" if network.builder.startswith("whisper") else ""
        raise AffordexError(
            f"{cache_root()} lacks {network.source} for this processor, and without torch it cannot be prepared here. "
            "Set AFFORDEX_CACHE to the folder `cache` of a bundle that was written by "
            f"`affordex bundle FOLDER --processor {this_processor()}{speech}`."
        )
    log.info("Preparing %s. This happens once.", network.source)
    # A process of its own gives back the memory that torch and tracing take.
    program = [sys.executable, "-P", "-m", "affordex.features.networks.convert"]
    result = subprocess.run([*program, json.dumps(asdict(network)), folder, int8], capture_output=True, text=True)
    if result.returncode:
        last_line = result.stderr.strip().rpartition("\n")[2]
        raise AffordexError(last_line or f"Converting {network.source} was killed, perhaps for lack of memory.")


def _compiled_runner(network: Network, full_precision: bool) -> Runner:
    import openvino

    folder = converted(network)
    precision = "bf16" if (network.every_query or not full_precision) and _has_bfloat16() else "f32"
    # Crops come in many small batches, which keep even two cores busier apart than together.
    streams = 1 if full_precision else max(cpu_streams(), min(cores(), 2) if network.int8 else 1)
    # A pinned thread cannot leave a core that other work has taken.
    settings = {"INFERENCE_PRECISION_HINT": precision, "ENABLE_CPU_PINNING": False}
    if streams > 1:
        settings |= {"PERFORMANCE_HINT": "THROUGHPUT", "NUM_STREAMS": streams}

    def compiled(cache: Path | str = "") -> openvino.CompiledModel:
        return openvino.Core().compile_model(folder / "model.xml", "CPU", settings | {"CACHE_DIR": str(cache)})

    name = f"{folder.name}-{fingerprint(openvino.get_version(), settings, cores())}"
    model = compiled(cached_folder(name, compiled) if network.every_query else "")
    idle = queue.SimpleQueue()
    for _ in range(streams):
        idle.put(model.create_infer_request())

    def infer(inputs: np.ndarray) -> list[np.ndarray]:
        request = idle.get()
        try:
            return list(request.infer(inputs).to_tuple())
        finally:
            idle.put(request)

    rows = model.input().get_partial_shape()[0]
    run, batch = (_in_batches_of(rows.get_length(), infer), rows.get_length()) if rows.is_static else (infer, BATCH)
    variant = "int8" if _int8_of(network) else precision
    # The thread more than there are streams cuts the next pixels meanwhile.
    return Runner(run, f"openvino-{variant}", json.loads((folder / "notes.json").read_text()), batch, streams + 1)


def _in_batches_of(size: int, infer: Infer) -> Infer:
    def run(inputs: np.ndarray) -> list[np.ndarray]:
        # The last batch is filled up with repeats.
        rows = np.arange(len(inputs) + -len(inputs) % size).reshape(-1, size) % len(inputs)
        outputs = zip(*(infer(inputs[batch]) for batch in rows), strict=True)
        return [np.concatenate(parts)[: len(inputs)] for parts in outputs]

    return run
