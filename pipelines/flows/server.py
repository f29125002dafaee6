"""A Prefect server and a worker on loopback, with the deployments of prefect.yaml."""

import contextlib
import os
import secrets
import shlex
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from importlib.resources import files
from pathlib import Path

import yaml

from ...domain.errors import AffordexError

HOST = "127.0.0.1"
NAME = "affordex"
"""Of the work pool, and of the project in prefect.yaml."""
PREFECT = (sys.executable, "-m", "prefect", "--no-prompt")
MARK = "# `affordex flows` keeps this file here while it runs, so that Prefect's commands reach its server.\n"
PASSWORD = Path(".prefect/password")
"""Other users of the machine reach loopback too, and a run can load code."""
# Windows has neither SIGHUP nor process groups.
HANG_UP = getattr(signal, "SIGHUP", None)
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, *filter(None, [HANG_UP]))
SECONDS_TO_STOP = 30
POLL_SECONDS = 0.2


def serve(port: int, say: Callable[[str], None]) -> None:
    """Runs until it is interrupted. Run history is kept in `./.prefect`."""
    _require_free(port)
    if not os.access(".", os.W_OK):
        raise AffordexError(f"Cannot write to {Path.cwd()}, where the history of runs is kept. Start it elsewhere.")
    for number in STOP_SIGNALS:
        # Under nohup, a closed terminal must not stop it.
        if number != HANG_UP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _stop)
    definition, address = _definition(), f"http://{HOST}:{port}"
    api, users_api = f"{address}/api", os.environ.get("PREFECT_API_URL")
    password = _password()
    os.environ.update(_settings(port, password))
    say(f"Starting Prefect, with the deployments of {definition}")
    # The worker stops first, so that the server hears what became of its runs.
    with _running("server", "start", "--host", HOST, "--port", str(port), stdout=subprocess.DEVNULL) as server:
        # Prefect reads the environment when it is imported.
        from .deployments import prepare

        prepare(server, api, password, NAME, [*PREFECT, "deploy", "--all", "--prefect-file", str(definition)])
        with (
            _running("worker", "start", "--pool", NAME, "--type", "process", "--install-policy", "never") as worker,
            _signpost(api, password) as posted,
        ):
            say(f"Ready at {address}, whose password is in {PASSWORD}. Ctrl-C stops it.")
            say("In another terminal, in this folder:")
            if users_api != api and (users_api or not posted):
                say(f"  export PREFECT_API_URL={api}")
            if not posted:
                say(f"  export PREFECT_API_AUTH_STRING=$(cat {PASSWORD})")
            prefect = shlex.quote(str(Path(sys.executable).with_name("prefect")))
            say(f"  {prefect} deployment run build-features/local --param photos=FOLDER --watch")
            while server.poll() is None and worker.poll() is None:
                time.sleep(POLL_SECONDS)
            raise AffordexError(f"The Prefect {'worker' if server.poll() is None else 'server'} has stopped.")


def _definition() -> Path:
    """This folder's prefect.yaml, unless that is another project's. Else the package's."""
    if (own := Path("prefect.yaml").resolve()).exists():
        try:
            project = yaml.safe_load(own.read_bytes())
        except (OSError, yaml.YAMLError) as error:
            raise AffordexError(f"Could not read {own}: {' '.join(str(error).split())}") from None
        if isinstance(project, dict) and project.get("name") == NAME:
            return own
    return Path(str(files("affordex") / "prefect.yaml"))


def _password() -> str:
    """It lasts from start to start, so that a browser stays signed in."""
    if not PASSWORD.is_file() or not PASSWORD.read_text().strip():
        PASSWORD.parent.mkdir(0o700, exist_ok=True)
        _write_private(PASSWORD, f"affordex:{secrets.token_urlsafe()}\n")
    return PASSWORD.read_text().strip()


def _write_private(file: Path, text: str) -> None:
    file.unlink(missing_ok=True)
    file.touch(0o600, exist_ok=False)
    file.write_text(text)


@contextlib.contextmanager
def _signpost(api: str, password: str) -> Iterator[bool]:
    """Points Prefect's commands in this folder at the server, and says whether it could. A user's own file stays."""
    file = Path("prefect.toml")
    if free := not file.exists() or file.read_text("utf-8", "replace").startswith(MARK):
        client = f'[api]\nurl = "{api}"\nauth_string = "{password}"\n'
        _write_private(file, f"{MARK}{client}\n[server]\nanalytics_enabled = false\n")
    try:
        yield free
    finally:
        if free:
            file.unlink(missing_ok=True)


def _settings(port: int, password: str) -> dict[str, str]:
    """The environment outranks every profile, so the user's other Prefect work is neither used nor changed."""
    unproxied = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), HOST]))
    return {
        "PREFECT_HOME": str(Path(".prefect").resolve()),
        "PREFECT_API_URL": f"http://{HOST}:{port}/api",
        "PREFECT_API_AUTH_STRING": password,
        "PREFECT_SERVER_API_AUTH_STRING": password,
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        # By default, any web page that the user opens may call the API.
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": f"http://{HOST}:{port}",
        "PREFECT_WORKER_QUERY_SECONDS": "2",
        "no_proxy": unproxied,
    }


def _require_free(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except (OSError, OverflowError) as error:
        raise AffordexError(
            f"Port {port} is taken or cannot be used. Stop what holds it, or choose another: affordex flows --port 4300"
        ) from error


@contextlib.contextmanager
def _running(*command: str, stdout: int | None = None) -> Iterator[subprocess.Popen[bytes]]:
    """A Prefect command in a session of its own, which Ctrl-C reaches only through this process."""
    process = subprocess.Popen([*PREFECT, *command], stdin=subprocess.DEVNULL, stdout=stdout, start_new_session=True)
    try:
        yield process
    finally:
        process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(SECONDS_TO_STOP)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL) if hasattr(os, "killpg") else process.kill()
        process.wait()


def _stop(*_: object) -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    sys.exit(0)
