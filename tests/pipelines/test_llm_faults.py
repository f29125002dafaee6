"""What endpoints do wrong, played by a local mock."""

import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from affordex.domain.errors import AffordexError, UsageError
from affordex.features.language.llm import Llm
from affordex.pipelines.build import build
from affordex.pipelines.knowledge.entries import task_entries, word_bank
from affordex.pipelines.tasks import reword_tasks, set_task, show_task
from affordex.store.tables import Store

ITEMS = json.dumps({"items": [{"name": "Key", "suitability": 4}, {"name": "knife", "suitability": 8}]})


def phrases(texts):
    return json.dumps({"attributes": list(texts)})


class Endpoint(BaseHTTPRequestHandler):
    """Answers well, unless the server's `fault(step, prompt)` gives a status and a content."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = request["messages"][0]["content"]
        step = next((step for step in ("items", "synonym") if f'"{step}"' in prompt), "attributes")
        good = ITEMS if step == "items" else phrases(f"look {len(prompt)} {n}" for n in range(20))
        if prompt.startswith("These phrases"):
            step, good = "choice", phrases(json.JSONDecoder().raw_decode(prompt, prompt.index("["))[0][:20])
        self.server.requests.append(request | {"step": step, "path": self.path, "key": self.headers["api-key"]})
        status, content = self.server.fault(step, request) or (200, good)
        fields = content if isinstance(content, dict) else {"content" if status == 200 else "message": content}
        body = {"choices": [{"message": fields}]} if status == 200 else {"error": fields}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(content if isinstance(content, bytes) else json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def endpoint(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Endpoint) as server:
        server.requests, server.fault = [], lambda step, request: None
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield server
        server.shutdown()


@pytest.fixture
def store(tmp_path):
    return Store.at(tmp_path / "store")


def ask(store, *tasks, llm="mock", **options):
    return task_entries(store, tasks or ["cut"], keep=False, llm=llm, **options)


def steps(endpoint):
    return [request["step"] for request in endpoint.requests]


@pytest.mark.parametrize("wrapped", ["```json\n%s\n```", "Sure: %s Anything {else}?", "<think>{maybe}</think>%s"])
def test_json_is_found_inside_other_text(endpoint, store, wrapped):
    endpoint.fault = lambda step, _: step == "items" and (200, wrapped % ITEMS)
    entry = ask(store)["cut"]
    assert (entry.objects, entry.weights, entry.source) == (("knife", "key"), (1, 0.5), "llm:mock")
    assert steps(endpoint) == ["items", "attributes"]


@pytest.mark.parametrize(
    "reply",
    [
        None,
        "I cannot help.",
        phrases(map(str, range(20)))[:-9],
        phrases(["sharp", "thin"]),
        phrases(["sharp"] * 20),
        phrases(range(20)),
        '{"looks": []}',
        b'{"choices": []}',
    ],
)
def test_a_bad_reply_is_tried_three_times_and_never_stored(endpoint, store, rows, reply):
    endpoint.fault = lambda step, _: step == "attributes" and (200, reply)
    with pytest.raises(AffordexError, match="3 unusable replies for the attributes of 'cut'"):
        ask(store)
    assert steps(endpoint) == ["items", *["attributes"] * 3]
    assert rows(store, "select step from llm_replies") == [("items",)]
    assert not rows(store, "from attributes")


def test_a_second_try_may_succeed_and_repeated_phrases_are_made_up_for(endpoint, store):
    replies = iter([None, phrases(f"look {n % 8}" for n in range(20))])
    endpoint.fault = lambda step, _: step == "attributes" and (200, next(replies))
    attributes = ask(store)["cut"].attributes
    assert attributes[:8] == tuple(f"look {n}" for n in range(8)) and len(set(attributes)) == 20


def test_a_choice_from_outside_the_word_bank_is_refused(endpoint, store):
    ask(store, "cut", "dig a hole")
    endpoint.fault = lambda step, _: step == "choice" and (200, phrases(map(str, range(20))))
    with pytest.raises(AffordexError, match="is not in the list"):
        ask(store, "stir")
    ask(store, "stir", grow_word_bank=True)
    assert len(word_bank(store)) == 60


def test_a_synonym_that_only_repeats_the_task_is_refused(endpoint, store, tmp_path):
    endpoint.fault = lambda *_: (200, '{"synonym": "Cut."}')
    with pytest.raises(AffordexError, match="no other words"):
        reword_tasks(["cut"], store=store.root, llm="mock", out=tmp_path / "words.csv")
    assert not (tmp_path / "words.csv").exists()


def test_an_endpoint_that_knows_no_schemas_is_asked_without(endpoint, store):
    endpoint.fault = lambda _, request: "response_format" in request and (400, "unknown field")
    assert ask(store)["cut"].objects == ("knife", "key")
    assert steps(endpoint) == ["items", "items", "attributes"]


@pytest.mark.parametrize(
    ("status", "said", "message", "requests"),
    [
        (429, "slow down", r"429 \(slow down\)", 3),
        (503, "busy with sk-secret", r"503 \(busy with \.\.\.\)", 3),
        (404, "no such model", "Check the model's name", 1),
        (401, "bad sk-secret", r"refused the key in OPENAI_API_KEY\.$", 1),
        (200, b"<html>", "did not answer as", 1),
    ],
)
def test_a_refusal_is_one_message_after_the_clients_retries(
    endpoint, store, monkeypatch, status, said, message, requests
):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    endpoint.fault = lambda *_: (status, said)
    with pytest.raises(AffordexError, match=message):
        ask(store)
    assert len(endpoint.requests) == requests and not store.exists()


@pytest.mark.parametrize(
    "fault",
    [
        (200, {"content": None, "refusal": "Not this."}),
        (200, b'{"choices": [{"message": {"content": null}, "finish_reason": "content_filter"}]}'),
        (400, {"code": "content_filter", "message": "Not this."}),
    ],
)
def test_a_task_that_the_model_refuses_is_reported_and_asked_once(endpoint, store, fault):
    endpoint.fault = lambda *_: fault
    with pytest.raises(AffordexError, match=r"refused .*(Not this|content filter)"):
        ask(store)
    assert len(endpoint.requests) == 1


@pytest.mark.parametrize(
    "message",
    [
        {"content": "", "reasoning_content": f'Like {{"items": []}}, or {{this}}? No: {ITEMS}'},
        {"content": None, "reasoning": ITEMS},
        {"content": ITEMS, "reasoning_content": '{"items": []}'},
        {"content": [{"type": "thinking"}, {"type": "text", "text": ITEMS}]},
    ],
)
def test_an_answer_is_found_in_the_reasoning_or_in_parts(endpoint, store, message):
    endpoint.fault = lambda step, _: step == "items" and (200, message)
    assert ask(store)["cut"].objects == ("knife", "key")
    assert steps(endpoint) == ["items", "attributes"]


def test_an_endpoint_that_rejects_the_penalty_keeps_its_schema(endpoint, store):
    first = iter([(200, None)])
    endpoint.fault = lambda _, request: (400, "no") if "frequency_penalty" in request else next(first, None)
    assert ask(store)["cut"].objects == ("knife", "key")
    assert all("response_format" in request for request in endpoint.requests)


def test_an_endpoints_query_follows_the_path(endpoint, store, monkeypatch):
    base = f"http://127.0.0.1:{endpoint.server_port}"
    monkeypatch.setenv("OPENAI_BASE_URL", f"{base}/openai/deployments/d?api-version=1")
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    ask(store)
    sent = {(request["path"], request["key"]) for request in endpoint.requests}
    assert sent == {("/openai/deployments/d/chat/completions?api-version=1", "key")}


def test_an_empty_address_means_the_default(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "")
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    assert Llm("any")._client.base_url.host == "api.openai.com"


def test_a_timeout_is_one_message(endpoint, store, monkeypatch):
    monkeypatch.setenv("AFFORDEX_LLM_TIMEOUT", "0.05")
    over = threading.Event()
    endpoint.fault = lambda *_: not over.wait()
    try:
        with pytest.raises(AffordexError, match=r"did not answer within 0\.05 s"):
            ask(store)
    finally:
        over.set()


def test_a_build_without_its_key_or_its_endpoint_writes_nothing(endpoint, affordex, tmp_path):
    endpoint.fault = lambda *_: (401, "no key")
    (tmp_path / "labels.csv").write_text("file,task,x,y,w,h\ncoffee.png,stir,1,1,9,9\n")
    with pytest.raises(AffordexError, match="needs a key: set OPENAI_API_KEY"):
        build(labels=tmp_path / "labels.csv", llm="mock", store=tmp_path / "store")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        settings = {"OPENAI_BASE_URL": f"http://me:secret@127.0.0.1:{deaf.getsockname()[1]}/v1", "AFFORDEX_LLM": "mock"}
        said = affordex("build", "--labels", "labels.csv", "--store", "store", env=settings, status=1).stderr
    assert "cannot be reached" in said and "secret" not in said and said.count("Error") == 1
    assert not (tmp_path / "store").exists()


def test_bad_settings_are_refused_without_a_request(monkeypatch):
    with pytest.raises(AffordexError, match="set OPENAI_API_KEY, or OPENAI_BASE_URL"):
        Llm("any")
    monkeypatch.setenv("OPENAI_BASE_URL", "no address")
    with pytest.raises(UsageError, match="OPENAI_BASE_URL"):
        Llm("any")
    monkeypatch.setenv("AFFORDEX_LLM_CONCURRENCY", "0")
    with pytest.raises(UsageError, match="AFFORDEX_LLM_CONCURRENCY"):
        Llm("any")


def test_after_an_outage_only_the_rest_is_paid_for(endpoint, store, rows):
    tasks = [f"task {n}" for n in range(12)]
    endpoint.fault = lambda _, request: '"task 5"' in request["messages"][0]["content"] and (503, "down")
    with pytest.raises(AffordexError, match="503"):
        ask(store, *tasks)
    paid = len(endpoint.requests) - 3
    assert len(rows(store, "from llm_replies")) == paid >= 5
    endpoint.requests, endpoint.fault = [], lambda *_: None
    ask(store, *tasks)
    assert len(endpoint.requests) == 2 * len(tasks) - paid


def test_requests_go_out_together_but_never_past_the_limit(endpoint, store, monkeypatch):
    monkeypatch.setenv("AFFORDEX_LLM_CONCURRENCY", "3")
    together, seats = threading.Barrier(3, timeout=30), threading.Semaphore(3)

    def overloaded(*_):
        if not seats.acquire(blocking=False):
            return 403, "too many at once"
        together.wait()
        seats.release()

    endpoint.fault = overloaded
    assert len(ask(store, *(f"task {n}" for n in range(9)))) == 9
    assert len(endpoint.requests) == 18


def test_nothing_is_paid_twice_by_jobs_at_once_or_after_a_change_of_model(endpoint, store):
    set_task("mine", store=store.root, objects=["saw"], attributes=["toothed"])
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda _: ask(store, "cut", "dig a hole", "mine"), range(2))
    assert first == second and first["mine"].source == "user" and len(endpoint.requests) == 4
    chosen = ask(store, "stir")
    assert ask(store, "cut", "stir", llm="other", grow_word_bank=True)["cut"].source == "llm:other"
    endpoint.requests.clear()
    assert ask(store, "cut", "stir") == {"cut": first["cut"]} | chosen
    assert show_task("new to all", store=store.root).source == "bank"
    assert not endpoint.requests
