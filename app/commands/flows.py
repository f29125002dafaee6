"""`affordex flows`."""

from typing import Annotated

from typer import Option

from ..terminal import say


def flows(port: Annotated[int, Option(metavar="N", min=1, max=65535, help="On 127.0.0.1.")] = 4200) -> None:
    """Start a Prefect server and a worker for this folder, and deploy the flows."""
    from ...pipelines.flows.server import serve

    serve(port, say)
