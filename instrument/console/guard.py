"""Keeps other web sites away from a server that moves hardware."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?", re.IGNORECASE)
MAX_REQUEST_BYTES = 200_000
DEFAULT_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in DEFAULT_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = _refusal(Headers(scope=scope), scope["path"]) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send_with_headers)


def _refusal(headers: Headers, path: str) -> JSONResponse | None:
    host = headers.get("host", "")
    foreign = (
        not OWN_HOST.fullmatch(host)
        or headers.get("origin", f"http://{host}").lower() != f"http://{host}".lower()
        # Browsers send no Origin with a link or an image. Another site may link to the front page only.
        or (headers.get("sec-fetch-site", "none") not in ("none", "same-origin") and path != "/")
    )
    if foreign:
        return JSONResponse({"detail": "The console answers only its own pages, at 127.0.0.1."}, 403)
    if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
        return JSONResponse({"detail": f"A request states its length, up to {MAX_REQUEST_BYTES} bytes."}, 413)
    return None
