"""`affordex serve`."""

import secrets
from dataclasses import replace
from typing import Annotated

from typer import Option

from .. import options
from ..terminal import say


def serve(
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes any that is free.")] = 8750,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Where to listen. Beyond loopback, it needs a token.")
    ] = "127.0.0.1",
    token: Annotated[
        str | None,
        Option(metavar="TEXT", envvar="AFFORDEX_TOKEN", help="What visitors must know. Default: a new one each time."),
    ] = None,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="Another host name to answer to, with a token. May be repeated.")
    ] = None,
    store: options.Store = None,
) -> None:
    """Open a page to search, teach, and see why a model is wrong."""
    from ..web import server

    # Other users of the machine reach loopback too.
    access = replace(server.access_for(host, token, allow_host or ()), token=token or secrets.token_urlsafe())

    def ready(address: str) -> None:
        say(f"The page is at {address}?token={'TOKEN' if token else access.token} until you press Ctrl+C.")

    server.serve(store, host, port, access, ready)
