import json
import pickle
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import polars as pl
import pytest
from affordex.domain.errors import AffordexError
from affordex.queries import bucket_files, connect
from affordex.queries.connection import fetch
from affordex.storage.paths import is_file, located, read_bytes
from affordex.store import tables
from affordex.store.schemas import PROJECTIONS
from affordex.store.tables import Store

from .seaweed import ENDPOINT, KEY, SECRET

WRITER = """
import sys
import polars as pl
from affordex.store.schemas import PROJECTIONS
from affordex.store.tables import Store

store, me = Store.at(sys.argv[1]), sys.argv[2]
print(flush=True)
sys.stdin.read()
batches = ([(name, 1, me.encode()) for name in (f"both {n}", f"{me} {n}")] for n in range(12))
print(sum(store.append(PROJECTIONS, pl.DataFrame(rows, PROJECTIONS.schema, orient="row")) for rows in batches))
"""


def projections(names, size=1):
    rows = [(name, 1, np.random.default_rng(number).bytes(size)) for number, name in enumerate(names)]
    return pl.DataFrame(rows, PROJECTIONS.schema, orient="row")


@contextmanager
def answering(reply):
    """A server on loopback that answers everything with 200. Yields its address, and the paths that it was asked."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(reply(self.path).encode())

        do_PUT = do_DELETE = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()


def test_two_writers_that_race_from_an_empty_bucket_commit_each_key_once(s3, rows):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, s3.url, me], **pipes) for me in "ab"]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()
    counts = [int(writer.stdout.read()) for writer in writers]

    keys = sorted(f"{who} {number}" for who in ("a", "b", "both") for number in range(12))
    assert [key for (key,) in rows(s3.url, "select encoder from stored.projections order by all")] == keys
    assert sorted(Store.open(s3.url).scan(PROJECTIONS).collect()["encoder"]) == keys
    assert sum(counts) == len(keys)


def test_a_writer_that_is_overtaken_drops_the_keys_that_came_first(s3, monkeypatch):
    store, commit = Store.at(s3.url), tables.commit

    def overtaken(*arguments):
        monkeypatch.setattr(tables, "commit", commit)
        assert store.append(PROJECTIONS, projections(["both", "theirs"])) == 2
        return commit(*arguments)

    monkeypatch.setattr(tables, "commit", overtaken)
    assert store.append(PROJECTIONS, projections(["both", "mine"])) == 1
    assert sorted(store.scan(PROJECTIONS).collect()["encoder"]) == ["both", "mine", "theirs"]
    assert sum(name.endswith(".parquet") for name in s3.names()) == 2


def test_a_commit_that_lands_and_looks_lost_keeps_its_file(s3, monkeypatch):
    store, commit = Store.at(s3.url), tables.commit
    monkeypatch.setattr(tables, "commit", lambda *arguments: commit(*arguments) and False)
    assert store.append(PROJECTIONS, projections(["a", "b"])) == 2
    assert sorted(store.scan(PROJECTIONS).collect()["encoder"]) == ["a", "b"]


def test_sql_fetches_only_the_columns_that_it_needs(s3, monkeypatch):
    written = projections([f"e{number}" for number in range(8)], size=1 << 20)
    Store.at(s3.url).append(PROJECTIONS, written)
    fetched, read = [], bucket_files.s3.read
    monkeypatch.setattr(bucket_files.s3, "read", lambda *at: fetched.append(len(content := read(*at))) or content)
    connection = connect(s3.url)
    assert connection.sql("select max(encoder) from stored.projections").fetchall() == [("e7",)]
    assert 0 < sum(fetched) < 1 << 20
    assert connection.sql("from stored.projections order by encoder").pl().drop("written_at").equals(written)


def test_an_outage_during_a_query_gets_one_message(s3, monkeypatch):
    store = Store.at(s3.url)
    store.append(PROJECTIONS, projections(["a"], size=1 << 20))
    connection = connect(store)
    monkeypatch.setattr("affordex.queries.connection.statement", lambda _: "from stored.projections")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "revoked")
    with pytest.raises(AffordexError, match=r"^http\S+ refused the AWS credentials \(\w+\)\.$"):
        fetch(connection, "projections")


@pytest.mark.parametrize(
    ("settings", "store", "message"),
    [
        ({}, "s3://nowhere/store", "There is no bucket nowhere"),
        ({}, "s3://", "cannot be a bucket's name"),
        ({}, "s3://shed/a store?", "letters, digits"),
        ({}, "s3://shed", "holds other files"),
        ({"AWS_SECRET_ACCESS_KEY": "wrong"}, "s3://shed/store", "refused the AWS credentials"),
        ({"AWS_PROFILE": "absent"}, "s3://shed/store", "absent"),
        ({"AWS_ENDPOINT_URL": "127.0.0.1"}, "s3://shed/store", "AWS settings cannot be used"),
    ],
)
def test_a_wrong_setting_gets_one_message(s3, monkeypatch, settings, store, message):
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(AffordexError, match=message):
        Store.at(store)


def test_a_server_without_conditional_writes_is_refused(s3, monkeypatch):
    with answering(lambda path: "<ListBucketResult/>" if "list-type" in path else "") as (address, _):
        monkeypatch.setenv("AWS_ENDPOINT_URL", address)
        with pytest.raises(AffordexError, match="ignores conditional writes"):
            Store.at(s3.url).append(PROJECTIONS, projections(["a"]))


def test_the_instance_is_asked_for_credentials_only_on_request(s3, monkeypatch):
    role = {"AccessKeyId": KEY, "SecretAccessKey": SECRET, "Token": "", "Expiration": "2999-01-01T00:00:00Z"}
    with answering(lambda path: json.dumps(role) if path.endswith("/role") else "role") as (address, asked):
        monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", address)
        monkeypatch.delenv("AWS_ACCESS_KEY_ID")
        monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
        with pytest.raises(AffordexError, match="no AWS credentials"):
            Store.at(s3.url)
        assert not asked
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "false")
        assert Store.at(s3.url).append(PROJECTIONS, projections(["a"])) == 1


def test_a_profile_serves_every_reader_and_writer(s3, monkeypatch, tmp_path, rows):
    profile = f"[profile shed]\nendpoint_url={ENDPOINT}\naws_access_key_id={KEY}\naws_secret_access_key={SECRET}\n"
    (tmp_path / "aws-config").write_text(profile)
    for name in ("AWS_ENDPOINT_URL", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_PROFILE", "shed")
    with answering(str) as (address, asked):
        monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", address)
        store = Store.at(s3.url)
        assert [store.append(PROJECTIONS, projections(["a"])) for _ in range(2)] == [1, 0]
        assert rows(s3.url, "select encoder from stored.projections") == [("a",)]
    assert not asked


def test_a_store_that_is_sent_to_a_worker_carries_no_credential(s3):
    store = Store.at(s3.url)
    store.append(PROJECTIONS, projections(["a"]))
    sent = pickle.dumps(store)
    assert SECRET.encode() not in sent
    assert pickle.loads(sent) == store and pickle.loads(sent).exists()


def test_a_path_on_s3_keeps_its_key_and_never_reaches_the_disk(s3, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    s3.put("a::b #1?.jpg", b"photo")
    path = located(f"{s3.url}/a::b #1?.jpg").expanduser().resolve()
    assert (str(path), path.name, read_bytes(path)) == (f"{s3.url}/a::b #1?.jpg", "a::b #1?.jpg", b"photo")
    located(f"{s3.url}/new").touch()
    assert is_file(f"{s3.url}/new") and not is_file(f"{s3.url}/other") and not (tmp_path / "s3:").exists()


def test_a_server_that_is_down_is_not_taken_for_a_missing_object(s3, monkeypatch):
    with answering(str) as (address, _):
        monkeypatch.setenv("AWS_ENDPOINT_URL", address)
    for ask in (is_file, read_bytes, Store.at):
        with pytest.raises(AffordexError, match=r"^Could not reach S3 at"):
            ask(f"{s3.url}/a")


def test_a_store_on_disk_imports_no_s3_client(tmp_path):
    Store.at(tmp_path / "store").append(PROJECTIONS, projections(["a"]))
    code = (
        "import sys, affordex.pipelines.build, affordex.queries; affordex.queries.connect('store');"
        "print(*{'botocore', 'fsspec', 'upath'} & set(sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path).strip()
