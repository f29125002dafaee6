"""Readies a Prefect server that has just been started: its work pool, its deployments and its unfinished runs."""

import contextlib
import subprocess
import time
from collections.abc import Sequence

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.client.schemas.filters import (
    FlowRunFilter,
    FlowRunFilterState,
    FlowRunFilterStateType,
    WorkPoolFilter,
    WorkPoolFilterName,
)
from prefect.client.schemas.objects import StateType
from prefect.exceptions import ObjectAlreadyExists
from prefect.states import Crashed
from prefect.workers.process import ProcessWorker

from ...domain.errors import AffordexError

UNDER_WAY = [StateType.PENDING, StateType.RUNNING, StateType.CANCELLING]


def prepare(server: subprocess.Popen[bytes], api: str, password: str, pool: str, deploy: Sequence[str]) -> None:
    """Waits until the server answers. `deploy` is the command that deploys."""
    with SyncPrefectClient(api, auth_string=password) as client:
        while client.api_healthcheck() is not None:
            if server.poll() is not None:
                raise AffordexError("The Prefect server did not start. Its messages are above.")
            time.sleep(0.5)
        # `prefect work-pool create` would make the server fetch a list of worker types from the internet.
        with contextlib.suppress(ObjectAlreadyExists):
            template = ProcessWorker.get_default_base_job_template()
            client.create_work_pool(WorkPoolCreate(name=pool, type="process", base_job_template=template))
        _end_interrupted_runs(client, pool)
        _deploy(client, deploy)


def _end_interrupted_runs(client: SyncPrefectClient, pool: str) -> None:
    """A worker that stops takes its runs with it, and Prefect would show them as running for ever."""
    for run in client.read_flow_runs(
        flow_run_filter=FlowRunFilter(state=FlowRunFilterState(type=FlowRunFilterStateType(any_=UNDER_WAY))),
        work_pool_filter=WorkPoolFilter(name=WorkPoolFilterName(any_=[pool])),
    ):
        message = "The server was stopped during this run. Run it again: what it committed is kept."
        client.set_flow_run_state(run.id, Crashed(message=message), force=True)


def _deploy(client: SyncPrefectClient, deploy: Sequence[str]) -> None:
    turned_on = {(old.id, each.slug) for old in client.read_deployments() for each in old.schedules if each.active}
    done = subprocess.run(deploy, capture_output=True, text=True)
    if done.returncode:
        raise AffordexError(f"prefect.yaml could not be deployed:\n{done.stdout}{done.stderr}")
    # Deploying turns off again a schedule that the user has turned on.
    for deployment in client.read_deployments():
        for schedule in deployment.schedules:
            if (deployment.id, schedule.slug) in turned_on:
                client.update_deployment_schedule(deployment.id, schedule.id, active=True)
