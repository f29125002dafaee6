import json
import signal
import subprocess
import sys
from pathlib import Path

from affordex.app.cli import app
from affordex.store.schemas import EMBEDDINGS
from affordex.store.tables import Store
from kills_world import draw_folder, write_labels
from typer.testing import CliRunner

AFFORDEX = Path(sys.executable).with_name("affordex")
STUCK = """
import sys, time
from affordex.features.own import register

class Stuck:
    name = "stuck"
    def detect(self, image):
        print("detecting", flush=True)
        while True:
            try:
                time.sleep(600)
            except KeyboardInterrupt:
                pass

register(Stuck())
"""


def test_forget_shows_what_will_go_and_asks(store, rows):
    command = [AFFORDEX, "forget", "dataset", "attic", "--store", store]
    refused = subprocess.run(command, input="", capture_output=True, text=True)
    assert refused.returncode == 1 and "the run 'attic'" in refused.stderr and "attic/5.png" in refused.stderr
    assert len(rows(store, "from datasets")) == 2
    agreed = subprocess.run(command, input="y\n", capture_output=True, text=True)
    assert agreed.returncode == 0 and "24 hours" in agreed.stderr
    assert len(rows(store, "from datasets")) == 1


def test_build_counts_the_photos_that_its_labels_judge_as_empty(store, tmp_path):
    seeds = draw_folder(tmp_path / "more", range(6, 9))
    labels = json.loads(write_labels(file := tmp_path / "more.json", seeds).read_text())
    file.write_text(json.dumps(labels | {"annotations": labels["annotations"][:1]}))
    typed = ["build", tmp_path / "more", "--labels", file, "--dataset", "shed", "--store", store]
    assert "no box for 2 photos" in CliRunner().invoke(app, list(map(str, typed))).output
    (file := tmp_path / "more.csv").write_text("file,task,x,y,w,h\n7.png,green,,,,\n")
    said = CliRunner().invoke(app, list(map(str, [*typed[:3], file, *typed[4:]]))).output
    assert "Labels:" in said and "no box" not in said


def test_enroll_shows_paths_from_the_current_folder(world, store, monkeypatch):
    monkeypatch.chdir(world)
    typed = ["enroll", "shed/2.png", "--tool", "green", "--box", "0,0,20,20", "--model", "tools", "--store", str(store)]
    assert CliRunner().invoke(app, typed).stdout.splitlines()[-1].split() == ["shed/2.png", "0,0,20,20"]


def test_a_missing_file_leads_to_verify_and_verify_to_the_repair(store, affordex):
    Path(Store.open(store).files(EMBEDDINGS)[0]).unlink()
    env = {"AFFORDEX_STORE": str(store)}
    assert "affordex verify" in affordex("sql", "from embeddings", env=env, status=1).stderr
    assert "is missing" in affordex("verify", env=env, status=1).stdout
    assert "affordex build --dataset" in affordex("verify", "--repair", env=env, status=1).stdout


def test_a_moved_store_compacts_and_shows_its_past(store, affordex):
    env = {"AFFORDEX_STORE": str(store.rename(store.with_name("moved store")))}
    assert "Freed" in affordex("compact", "--grace-hours", 0, env=env).stderr
    counts = "select count(*) as n from photos"
    assert json.loads(affordex("sql", counts, "--as-of", "0m", "--format", "json", env=env).stdout) == [{"n": 7}]


def test_ctrl_c_ends_a_job_that_does_not_heed_it_and_says_how_to_resume(world, store, tmp_path, monkeypatch):
    (tmp_path / "stuck.py").write_text(STUCK)
    monkeypatch.setenv("AFFORDEX_PLUGINS", str(tmp_path / "stuck.py"), prepend=":")
    command = [AFFORDEX, "build", world / "shed", "--dataset", "shed", "--detector", "python:stuck", "--store", store]
    # A shell starts background jobs, such as a test run, with SIGINT ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as job:
        try:
            assert job.stdout.readline() == "detecting\n"
            job.send_signal(signal.SIGINT)
            errors = job.communicate(timeout=120)[1]
        finally:
            job.kill()
            signal.signal(signal.SIGINT, previous)
    assert job.returncode == 130
    assert "run the same command again" in errors and "Traceback" not in errors


def test_a_full_disk_and_a_read_only_one_are_named_and_lose_nothing(world, store, tmp_path, unshared, rows):
    (tmp_path / "disk").mkdir()
    script = """
        mount -t tmpfs -o size=4m none disk
        cp -r "$2" disk/store
        export AFFORDEX_STORE=disk/store
        cat /dev/zero > disk/filler || true
        if "$1" build "$3" --dataset shed; then exit 1; fi
        if "$1" forget dataset attic --yes; then exit 1; fi
        if "$1" compact; then exit 1; fi
        rm disk/filler
        mount -o remount,ro disk
        if "$1" build "$3" --dataset shed; then exit 1; fi
        "$1" verify
        mount -o remount,rw disk
        "$1" build "$3" --dataset shed
        cp -r disk/store after
    """
    errors = unshared(script, AFFORDEX, store, world / "attic", cwd=tmp_path).stderr
    assert "the disk is full" in errors and "read-only file system" in errors and "Traceback" not in errors
    assert errors.count("MB of free space") == 2
    assert rows(tmp_path / "after", "select count(*) from photos") == [(10,)]
