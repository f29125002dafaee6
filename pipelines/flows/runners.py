"""Chooses where a flow's batches run."""

import os
from contextlib import AbstractContextManager, nullcontext
from importlib.util import find_spec

from ...domain.errors import AffordexError, unknown
from .tasks import TaskStages

RUNNERS = ("local", "ray")


def flow_stages() -> AbstractContextManager[TaskStages]:
    """In this process, unless `AFFORDEX_RUNNER` is `ray`, as the deployments of that name set it."""
    runner = os.environ.get("AFFORDEX_RUNNER") or "local"
    if runner not in RUNNERS:
        raise unknown("AFFORDEX_RUNNER", runner, RUNNERS)
    if runner == "local":
        return nullcontext(TaskStages())
    if not find_spec("prefect_ray"):
        raise AffordexError("Running on Ray needs an extra: pip install 'affordex[ray]'")
    from .cluster import ray_stages

    return ray_stages()
