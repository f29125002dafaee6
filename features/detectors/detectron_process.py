"""Talks to detectron2 in its own environment, which has another Python and another torch."""

import json
import logging
import os
import subprocess
import threading
import weakref
from pathlib import Path

import numpy as np

from ...domain.errors import AffordexError
from . import detectron_worker

log = logging.getLogger(__name__)


def environment_python() -> Path:
    """The Python that `scripts/setup-detectron2.sh` installs."""
    return Path(os.environ.get("AFFORDEX_DETECTRON2") or "~/.cache/affordex-detectron2", "bin", "python").expanduser()


class PredictorProcess:
    """A `detectron_worker.Predictor` in a process that ends with this one, and starts again if it died."""

    def __init__(self, config: str, weights: str) -> None:
        python = environment_python()
        if not python.exists():
            raise AffordexError(
                "detectron2 is not set up. Run scripts/setup-detectron2.sh from Affordex's source, "
                "or set AFFORDEX_DETECTRON2 to the folder of an environment that has it."
            )
        self._command = [python, "-I", detectron_worker.__file__, config, weights]
        self._lock = threading.Lock()
        self._start()

    def describe(self) -> dict:
        return self._description

    def __call__(self, pixels: np.ndarray) -> dict:
        with self._lock:
            if not self._stop.alive:
                self._start()
            return self._ask(b"%d %d\n" % pixels.shape[:2] + pixels.tobytes())

    def _start(self) -> None:
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(self._command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        self._stop = weakref.finalize(self, _stop, self._process)
        self._description = self._ask(b"")
        if fault := self._description["gpu_fault"]:
            log.warning("detectron2 cannot use the GPU (%s), so it runs on the CPU.", fault)

    def _ask(self, question: bytes) -> dict:
        assert self._process.stdin and self._process.stdout
        try:
            self._process.stdin.write(question)
            self._process.stdin.flush()
            answer = json.loads(self._process.stdout.readline() or '{"error": "its process was killed"}')
            if "error" in answer:
                raise RuntimeError(answer["error"])
        except BaseException:
            # After an interrupt, the next photo would get this one's answer.
            self._stop()
            raise
        return answer


def _stop(process: subprocess.Popen) -> None:
    process.kill()
    process.communicate()
