"""The four steps against llama.cpp's server. SmolLM2 talks nonsense, so only the shape of its answers is checked."""

import contextlib
import os
import socket
import subprocess
import time
from pathlib import Path

import httpx
import pytest
from affordex.domain.errors import AffordexError
from affordex.domain.tasks import TaskEntry
from affordex.features.labels.wordings import read_wordings
from affordex.features.language.bank import bank
from affordex.pipelines.build import build
from affordex.pipelines.find import find
from affordex.pipelines.knowledge.entries import save_entries
from affordex.pipelines.score import score
from affordex.pipelines.tasks import reword_tasks, show_task
from affordex.store.tables import Store

TOOLS = Path(__file__).parents[2] / ".tools"
KEY = "key-of-the-test"


@pytest.fixture(scope="module")
def address():
    program, model = TOOLS / "llama/bin/llama-server", TOOLS / "smollm2.gguf"
    if not (program.exists() and model.exists()):
        pytest.skip("needs llama.cpp and SmolLM2: run scripts/setup-llama.sh")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = f"--host 127.0.0.1 --port {port} --api-key {KEY} --offline --seed 1 --threads 1 --ctx-size 4096"
    threads = os.environ | {"OMP_NUM_THREADS": "1"}
    with subprocess.Popen([program, "--model", model, *settings.split()], env=threads) as server:
        try:
            while not _healthy(port):
                assert server.poll() is None, "llama-server stopped"
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def _healthy(port):
    with contextlib.suppress(httpx.TransportError):
        return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success


@pytest.fixture(autouse=True)
def endpoint(own_settings, address, monkeypatch):
    for name, value in {"OPENAI_BASE_URL": address, "OPENAI_API_KEY": KEY, "NO_PROXY": "127.0.0.1"}.items():
        monkeypatch.setenv(name, value)


def test_a_build_stores_the_entry_and_its_replies_and_never_asks_again(tmp_path, rows, monkeypatch):
    (tmp_path / "labels.csv").write_text("file,task,x,y,w,h\na.jpg,serve wine,1,1,9,9\n")
    store = tmp_path / "store"
    build(labels=tmp_path / "labels.csv", llm="smollm2", store=store)
    entry = show_task("serve wine", store=store)
    assert entry.source == "llm:smollm2" and len(set(entry.attributes)) == 20
    assert entry.weights[0] == 1 and list(entry.weights) == sorted(entry.weights, reverse=True)
    replies = rows(store, "select step, model, prompt from llm_replies order by created_at")
    assert [reply[:2] for reply in replies] == [("items", "smollm2"), ("attributes", "smollm2")]
    assert all("serve wine" in prompt and "a.jpg" not in prompt for *_, prompt in replies)

    # The server refuses every request without its key.
    monkeypatch.delenv("OPENAI_API_KEY")
    build(labels=tmp_path / "labels.csv", dataset="again", llm="smollm2", store=store)
    with pytest.raises(AffordexError, match="needs a key"):
        show_task("dig a hole", store=store, llm="smollm2")


def test_find_has_a_new_task_choose_from_the_word_bank_and_score_reuses_it(coco_tasks, rows, monkeypatch):
    looks = tuple(dict.fromkeys(look.lower() for item in bank() for look in item.looks))[:30]
    save_entries(Store.at(coco_tasks), [TaskEntry("earlier", ("cup",), (1.0,), looks, "llm:earlier")], "earlier")
    monkeypatch.setenv("AFFORDEX_LLM", "smollm2")
    entry = find("water a plant", store=coco_tasks).entry
    assert len(set(entry.attributes) & set(looks)) == 20
    monkeypatch.delenv("OPENAI_API_KEY")
    assert score(store=coco_tasks, tasks=["water a plant"]).scored > 0
    assert rows(coco_tasks, "select step from llm_replies order by created_at") == [("items",), ("choice",)]


def test_a_synonym_is_written_as_a_wording(tmp_path):
    words = tmp_path / "words.csv"
    # So small a model often only repeats the task, and that is refused.
    for task in ("open a parcel", "sit comfortably", "extinguish fire", "pour sugar", "smear butter"):
        with contextlib.suppress(AffordexError):
            reword_tasks([task], llm="smollm2", out=words, store=tmp_path / "store")
            break
    [(asked, text)] = read_wordings(words)
    assert asked == task != text
