"""Runs a job's batches on a Ray cluster. The flow's own process still lists, plans and commits."""

import contextlib
import functools
import logging
import os
import socket
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import cloudpickle
import ray
from prefect.context import FlowRunContext
from prefect.futures import PrefectFuture
from prefect.settings import PREFECT_API_URL, temporary_settings
from prefect_ray.context import remote_options
from prefect_ray.task_runners import RayTaskRunner
from ray.exceptions import RayError

from ...domain.errors import AffordexError
from ..stages import Batch, Result
from . import NO_TELEMETRY
from .tasks import Sealed, TaskStages, stage_task

SECONDS_TO_CONNECT = 5
BATCHES_PER_WORKER = 2


@dataclass(frozen=True)
class Share:
    """What one batch asks of a cluster, and how many batches then run at once."""

    cpus: float
    gpus: int
    workers: int


def share_of(nodes: Iterable[dict[str, float]]) -> Share:
    """From each node's resources: one GPU where there are any. Else a whole node, as a model uses every core."""
    usable = [node for node in nodes if node.get("CPU", 0) >= 1]
    if with_gpus := [node for node in usable if node.get("GPU", 0) >= 1]:
        cpus = max(min(node["CPU"] // node["GPU"] for node in with_gpus), 1)
        return Share(cpus, 1, int(sum(min(node["GPU"], node["CPU"] // cpus) for node in with_gpus)))
    cpus = min((node["CPU"] for node in usable), default=1)
    return Share(cpus, 0, max(int(sum(node["CPU"] // cpus for node in usable)), 1))


class RayStages(TaskStages):
    def __init__(self, runner: RayTaskRunner[Any]) -> None:
        super().__init__()
        self._runner = runner

    def map(
        self, name: str, stage: Callable[[Batch], Result], batches: Iterable[Batch], threads: int = 1
    ) -> Iterator[Result]:
        try:
            yield from super().map(name, functools.partial(_run_packed, cloudpickle.dumps(stage)), batches)
        except RayError as error:
            cause = str(error).strip().splitlines()[-1]
            raise AffordexError(
                f"Ray could not run a batch: {cause} Each node needs this version of Affordex, and memory for its "
                "models. Run the flow again: what it committed is kept."
            ) from None

    def _ahead(self) -> int:
        return BATCHES_PER_WORKER * _share().workers

    def _submit(self, name: str, work: Sealed[Any]) -> PrefectFuture[Any]:
        share = _share()
        # By default Ray ends a worker after each task that had a GPU, and its loaded models with it.
        with remote_options(num_cpus=share.cpus, num_gpus=share.gpus, max_calls=0):
            return self._runner.submit(stage_task(name), {"work": work})

    def _abandon(self, future: Any) -> None:
        ray.cancel(future.wrapped_future)
        future.wait(SECONDS_TO_CONNECT)


@contextlib.contextmanager
def ray_stages() -> Iterator[RayStages]:
    """Joins the cluster at `RAY_ADDRESS`, else the one that runs on this machine. It never starts one."""
    flow_run = FlowRunContext.get()
    assert flow_run
    # A worker that knows no server would start one of its own.
    api = str(flow_run.client.api_url).rstrip("/")
    with contextlib.ExitStack() as stack:
        if not ray.is_initialized():
            _join(os.environ.get("RAY_ADDRESS") or "auto", {**NO_TELEMETRY, "PREFECT_API_URL": api})
            stack.callback(ray.shutdown)
        stack.enter_context(temporary_settings({PREFECT_API_URL: api}))
        share = _share()
        logging.getLogger(__name__).info(
            "Workers on Ray: %d, each with CPUs: %g, GPUs: %d.", share.workers, share.cpus, share.gpus
        )
        yield RayStages(stack.enter_context(RayTaskRunner()))


def _join(address: str, environment: dict[str, str]) -> None:
    try:
        if address != "auto":
            # Ray would try a dead address for minutes.
            place = urlsplit(address if "://" in address else f"//{address}")
            socket.create_connection((place.hostname, place.port or 0), SECONDS_TO_CONNECT).close()
        ray.init(address, runtime_env={"env_vars": environment}, logging_level=logging.WARNING)
    except (OSError, ValueError):
        where = "on this machine" if address == "auto" else f"at {address}"
        raise AffordexError(
            f"No Ray cluster answers {where}. Start one with `ray start --head`, or set RAY_ADDRESS to its HOST:PORT."
        ) from None
    except (RayError, RuntimeError) as error:
        raise AffordexError(f"Could not join the Ray cluster: {error}") from None


def _share() -> Share:
    """Asked for each batch, since nodes come and go."""
    return share_of(node["Resources"] for node in ray.nodes() if node["Alive"])


def _run_packed(stage: bytes, batch: object) -> Any:
    return _unpacked(stage)(batch)


@functools.lru_cache(1)
def _unpacked(stage: bytes) -> Callable[[Any], Any]:
    """A worker unpacks a stage, with any scorer in it, once."""
    return cloudpickle.loads(stage)
