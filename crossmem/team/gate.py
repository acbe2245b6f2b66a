"""What every request passes: its origin, its token, its rate and its size."""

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

BODY_BYTES = 1_000_000
MEMBER: ContextVar[Member] = ContextVar("member")  # whose request is being answered

_THREADS = 2  # more only compete for the interpreter, and each answer is slower
_BURST_SECONDS = 10
_BODY_SECONDS = 30
_STRANGERS = ""
_LOOPBACK = r"(?:localhost|127\.0\.0\.1|\[::1\])(?::\d+)?"


class Gate:
    def __init__(self, application: ASGIApp, service: Service, rate: int) -> None:
        self._application, self._service, self._rate = application, service, rate
        self._paid_until: dict[str, float] = {}
        self._turns: dict[str, anyio.Lock] = defaultdict(anyio.Lock)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":  # it is starting
            anyio.to_thread.current_default_thread_limiter().total_tokens = _THREADS
            return await self._application(scope, receive, send)
        request = Request(scope, receive)
        try:
            _require_own_origin(request)
            if scope["path"] == "/healthz":
                return await JSONResponse({"status": "ok"})(scope, receive, send)
            member = self._member_of(request)
            if scope["path"] == "/mcp" and request.method != "POST":
                raise HTTPException(405, "There is no stream or session here.", {"Allow": "POST"})
            unread = [{"type": "http.request", "body": await _body_of(request)}]
        except ClientDisconnect:
            return None
        except Exception as error:
            return await problems.response(error, self._service)(scope, receive, send)

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        MEMBER.set(member)
        async with self._turns[member.key]:  # so that one member cannot take every thread
            return await self._application(scope, replay, send)

    def _member_of(self, request: Request) -> Member:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        is_bearer = scheme.lower() == "bearer"
        member = self._service.members.with_token(token.strip()) if is_bearer else None
        self._count(member.key if member else _STRANGERS)
        if member is None:
            detail = "Send a member's token, as `Authorization: Bearer TOKEN`."
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
        return member

    def _count(self, key: str) -> None:
        """Each request takes its share of a second, and a burst may borrow some seconds."""
        now = time.monotonic()
        paid_until = max(self._paid_until.get(key, now), now) + 1 / self._rate
        if (wait := paid_until - now - _BURST_SECONDS) > 0:
            detail = f"Too many requests: the limit is {self._rate} a second."
            raise HTTPException(429, detail, {"Retry-After": str(math.ceil(wait))})
        self._paid_until[key] = paid_until


def _require_own_origin(request: Request) -> None:
    """Any name can be pointed at loopback, so with plain HTTP only loopback's own will do."""
    host = request.headers.get("host", "")
    own = [None, f"https://{host}", *([f"http://{host}"] if re.fullmatch(_LOOPBACK, host) else [])]
    if request.headers.get("origin") not in own:
        raise HTTPException(403, "Requests from other sites' pages are refused.")


async def _body_of(request: Request) -> bytes:
    too_large = HTTPException(413, f"The body is over the limit of {BODY_BYTES // 10**6} MB.")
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
