import re
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from affordex.app.web.guard import MAX_UPLOAD
from affordex.app.web.server import access_for
from affordex.domain.errors import AffordexError, UsageError

TOKEN = "a-token-for-these-tests"


def test_the_command_serves_on_loopback_to_its_link_alone_makes_no_store_and_stops_quietly(tmp_path):
    command = [Path(sys.executable).with_name("affordex"), "serve", "--port", "0"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as server:
        try:
            link, address = re.search(r"(http://127\.0\.0\.1:\d+/)\S*", server.stderr.readline()).group(0, 1)
            assert httpx.get(address, timeout=60, trust_env=False).status_code == 401
            page = httpx.get(link, timeout=60, trust_env=False, follow_redirects=True)
        finally:
            server.send_signal(signal.SIGINT)
        assert (server.stderr.read(), server.wait()) == ("", 0)
    assert "<title>Affordex" in page.text
    assert "default-src 'none'; script-src 'self';" in page.headers["content-security-policy"]
    assert not list(tmp_path.iterdir())


def test_a_taken_port_gets_one_message(serve, tmp_path):
    from affordex.app.web.server import listening

    port = serve(tmp_path / "store").base_url.port
    with pytest.raises(AffordexError, match=f"port {port}: Address already in use. Try another"):
        listening(tmp_path / "store", "127.0.0.1", port, access_for("127.0.0.1", None))


def test_other_host_names_and_origins_are_refused(serve, tmp_path):
    api = serve(tmp_path / "store")
    own = f"localhost:{api.base_url.port}"
    refused = [
        {"host": "elsewhere.test"},
        {"host": "localhost.elsewhere.test"},
        {"host": "elsewhere.test@localhost"},
        {"origin": "http://elsewhere.test"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site", "sec-fetch-dest": "document"},
    ]
    for method, path in (("GET", "/api/choices"), ("PUT", "/api/marks"), ("GET", "/main.js")):
        assert [api.request(method, path, headers=headers).status_code for headers in refused] == [403] * len(refused)
    assert api.get("/api/choices", headers={"host": own, "origin": f"http://{own}"}).status_code == 200
    assert api.get("/", headers={"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}).status_code == 200


def test_an_upload_past_the_limit_is_refused_whether_or_not_it_says_its_length(serve, tmp_path):
    api, content = serve(tmp_path / "store"), bytes(MAX_UPLOAD + 1)
    for body in (content, iter([content[:1000], content[1000:]])):
        answer = api.post("/api/look", content=body)
        assert (answer.status_code, "at most 50 MB" in answer.json()["detail"]) == (413, True)


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "workshop.test"])
def test_beyond_loopback_needs_a_long_token(host):
    with pytest.raises(UsageError, match="needs a token"):
        access_for(host, None)
    with pytest.raises(UsageError, match="16 or more"):
        access_for(host, "short")
    access = access_for(host, TOKEN, ["Bench.test"])
    assert (access.admits("bench.test"), access.admits("elsewhere.test")) == (True, False)


def test_a_token_opens_the_page_once_and_leaves_the_address(serve, tmp_path):
    api = serve(tmp_path / "store", TOKEN)
    for path in ("/", "/?token=wrong-é", "/api/choices", f"/api/choices?token={TOKEN}", "/api/images/0"):
        assert api.get(path).status_code == 401
    assert api.get("/api/choices", headers={"authorization": f"Bearer {TOKEN}"}).status_code == 200
    entered = api.get("/", params={"q": "cup", "token": TOKEN})
    assert (entered.headers["location"], "HttpOnly" in entered.headers["set-cookie"]) == ("/?q=cup", True)
    assert api.get("/api/choices").status_code == 200


def test_the_description_types_every_answer_and_offers_no_sql_or_path(serve, tmp_path):
    paths = serve(tmp_path / "store").get("/api/openapi.json").json()["paths"]
    operations = [operation for methods in paths.values() for operation in methods.values()]
    answers = [operation["responses"]["200"]["content"] for operation in operations]
    assert all("image/jpeg" in answer or answer["application/json"]["schema"] for answer in answers)
    inputs = {parameter["name"] for operation in operations for parameter in operation.get("parameters", ())}
    assert "q" in inputs
    assert not inputs & {"sql", "query", "path", "file", "store"}
