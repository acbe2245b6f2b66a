"""The checks that every request must pass: of its origin, token, rate and size."""

import math
import re
import time
from collections import defaultdict
from contextvars import ContextVar

import anyio
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crossmem.team import problems
from crossmem.team.members import Member
from crossmem.team.service import Service

_MEGABYTE = 1_000_000
BODY_BYTES = _MEGABYTE
MEMBER: ContextVar[Member] = ContextVar("member")  # The member whose request is being answered.

_THREADS = 2  # More would only compete for the interpreter, and make each answer slower.
_BURST_SECONDS = 10
_BODY_SECONDS = 30
_STRANGERS = ""  # All requests without a valid token share one rate limit, under this key.
# A Host header that names loopback, such as `localhost` or `127.0.0.1:8765`.
_LOOPBACK = r"(?:localhost|127\.0\.0\.1|\[::1\])(?::\d+)?"


class Gate:
    def __init__(self, application: ASGIApp, service: Service, rate: int) -> None:
        self._application = application
        self._service = service
        self._rate = rate
        self._paid_until: dict[str, float] = {}
        self._turns: dict[str, anyio.Lock] = defaultdict(anyio.Lock)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":  # The server is starting.
            anyio.to_thread.current_default_thread_limiter().total_tokens = _THREADS
            await self._application(scope, receive, send)
            return

        request = Request(scope, receive)
        try:
            _require_same_origin(request)
            if scope["path"] == "/healthz":
                await JSONResponse({"status": "ok"})(scope, receive, send)
                return

            member = self._member_of(request)
            if scope["path"] == "/mcp" and request.method != "POST":
                raise HTTPException(405, "There is no stream or session here.", {"Allow": "POST"})
            body = await _body_of(request)
        except ClientDisconnect:
            return
        except Exception as error:
            response = problems.response(error, self._service)
            await response(scope, receive, send)
            return

        MEMBER.set(member)
        # A member's requests take turns, so that one member cannot take every thread.
        async with self._turns[member.key]:
            await self._application(scope, _replaying(body, receive), send)

    def _member_of(self, request: Request) -> Member:
        member = None
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            member = self._service.members.with_token(token.strip())

        self._limit_rate(member.key if member else _STRANGERS)
        if member is None:
            detail = "Send a member's token, as `Authorization: Bearer TOKEN`."
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
        return member

    def _limit_rate(self, key: str) -> None:
        """Count a request, or refuse it if there have been too many.

        Each request costs its share of a second. A burst may spend some seconds in advance.
        """
        now = time.monotonic()
        paid_until = max(self._paid_until.get(key, now), now) + 1 / self._rate
        wait = paid_until - now - _BURST_SECONDS
        if wait > 0:
            detail = f"Too many requests: the limit is {self._rate} a second."
            raise HTTPException(429, detail, {"Retry-After": str(math.ceil(wait))})
        self._paid_until[key] = paid_until


def _require_same_origin(request: Request) -> None:
    origin = request.headers.get("origin")
    host = request.headers.get("host", "")
    if origin is None or origin == f"https://{host}":
        return
    # Anyone can point a name at loopback, so over plain HTTP only loopback's own names will do.
    if origin == f"http://{host}" and re.fullmatch(_LOOPBACK, host):
        return
    raise HTTPException(403, "Requests from other sites' pages are refused.")


async def _body_of(request: Request) -> bytes:
    too_large = HTTPException(413, f"The body is over the limit of {BODY_BYTES // _MEGABYTE} MB.")
    if int(request.headers.get("content-length", 0)) > BODY_BYTES:
        raise too_large

    body = bytearray()
    with anyio.move_on_after(_BODY_SECONDS):
        async for chunk in request.stream():
            body += chunk
            if len(body) > BODY_BYTES:
                raise too_large
        return bytes(body)
    raise HTTPException(408, f"The body took over {_BODY_SECONDS} seconds.")


def _replaying(body: bytes, receive: Receive) -> Receive:
    """Return a `receive` that first gives the body that the gate has already read."""
    unread = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        if unread:
            return unread.pop()
        return await receive()

    return replay
