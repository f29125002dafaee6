"""Runs a graph in torch: on CUDA in half precision, or exactly."""

import numpy as np
import torch

from ..runtime import Runner
from .graph import Graph


def eager_runner(graph: Graph, device: str, exact: bool) -> Runner:
    module = graph.module.eval().to(device)

    def run(inputs: np.ndarray) -> list[np.ndarray]:
        with torch.inference_mode(), torch.autocast(device, torch.float16, enabled=not exact):
            return [output.float().cpu().numpy() for output in module(torch.tensor(inputs, device=device))]

    return Runner(run, "exact" if exact else f"{device}-f16", graph.notes)
