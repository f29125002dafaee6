import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest
from affordex.features.images.samples import sample_photos

PATIENCE = 300
CUPS = {"coffee.png": ((600, 400), [170, 15, 245, 290]), "chelsea.png": ((451, 300), None)}


class Checkout:
    """A folder with two photos, and the server of `affordex flows` on a free port."""

    def __init__(self, folder, environment=None):
        self.folder, self.log = folder, folder / "server.log"
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.api = f"http://127.0.0.1:{self.port}/api"
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
        self.env |= {"PREFECT_HOME": str(folder / "users-own"), "DO_NOT_TRACK": "1", "AFFORDEX_LLM": ""}
        self.env |= {"AFFORDEX_PHOTOS": str(folder / "photos"), "AFFORDEX_STORE": str(folder / "default-store")}
        self.env |= {"PYTHONPATH": ""} if environment else {}
        self.affordex = environment / "bin/affordex" if environment else Path(sys.executable).with_name("affordex")
        self.command = [self.affordex, "flows", "--port", str(self.port)]
        (folder / "photos").mkdir()
        for photo in sample_photos():
            if photo.name in CUPS:
                shutil.copy(photo, folder / "photos")
        images = [{"id": name, "file_name": name, "width": w, "height": h} for name, ((w, h), _) in CUPS.items()]
        boxes = [
            {"id": name, "image_id": name, "category_id": 1, "bbox": box} for name, (_, box) in CUPS.items() if box
        ]
        labels = {"images": images, "annotations": boxes, "categories": [{"id": 1, "name": "cup"}]}
        (folder / "labels.json").write_text(json.dumps(labels))

    def start(self):
        with self.log.open("w") as log:
            self.server = subprocess.Popen(self.command, cwd=self.folder, env=self.env, stdout=log, stderr=log)
        self.wait_until(lambda: "Ready at" in self.log.read_text())
        self.password = (self.folder / ".prefect/password").read_text().strip()

    def as_server(self):
        """A context in which this process's flows report to the server."""
        from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_API_URL, temporary_settings

        return temporary_settings({PREFECT_API_URL: self.api, PREFECT_API_AUTH_STRING: self.password})

    def stop(self):
        self.server.send_signal(signal.SIGINT)
        return self.server.wait(PATIENCE)

    def wait_until(self, answer):
        deadline = time.monotonic() + PATIENCE
        while not (found := answer()):
            assert self.server.poll() is None and time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.5)
        return found

    def prefect(self, *arguments):
        command = [Path(sys.executable).with_name("prefect"), *arguments]
        return subprocess.run(command, cwd=self.folder, env=self.env, capture_output=True, text=True, timeout=PATIENCE)

    def ask(self, path, **body):
        """The server's own account, by plain HTTP."""
        return self.send("POST" if body else "GET", path, body).json()

    def send(self, method, path, body):
        """While its SQLite file is locked the server answers 503, which Prefect's own client retries too."""
        auth = tuple(self.password.split(":"))
        for _ in range(30):
            answer = httpx.request(method, f"{self.api}/{path}", json=body, auth=auth, timeout=60, trust_env=False)
            if answer.status_code != httpx.codes.SERVICE_UNAVAILABLE:
                break
            time.sleep(0.5)
        return answer.raise_for_status()

    def submit(self, flow, where="local", /, **parameters):
        deployment = self.ask(f"deployments/name/{flow}/{where}")["id"]
        return self.ask(f"deployments/{deployment}/create_flow_run", parameters=parameters)["id"]

    def state(self, run):
        return self.ask(f"flow_runs/{run}")["state"]

    def has_ended(self, run):
        return self.state(run)["type"] in ("COMPLETED", "FAILED", "CRASHED")

    def ended(self, run):
        self.wait_until(lambda: self.has_ended(run))
        return self.state(run)

    def of_run(self, kind, run):
        return self.ask(f"{kind}/filter", **{kind: {"flow_run_id": {"any_": [str(run)]}}})

    def artifacts(self, run):
        return {artifact["key"]: json.loads(artifact["data"]) for artifact in self.of_run("artifacts", run)}


@pytest.fixture(scope="session")
def checkout(tmp_path_factory, from_wheel):
    checkout = Checkout(tmp_path_factory.mktemp("checkout"), from_wheel)
    try:
        checkout.start()
        yield checkout
    finally:
        checkout.stop()


@pytest.fixture(autouse=True)
def own_prefect_home(tmp_path, monkeypatch):
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "prefect"))
    monkeypatch.setenv("DO_NOT_TRACK", "1")


@pytest.fixture
def in_process(checkout):
    """Flows that the test calls report to the checkout's server."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    with checkout.as_server():
        yield checkout
        APILogWorker.drain_all()
        EventsWorker.drain_all()
