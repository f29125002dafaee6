"""Runs a graph on a GPU in half precision, on large batches that are cut there. The same code runs on `cpu`."""

import functools
import logging
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from PIL import Image
from torch.nn.attention import SDPBackend, sdpa_kernel

from ...domain.errors import AffordexError
from .. import hypervectors
from ..images.photos import Photo
from ..images.views import View, batched, whole
from ..runtime.network import Runner
from .cutting import cut, upload
from .fusing import fuse
from .graph import Graph

log = logging.getLogger(__name__)

BATCH_PIXELS = 512 * 224 * 224
# About twice what DETR, the hungriest of the built-in networks, holds for each pixel of its input.
BYTES_A_PIXEL = 400
# cuDNN's attention is left out: it compiles a kernel for each new shape, and batches come in many.
ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
USE_THE_CPU = "Set CUDA_VISIBLE_DEVICES=-1 to use the CPU."

# One thread queues every network's work. So only one batch's activations are in memory however many threads ask, and
# cuDNN, which keeps its plans by thread, plans each shape once.
_launcher = ThreadPoolExecutor(1, "gpu")


def is_usable() -> bool:
    """torch also calls a GPU available that is full, or too old or too new for its kernels."""
    if not torch.cuda.is_available():
        return False
    try:
        ones = torch.ones(8, 8, 8, 8, device="cuda")
        torch.conv2d(ones @ ones, ones).sum().item()
    except Exception as error:  # Drivers fail with errors of several kinds.
        _warn("The GPU cannot be used", error)
        return False
    # cuDNN would otherwise round float32 to 10 bits, in every library's exact run.
    torch.backends.cudnn.allow_tf32 = False
    return True


def half_runner(graph: Graph, device: str, dtype: torch.dtype = torch.float16) -> Runner | None:
    """None, after a warning, if the network fails a trial on the device."""
    try:
        network = DeviceNetwork(graph, device, dtype)
        grey = Photo("", Image.linear_gradient("L").convert("RGB"))
        network.see([whole(grey, (graph.example.shape[2], graph.example.shape[1]), Image.Resampling.BICUBIC)])
    except Exception as error:
        _warn("A model does not run on this GPU", error)
        graph.module.to("meta")
        return None
    return Runner(network.run, f"{device}-f{torch.finfo(dtype).bits}", graph.notes, on_device=network.see)


class DeviceNetwork:
    def __init__(self, graph: Graph, device: str, dtype: torch.dtype) -> None:
        self.module = fuse(graph.module.eval()).to(dtype).to(device)
        self.device, self.dtype, self.batch_pixels = device, dtype, BATCH_PIXELS
        if device == "cuda":
            self.batch_pixels = min(BATCH_PIXELS, torch.cuda.mem_get_info()[1] // BYTES_A_PIXEL)

    def run(self, pixels: np.ndarray) -> list[np.ndarray]:
        return self._fetched(lambda: [self._queue(upload(pixels, self.device))])

    def see(self, views: Iterable[View]) -> list[np.ndarray]:
        """The host prepares each batch while the GPU works on the one before, and waits once, at the end."""
        views = list(views)
        return self._fetched(lambda: [out for batch in batched(views, self._most) for out in self._fitted(batch)])

    def _most(self, pixels: int) -> int:
        return max(self.batch_pixels // pixels, 1)

    def _fitted(self, batch: list[View]) -> list[list[torch.Tensor]]:
        """Queues a batch, in parts if it does not fit. Later batches start from the size that did."""
        try:
            return [self._queue(cut(batch, self.device, self.dtype))]
        except torch.OutOfMemoryError:
            if len(batch) == 1:
                raise AffordexError(f"The GPU has too little free memory for one photo. {USE_THE_CPU}") from None
        # Only after the handler does the error let go of the failed attempt's tensors.
        width, height = batch[0].size
        self.batch_pixels = len(batch) // 2 * width * height
        return [outputs for part in batched(batch, self._most) for outputs in self._fitted(part)]

    def _queue(self, pixels: torch.Tensor) -> list[torch.Tensor]:
        """The outputs, and last whether they are all finite, which the host would be slow to tell."""
        with sdpa_kernel(ATTENTION):
            outputs = [output.float() for output in self.module(pixels)]
        return [*outputs, torch.stack([output.isfinite().all() for output in outputs])]

    def _fetched(self, queue: Callable[[], list[list[torch.Tensor]]]) -> list[np.ndarray]:
        @torch.inference_mode()
        def launch() -> tuple[list[torch.Tensor], torch.cuda.Event | torch.Event | None]:
            joined = [_joined_on_host(parts) for parts in zip(*queue(), strict=True)]
            return joined, torch.cuda.current_stream().record_event() if self.device == "cuda" else None

        (*outputs, finite), copied = _launcher.submit(launch).result()
        if copied:
            copied.synchronize()
        if not finite.all():
            raise AffordexError("A model overflows in half precision. --exact runs it in float32.")
        return [output.numpy() for output in outputs]


def encode(vectors: np.ndarray, device: str) -> np.ndarray:
    """`hypervectors.encode` on the device."""
    try:
        signs = upload(vectors, device) @ _projection(vectors.shape[1], device) > 0
        places = 2 ** torch.arange(7, -1, -1, device=device)
        return (signs.view(len(vectors), -1, 8) * places.byte()).sum(-1, dtype=torch.uint8).cpu().numpy()
    except torch.OutOfMemoryError:
        return hypervectors.encode(vectors)


def _joined_on_host(parts: Sequence[torch.Tensor]) -> torch.Tensor:
    """Each part is copied straight to its place. The result is whole once the device has caught up."""
    lengths, first = [len(part) for part in parts], parts[0]
    joined = torch.empty(sum(lengths), *first.shape[1:], dtype=first.dtype, pin_memory=first.is_cuda)
    for place, part in zip(joined.split(lengths), parts, strict=True):
        place.copy_(part, non_blocking=True)
    return joined


@functools.cache
def _projection(dimensions: int, device: str) -> torch.Tensor:
    return upload(hypervectors._projection(dimensions), device)


def _warn(what: str, error: Exception) -> None:
    log.warning("%s, so the CPU does the work (%s).", what, str(error).strip().partition("\n")[0].rstrip("."))
