"""Times the Hamming kernel beside faiss, torchhd and NumPy, on one thread: `python benchmarks/tools_kernel.py`."""

import time
from collections.abc import Callable

import faiss
import numpy as np
import torch
import torchhd
from affordex.features.hypervectors import distance

# Boxes, exemplars, bits: a frame under the default, and under the paper's preset.
SHAPES = [(100, 512, 1024), (100, 25, 4096)]


def kernels(a: np.ndarray, b: np.ndarray) -> dict[str, Callable[[], np.ndarray]]:
    """Each gives the normalised distances, from the form of hypervector that it keeps."""
    bits = 8 * a.shape[1]
    unpacked = [torchhd.BSCTensor(torch.from_numpy(np.unpackbits(side, axis=1).astype(bool))) for side in (a, b)]
    words = a.view(np.uint64), b.view(np.uint64)

    def with_faiss() -> np.ndarray:
        counts = np.empty((len(a), len(b)), np.int32)
        faiss.hammings(faiss.swig_ptr(a), faiss.swig_ptr(b), len(a), len(b), a.shape[1], faiss.swig_ptr(counts))
        return counts / np.float32(bits)

    def with_torchhd() -> np.ndarray:
        same = [torchhd.hamming_similarity(part, unpacked[1]) for part in unpacked[0].split(128)]
        return 1 - torch.cat(same).numpy() / bits

    return {
        "affordex": lambda: distance(a, b),
        "faiss": with_faiss,
        "numpy": lambda: np.stack([np.bitwise_count(words[0] ^ row).sum(1) for row in words[1]], axis=1) / bits,
        "torchhd": with_torchhd,
    }


def milliseconds(kernel: Callable[[], np.ndarray]) -> float:
    """The median processor time of the runs that fit a third of a second."""
    times: list[float] = []
    while sum(times) < 0.3:
        started = time.thread_time()
        kernel()
        times.append(time.thread_time() - started)
    return 1000 * float(np.median(times))


if __name__ == "__main__":
    faiss.omp_set_num_threads(1)
    torch.set_num_threads(1)
    random = np.random.default_rng(0)
    for boxes, exemplars, bits in SHAPES:
        a, b = (random.integers(0, 256, (count, bits // 8), np.uint8) for count in (boxes, exemplars))
        timed = []
        for name, kernel in kernels(a, b).items():
            np.testing.assert_allclose(kernel(), distance(a, b), atol=1e-6)
            timed.append(f"{name} {milliseconds(kernel):.3f}")
        print(f"{boxes} x {exemplars} x {bits} bits, ms: {', '.join(timed)}")
