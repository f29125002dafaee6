"""Binds the port and runs the application."""

import contextlib
import os
import re
import socket
from collections.abc import Callable, Sequence

import uvicorn

from ...domain.errors import AffordexError, UsageError
from ...store.tables import Location, Store
from .application import application
from .guard import Access, is_loopback

TOKEN = re.compile(r"[A-Za-z0-9._~-]{16,}")
NEW_TOKEN = "python -c 'import secrets; print(secrets.token_urlsafe())'"


def access_for(host: str, token: str | None, names: Sequence[str] = ()) -> Access:
    beyond = not is_loopback(host)
    if not token and (beyond or names):
        raise UsageError(
            f"Whoever reaches {host if beyond else names[0]} would see the store's photos, so it needs a token. "
            f"Set AFFORDEX_TOKEN or --token, for instance to what `{NEW_TOKEN}` prints."
        )
    if token and not TOKEN.fullmatch(token):
        raise UsageError(f"A token has 16 or more letters, digits or characters among ._~- . `{NEW_TOKEN}` makes one.")
    own = (host, socket.gethostname()) if beyond else ()
    return Access(token or None, frozenset(name.lower() for name in (*own, *names)), beyond)


def serve(store: Location, host: str, port: int, access: Access, ready: Callable[[str], None]) -> None:
    """Serves until it is interrupted. `ready` gets the address, once the port takes connections."""
    server, listener = listening(store, host, port, access)
    with listener, contextlib.suppress(KeyboardInterrupt):
        shown = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        ready(f"http://{shown}:{listener.getsockname()[1]}/")
        server.run([listener])


def listening(store: Location, host: str, port: int, access: Access) -> tuple[uvicorn.Server, socket.socket]:
    """A server, and the bound socket to run it on."""
    app = application(Store.at(store), access)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "there is no such address"
        raise AffordexError(
            f"Could not listen on {host}, port {port}: {cause}. Try another --port or --host."
        ) from None
    # Without this, a small answer waits some 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # An access log would show the token.
    config = uvicorn.Config(app, log_level="warning", access_log=False, ws="none", timeout_keep_alive=75)
    return uvicorn.Server(config), listener
