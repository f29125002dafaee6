"""Puts the API, the page and the guard together."""

import mimetypes
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from ...domain.errors import AffordexError
from ...pipelines.damage import reading
from ...pipelines.page.gallery import NoSuchPhoto
from ...store.tables import Store
from . import search_routes, store_routes, teach_routes
from .guard import Access, Guard
from .served import Served

STATIC = Path(__file__).parent / "static"
EMPTY = "What was sent is empty. Send a file that has something in it."


@dataclass(frozen=True)
class Problem:
    detail: str
    """The cause and, where there is one, the fix."""


def application(store: Store, access: Access) -> Guard:
    def reporting_damage() -> Iterator[None]:
        with reading(store.root):
            yield

    # FastAPI's own documentation pages load their scripts from the network.
    app = FastAPI(
        title="Affordex",
        version=version("affordex"),
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
        responses={"4XX": {"model": Problem}},
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={AffordexError: _refused, RequestValidationError: _malformed, Exception: _failed},
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
    )
    app.state.served = Served(store)
    for routes in (search_routes, teach_routes, store_routes):
        app.include_router(routes.router, prefix="/api", dependencies=[Depends(reporting_damage)])
    # Windows may have another type on record, and browsers then refuse the modules.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/", StaticFiles(directory=STATIC, html=True))
    return Guard(app, access)


async def _refused(_: Request, error: AffordexError) -> JSONResponse:
    return JSONResponse({"detail": str(error)}, 404 if isinstance(error, NoSuchPhoto) else 400)


async def _malformed(_: Request, error: RequestValidationError) -> JSONResponse:
    faults = (
        EMPTY if (fault["loc"], fault["type"]) == (("body",), "missing") else f"{fault['loc'][-1]}: {fault['msg']}."
        for fault in error.errors()
    )
    return JSONResponse({"detail": " ".join(faults)}, 422)


async def _failed(_: Request, error: Exception) -> JSONResponse:
    detail = f"The server failed ({type(error).__name__}). The terminal that runs `affordex serve` shows why."
    return JSONResponse({"detail": detail}, 500)
