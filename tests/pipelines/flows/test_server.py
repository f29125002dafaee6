import re
import socket
import subprocess
from importlib.resources import files

import httpx
import pytest


def test_the_typed_command_fills_the_store_and_shows_stages_and_a_summary(checkout, from_wheel, rows):
    assert f"with the deployments of {from_wheel}" in checkout.log.read_text()
    typed = ["photos=photos", "store=typed", "dataset=2024", "task=stir, then drink", "max_boxes=5", "exact=False"]
    result = checkout.prefect("deployment", "run", "build-features/local", *(f"--param={each}" for each in typed))
    run = re.search(r"UUID: (\S+)", result.stdout)[1]

    assert checkout.ended(run)["type"] == "COMPLETED"
    store = checkout.folder / "typed"
    assert rows(store, "select dataset, count(*) from boxes where source = 'detected' group by 1") == [("2024", 10)]
    query = [
        checkout.affordex,
        "sql",
        "select count(distinct image_id) from embeddings",
        "--store=typed",
        "--format=csv",
    ]
    assert subprocess.check_output(query, cwd=checkout.folder, env=checkout.env, text=True).split()[-1] == "2"
    [summary] = checkout.artifacts(run)["build-summary"]
    assert (summary["built"], summary["tasks"], summary["store"]) == (2, 1, str(store.resolve()))
    stages = {"list photos and labels", "detect and embed", "commit"}
    checkout.wait_until(
        lambda: stages <= {task["name"].rpartition("-")[0] for task in checkout.of_run("task_runs", run)}
    )
    assert not any(task["cache_key"] for task in checkout.of_run("task_runs", run))
    assert not list(checkout.folder.glob("*/storage/*"))
    assert not list(checkout.folder.glob("users-own/*"))


def test_nightly_builds_and_scores_what_the_environment_names(checkout, rows):
    run = checkout.submit("nightly", labels="labels.json", max_boxes=5)

    assert checkout.ended(run)["type"] == "COMPLETED"
    artifacts = checkout.artifacts(run)
    assert set(artifacts) == {"build-summary", "score-summary", "task-ap"}
    stored = rows(checkout.folder / "default-store", "select task, ap50, photos from task_ap")
    assert [(row["task"], row["ap50"], row["photos"]) for row in artifacts["task-ap"]] == stored
    assert stored[0][::2] == ("cup", 2)


def test_a_job_that_cannot_run_fails_with_its_one_message(checkout):
    run = checkout.submit("build-features", photos="nowhere", store="never")

    state = checkout.ended(run)
    assert state["type"] == "FAILED"
    assert "nowhere" in state["message"] and "Error" not in state["message"]
    logs = checkout.wait_until(lambda: [log for log in checkout.of_run("logs", run) if "Failed(" in log["message"]])
    assert "nowhere" in logs[0]["message"]
    assert "Traceback" not in checkout.log.read_text()
    assert not (checkout.folder / "never").exists()


@pytest.mark.parametrize(
    ("flow", "parameters"),
    [("train-model", {"scorer": "context"}), ("score-batch", {"boxes": "all"}), ("nightly", {"max_boxes": "many"})],
)
def test_a_wrong_parameter_is_refused_before_a_run_is_made(checkout, flow, parameters):
    with pytest.raises(httpx.HTTPStatusError, match="409"):
        checkout.submit(flow, **parameters)


def test_the_server_sends_no_analytics_and_serves_no_other_site(checkout):
    settings = checkout.ask("admin/settings")["server"]
    assert settings["analytics_enabled"] is False
    assert settings["api"]["cors_allowed_origins"] == f"http://127.0.0.1:{checkout.port}"


def test_the_server_needs_a_password_that_only_its_owner_can_read(checkout):
    assert httpx.post(f"{checkout.api}/deployments/filter", timeout=60, trust_env=False).status_code == 401
    assert [(checkout.folder / name).stat().st_mode & 0o077 for name in ("prefect.toml", ".prefect/password")] == [0, 0]
    assert checkout.password not in checkout.log.read_text()


def test_a_taken_port_gets_one_message(checkout):
    second = subprocess.run(checkout.command, cwd=checkout.folder, env=checkout.env, capture_output=True, text=True)
    assert second.returncode == 1
    assert second.stderr.startswith(f"Error: Port {checkout.port} is taken")


def test_a_restart_keeps_the_schedule_on_and_ends_the_interrupted_run(checkout):
    nightly = checkout.ask("deployments/name/nightly/local")
    [schedule] = nightly["schedules"]
    assert (schedule["active"], nightly["global_concurrency_limit"]["limit"]) == (False, 1)
    run = checkout.submit("nightly", store="interrupted", task="cup")
    checkout.wait_until(lambda: checkout.state(run)["type"] == "RUNNING")
    assert checkout.ask("deployments/name/nightly/local")["global_concurrency_limit"]["active_slots"] == 1
    checkout.send("PATCH", f"deployments/{nightly['id']}/schedules/{schedule['id']}", {"active": True})

    assert checkout.stop() == 0
    socket.create_server(("127.0.0.1", checkout.port)).close()
    assert not (checkout.folder / "prefect.toml").exists()
    shipped = (files("affordex") / "prefect.yaml").read_text()
    (checkout.folder / "prefect.yaml").write_text(shipped.replace("0 2 * * *", "0 3 * * *"))
    checkout.start()

    nightly = checkout.ask("deployments/name/nightly/local")
    assert nightly["schedules"][0]["schedule"]["cron"] == "0 3 * * *"
    assert [schedule["active"] for schedule in nightly["schedules"]] == [True]
    assert nightly["global_concurrency_limit"]["active_slots"] == 0
    assert checkout.state(run)["type"] == "CRASHED"
