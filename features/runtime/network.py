"""A network by name, and a network that is ready to run."""

import importlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..images.views import View, batched
from .threads import in_threads

if TYPE_CHECKING:
    from ..networks.graph import Graph

BATCH = 32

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
    int8_batch: int = 8
    """Crops in each 8-bit batch: 1, 2, 4 or 8. Fewer waste less on padding, and spread one frame over more cores."""
    int8_backbone: bool = False
    """It starts with a ResNet, which runs in 8 bits where there is no bfloat16."""
    every_query: bool = False
    """Each query loads it, so it is kept compiled. It was measured to keep its accuracy in bfloat16."""

    def graph(self) -> "Graph":
        module, function = self.builder.split(":")
        return getattr(importlib.import_module(f"..networks.{module}", __package__), function)(self.source)


@dataclass(frozen=True)
class Runner:
    run: Infer
    variant: str
    """The runtime and precision, or `exact`."""
    notes: dict
    """What the graph's builder said of its input."""
    batch: int = BATCH
    threads: int = 1
    """How many threads may cut pixels and call `run` side by side."""
    on_device: Callable[[Iterable[View]], list[np.ndarray]] | None = None

    def see(self, views: Iterable[View]) -> list[np.ndarray]:
        """The outputs, with a row for each of one or more views. Neighbours of one size share batches."""
        if self.on_device:
            return self.on_device(views)

        def cut_and_run(batch: list[View]) -> list[np.ndarray]:
            return self.run(np.stack([view.pixels() for view in batch]))

        outputs = in_threads(cut_and_run, batched(views, lambda _: self.batch), self.threads)
        return [np.concatenate(parts) for parts in zip(*outputs, strict=True)]
