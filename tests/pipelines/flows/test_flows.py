import gc
import importlib
import inspect
import os
import subprocess
import sys
import weakref
from dataclasses import dataclass

import pytest
from affordex.domain.errors import AffordexError


@dataclass
class Rows:
    number: int


def test_batches_come_in_order_uncopied_and_are_let_go(in_process):
    from affordex.pipelines.flows.jobs import job_flow
    from affordex.pipelines.flows.tasks import TaskStages

    made, seen = [], []

    def batches():
        for number in range(6):
            made.append(weakref.ref(batch := Rows(number)))
            yield batch

    def job():
        for batch in TaskStages().map("echo", lambda batch: batch, batches()):
            gc.collect()
            alive = sum(held() is not None for held in made)
            seen.append((batch.number, batch is made[batch.number](), alive))

    job_flow("echo", job)()
    assert [row[:2] for row in seen] == [(number, True) for number in range(6)]
    assert max(alive for *_, alive in seen) == 2


def test_a_caller_in_python_gets_the_error_of_a_failed_batch(in_process):
    from affordex.pipelines.flows.jobs import job_flow
    from affordex.pipelines.flows.tasks import TaskStages

    def refuse(batch):
        raise AffordexError(f"Batch {batch} is bad.")

    def job():
        return list(TaskStages().map("refuse", refuse, range(100)))

    with pytest.raises(AffordexError, match=r"^Batch 0 is bad\.$"):
        job_flow("refuse", job)()


def test_flows_train_and_score_on_labels_alone(in_process, data, tmp_path, rows):
    from affordex.pipelines.flows.build import build_features
    from affordex.pipelines.flows.score import score_batch

    store = tmp_path / "store"
    build_features(store=store, labels=data / "coco-tasks/annotations/task_10_test.json")
    training = in_process.submit("train-model", scorer="context", name=7, dataset="default", store=str(store), folds=2)
    assert in_process.ended(training)["type"] == "COMPLETED"
    scored = score_batch(store=store, model=7, run="again", boxes=True)

    assert rows(store, "select name from models") == [("7",)]
    artifacts = in_process.artifacts(training)
    [(stored,)] = rows(store, "select ap50 from task_ap where run = '7'")
    assert [row["ap50"] for row in artifacts["task-ap"]] == [pytest.approx(stored, abs=1e-12)]
    assert artifacts["train-summary"][0]["pairs"] == scored.scored + scored.already_done > 0


FLOWS = {"build": "build_features", "train": "train_model", "score": "score_batch"}


def flow_of(command):
    return getattr(importlib.import_module(f"affordex.pipelines.flows.{command}"), FLOWS[command])


@pytest.mark.parametrize("command", FLOWS)
def test_a_flow_takes_the_flags_of_its_command(command):
    from affordex.app.cli import app
    from typer.main import get_command

    flags = {each.opts[0].lstrip("-").replace("-", "_").lower() for each in get_command(app).commands[command].params}
    assert set(inspect.signature(flow_of(command).fn).parameters) == flags
    if command == "build":
        from affordex.pipelines.flows.nightly import nightly

        assert set(inspect.signature(nightly.fn).parameters) > flags


@pytest.mark.parametrize(
    ("command", "typed", "meant"),
    [
        ("build", "task=cut, then fold", ("cut, then fold",)),
        ("build", 'task=["cut, then fold", 7]', ("cut, then fold", "7")),
        ("build", "task=[open a parcel, 'dig']", ("open a parcel", "dig")),
        ("build", "task=", ()),
        ("build", "encoder=clip,regions", ("clip", "regions")),
        ("build", "photos=2024", "2024"),
        ("build", "retry_failed=True", True),
        ("build", "exact=no", False),
        ("score", "boxes=true", "true"),
        ("train", "dataset=2024", ("2024",)),
        ("train", "dataset=shop, shed", ("shop", "shed")),
        ("train", "set=layers=2,heads=4", ("layers=2", "heads=4")),
        ("train", 'set={"layers": 2, "aligner": false}', ("layers=2", "aligner=false")),
    ],
)
def test_a_param_means_what_was_typed(command, typed, meant):
    import jsonschema
    from prefect.cli._utilities import load_json_key_values

    flow, name = flow_of(command), typed.partition("=")[0]
    sent = load_json_key_values([typed, *(["scorer=hd", "name=mine"] if command == "train" else [])], "parameter")
    jsonschema.validate(sent, flow.parameters.model_dump_for_openapi())
    assert flow.validate_parameters(sent)[name] == meant


def test_a_name_that_prefect_reads_as_a_fraction_is_refused():
    import jsonschema
    from prefect.cli._utilities import load_json_key_values

    sent = load_json_key_values(["run=1.10"], "parameter")
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(sent, flow_of("score").parameters.model_dump_for_openapi())


def test_importing_a_flow_turns_telemetry_off_and_loads_no_torch(tmp_path):
    code = """
import sys
import affordex.pipelines.flows.nightly, affordex.pipelines.flows.train
from prefect.settings import get_current_settings
from prefect.analytics import is_telemetry_enabled
print(get_current_settings().server.analytics_enabled, is_telemetry_enabled(), "torch" in sys.modules)
"""
    env = {"PATH": os.environ["PATH"], "PREFECT_HOME": str(tmp_path)}
    result = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert result.stdout.split() == ["False"] * 3, result.stderr
