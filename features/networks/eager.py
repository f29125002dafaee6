"""Runs a graph in torch and float32, as its library does."""

import numpy as np
import torch

from ...domain.errors import AffordexError
from ..runtime.network import Runner
from .cuda import USE_THE_CPU
from .graph import Graph


def exact_runner(graph: Graph, device: str) -> Runner:
    module = graph.module.eval()
    try:
        module.to(device)
    except torch.OutOfMemoryError:
        return exact_runner(graph, "cpu")

    def run(inputs: np.ndarray) -> list[np.ndarray]:
        try:
            with torch.inference_mode():
                return [output.cpu().numpy() for output in module(torch.tensor(inputs, device=device))]
        except torch.OutOfMemoryError:
            raise AffordexError(f"The GPU has too little free memory for --exact. {USE_THE_CPU}") from None

    return Runner(run, "exact", graph.notes)
