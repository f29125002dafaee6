import os
import socket
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from affordex.features import own
from affordex.pipelines.build import build
from affordex.pipelines.ingest.batches import BATCH_PHOTOS
from affordex.pipelines.score import score

from ..pipelines.flows.conftest import Checkout

PHOTOS = 4 * BATCH_PHOTOS
TASKS = ["drink coffee", "stir a drink"]
# It tells which process of which node loads it and looks at each photo. One node hangs in its second batch.
PLUGIN = """
import os, time
from pathlib import Path
import ray
from affordex.features.own import register
from affordex.pipelines.ingest.batches import BATCH_PHOTOS

def note(what):
    with Path(__file__).with_name("notes").open("a") as notes:
        print(what, os.environ.get("NODE", "none"), os.getpid(), len(ray.get_gpu_ids()) if "NODE" in os.environ else 0,
              file=notes)

class Middle:
    name, seen = "middle", 0

    def detect(self, image):
        note("detect")
        self.seen += 1
        if os.environ.get("NODE") == "doomed" and self.seen > BATCH_PHOTOS + 3:
            note("hang")
            time.sleep(600)
        return [[20, 20, image.width - 40, image.height - 40]], [0.9]

note("load")
register(Middle())
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("ray")


@pytest.fixture(scope="module")
def cluster(folder):
    """Two nodes. Each claims a GPU, which is all that Ray needs to schedule by it."""
    (folder / "plugin.py").write_text(PLUGIN)
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    # The path of a Unix socket is short.
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as short:
        settings = {
            "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"),
            "HOME": folder,
            "RAY_TMPDIR": short,
            "RAY_USAGE_STATS_ENABLED": 0,
            "RAY_USAGE_STATS_REPORT_URL": "disabled",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": 0,
            "RAY_enable_worker_prestart": 0,
            "RAY_health_check_period_ms": 1000,
            "AFFORDEX_PLUGINS": folder / "plugin.py",
        }
        for name, value in settings.items():
            patch.setenv(name, str(value))
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        try:
            for name in ("head", "doomed"):
                with pytest.MonkeyPatch.context() as node:
                    node.setenv("NODE", name)
                    cluster.add_node(num_cpus=1, num_gpus=1, object_store_memory=100 << 20, include_dashboard=False)
            patch.setenv("RAY_ADDRESS", cluster.address)
            yield cluster
        finally:
            cluster.shutdown()


@pytest.fixture(scope="module")
def checkout(cluster, tmp_path_factory):
    checkout = Checkout(tmp_path_factory.mktemp("checkout"))
    try:
        checkout.start()
        yield checkout
    finally:
        checkout.stop()


def notes(folder):
    file = folder / "notes"
    return [line.split() for line in file.read_text().splitlines()] if file.exists() else []


def test_a_cluster_that_loses_a_node_builds_and_scores_what_one_machine_does(
    cluster, checkout, folder, cut_photos, rows
):
    photos, on_ray, local = cut_photos(folder / "photos", PHOTOS), folder / "on-ray", folder / "local"
    given = {"photos": str(photos), "store": str(on_ray), "task": TASKS, "detector": f"{own.PREFIX}middle"}
    building = checkout.submit("build-features", "ray", **given, encoder="clip")
    checkout.wait_until(lambda: any(what == "hang" for what, *_ in notes(folder)) or checkout.has_ended(building))
    assert checkout.state(building)["type"] == "RUNNING", checkout.log.read_text()
    cluster.remove_node(*cluster.worker_nodes, allow_graceful=False)
    assert checkout.ended(building)["type"] == "COMPLETED", checkout.log.read_text()

    on_nodes = [(what, node, gpus) for what, node, _, gpus in notes(folder) if node != "none"]
    counts = Counter(on_nodes)
    # The batch that the lost node had finished is made again too, unless it was fetched in time.
    assert counts.pop(("detect", "head", "1")) in (PHOTOS - BATCH_PHOTOS, PHOTOS)
    assert counts == {
        ("load", "head", "1"): 1,
        ("load", "doomed", "1"): 1,
        ("detect", "doomed", "1"): BATCH_PHOTOS + 4,
        ("hang", "doomed", "1"): 1,
    }
    scoring = checkout.submit("score-batch", "ray", store=str(on_ray))
    assert checkout.ended(scoring)["type"] == "COMPLETED", checkout.log.read_text()
    # Logs are sent in the background, so they may reach the server after the run's last state.
    [said] = checkout.wait_until(
        lambda: [log for log in checkout.of_run("logs", scoring) if "on Ray:" in log["message"]]
    )
    assert "Workers on Ray: 1," in said["message"]

    build(photos, store=local, tasks=TASKS, detector=given["detector"], encoders=["clip"])
    score(store=local)
    for query, count in {
        "select detector, image_id, box_id from stored.proposals": PHOTOS,
        "select encoder, image_id, box_id, bits from stored.embeddings": 2 * PHOTOS,
        "select task, photo_id, box_id, round(score, 3), selected from predictions": len(TASKS) * PHOTOS,
    }.items():
        found = rows(on_ray, f"{query} order by all")
        assert found == rows(local, f"{query} order by all") and len(found) == count


def test_a_flow_with_no_cluster_says_so_and_writes_nothing(checkout, samples, tmp_path, monkeypatch):
    from affordex.domain.errors import AffordexError
    from affordex.pipelines.flows.build import build_features

    monkeypatch.setenv("AFFORDEX_RUNNER", "ray")
    with socket.socket() as deaf, checkout.as_server():
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("RAY_ADDRESS", f"127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(AffordexError, match=r"No Ray cluster answers at 127\.0\.0\.1"):
            build_features(samples, tmp_path / "store")
    assert not (tmp_path / "store").exists()


@pytest.mark.parametrize(
    ("nodes", "share"),
    [
        ([{"CPU": 8}, {"CPU": 8}, {}], (8, 0, 2)),
        ([{"CPU": 4}, {"CPU": 16}], (4, 0, 5)),
        ([{"CPU": 2}, {"CPU": 32, "GPU": 4}, {"CPU": 16, "GPU": 1}], (8, 1, 5)),
        ([{"CPU": 2, "GPU": 4}], (1, 1, 2)),
        ([{}], (1, 0, 1)),
    ],
)
def test_a_batch_takes_a_gpu_where_there_are_any_else_a_node(nodes, share):
    from affordex.pipelines.flows.cluster import Share, share_of

    assert share_of(nodes) == Share(*share)
