"""Decides whose requests are answered, and how large they may be."""

import hmac
import ipaddress
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_UPLOAD = 50_000_000
TOO_LARGE = f"An upload is at most {MAX_UPLOAD // 10**6} MB. Send a smaller file."
HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache",
}


@dataclass(frozen=True)
class Access:
    token: str | None = None
    names: frozenset[str] = frozenset()
    """Host names that reach the server, besides loopback's."""
    any_address: bool = False
    """It may be reached at any IP address. Unlike a name, another site cannot point one at this machine."""

    def admits(self, host: str) -> bool:
        return is_loopback(host) or host in self.names or (self.any_address and _address(host) is not None)


def is_loopback(host: str) -> bool:
    return host == "localhost" or ((address := _address(host)) is not None and address.is_loopback)


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > MAX_UPLOAD:
                raise HTTPException(413, TOO_LARGE)
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await (self._instead(Request(scope)) or self._app)(scope, counted, with_headers)

    def _instead(self, request: Request) -> Response | None:
        """The answer to a request that is not to reach the application."""
        headers, host = request.headers, request.headers.get("host", "")
        if not self._access.admits(_host_name(host)):
            return _refusal(403, "This host name is not served. Use the address that `affordex serve` printed.")
        # A link from elsewhere may open the page, which that other site cannot read.
        link = request.method == "GET" and request.scope["path"] == "/" and headers.get("sec-fetch-dest") == "document"
        own_origin = headers.get("origin") in (None, f"http://{host}", f"https://{host}")
        if not own_origin or (headers.get("sec-fetch-site") not in (None, "none", "same-origin") and not link):
            return _refusal(403, "Requests from other origins are refused.")
        if self._access.token and (response := _sign_in(request, self._access.token)):
            return response
        length = headers.get("content-length", "")
        return _refusal(413, TOO_LARGE) if length.isdecimal() and int(length) > MAX_UPLOAD else None


def _sign_in(request: Request, token: str) -> Response | None:
    def right(given: str) -> bool:
        return hmac.compare_digest(given.encode(), token.encode())

    # Cookies do not tell ports apart.
    cookie = f"affordex-{request.scope['server'][1]}"
    if request.scope["path"] == "/" and right(request.query_params.get("token", "")):
        query = request.url.remove_query_params("token").query
        response = RedirectResponse(f"/?{query}" if query else "/", 303)
        response.set_cookie(cookie, token, httponly=True, samesite="lax")
        return response
    if right(request.cookies.get(cookie, "")) or right(
        request.headers.get("authorization", "").removeprefix("Bearer ")
    ):
        return None
    return _refusal(401, "Open the link that `affordex serve` printed, or send `Authorization: Bearer TOKEN`.")


def _refusal(status: int, detail: str) -> Response:
    return JSONResponse({"detail": detail}, status)


def _host_name(header: str) -> str:
    try:
        parts = urlsplit(f"//{header}")
        return (parts.hostname or "") if parts.netloc == header and "@" not in header else ""
    except ValueError:
        return ""


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
