"""`make server`: a Prefect server and a worker on loopback, with the deployments of this folder's prefect.yaml."""

import argparse
import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from ...domain.errors import AffordexError

HOST = "127.0.0.1"
DEFAULT_PORT = 4200
POOL = "affordex"
PREFECT = (sys.executable, "-m", "prefect", "--no-prompt")
# Windows has neither SIGHUP nor process groups.
HANG_UP = getattr(signal, "SIGHUP", None)
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, *filter(None, [HANG_UP]))
SECONDS_TO_STOP = 30
POLL_SECONDS = 0.2


def serve(port: int) -> None:
    """Runs until it is interrupted. Run history is kept in `./.prefect`."""
    if not Path("prefect.yaml").is_file():
        raise AffordexError(f"There is no prefect.yaml in {Path.cwd()}. Start the server in a checkout of Affordex.")
    _require_free(port)
    address = f"http://{HOST}:{port}"
    api = f"{address}/api"
    found_without_help = os.environ.get("PREFECT_API_URL", f"http://{HOST}:{DEFAULT_PORT}/api") == api
    os.environ.update(_settings(port))
    print("Starting Prefect...", file=sys.stderr)
    # The worker stops first, so that the server hears what became of its runs.
    with _running("server", "start", "--host", HOST, "--port", str(port), stdout=subprocess.DEVNULL) as server:
        # Prefect reads the environment when it is imported.
        from .deployments import prepare

        prepare(server, api, POOL, PREFECT)
        with _running("worker", "start", "--pool", POOL, "--type", "process", "--install-policy", "never") as worker:
            export = "" if found_without_help else f"  export PREFECT_API_URL={api}\n"
            print(
                f"Ready at {address}. Ctrl-C stops it. In another terminal, in this folder:\n{export}"
                f"  {Path(sys.executable).with_name('prefect')} deployment run build-features/local "
                "--param photos=FOLDER --watch",
                file=sys.stderr,
            )
            while server.poll() is None and worker.poll() is None:
                time.sleep(POLL_SECONDS)
            raise AffordexError(f"The Prefect {'worker' if server.poll() is None else 'server'} has stopped.")


def _settings(port: int) -> dict[str, str]:
    """The environment outranks every profile, so the user's other Prefect work is neither used nor changed."""
    unproxied = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), HOST]))
    return {
        "PREFECT_HOME": str(Path(".prefect").resolve()),
        "PREFECT_API_URL": f"http://{HOST}:{port}/api",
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
            f"Port {port} is taken or cannot be used. Stop what holds it, or choose another: make server PORT=4300"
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=DEFAULT_PORT)
    port = parser.parse_args().port
    for number in STOP_SIGNALS:
        # Under nohup, a closed terminal must not stop it.
        if number != HANG_UP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _stop)
    try:
        serve(port)
    except AffordexError as error:
        sys.exit(f"Error: {error.with_flags}")


if __name__ == "__main__":
    main()
