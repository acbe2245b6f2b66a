"""The JSON API, for scripts. `docs/team-service.md` describes it."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Literal

from anyio import to_thread
from pydantic import BaseModel, Field
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from crossmem import codec
from crossmem.caller.caller import Caller
from crossmem.delivery.message import Message, deliver
from crossmem.editing.saving import Draft
from crossmem.model import Memory
from crossmem.recall.recalling import recall
from crossmem.server import replies
from crossmem.team import pages, problems, writes
from crossmem.team.gate import MEMBER
from crossmem.team.service import Service, project_named

# These fields of a memory mean something only on the server, so no member is sent them.
_LOCAL_FIELDS = (
    "path",
    "copies",
    "store",
    "source",
    "corrected",
    "original_changed",
    "candidates",
    "moved_from",
)


class _Input(BaseModel, extra="forbid"):
    """Unknown fields are refused, so that a misspelt `kind` or `read_only` is not ignored."""


class _Listing(_Input):
    project: str | None = None
    query: str | None = None
    cursor: str | None = None
    limit: int = Field(20, ge=1, le=100)


class _Context(_Input):
    project: str | None = None
    query: str | None = None
    budget: int = Field(2000, ge=100, le=100_000)


class _Note(_Input):
    content: str
    project: str | None = None
    kind: Literal["personal", "shared"] = "personal"
    section: str | None = None
    importance: int | None = None


class _Invitation(_Input):
    name: str
    admin: bool = False
    read_only: bool = False


Handler = Callable[[Service, Request, bytes], Response]


def add_to(application: Starlette, service: Service) -> None:
    async def answer(handlers: dict[str, Handler], request: Request) -> Response:
        method = "GET" if request.method == "HEAD" else request.method
        handler = handlers[method]
        try:
            body = await request.body()
            return await to_thread.run_sync(handler, service, request, body)
        except Exception as error:
            return problems.response(error, service)

    def answer_error(_request: Request, error: Exception) -> Response:
        return problems.response(error, service)

    for path, handlers in _ROUTES.items():
        application.add_route(path, partial(answer, handlers), methods=list(handlers))
    application.add_exception_handler(HTTPException, answer_error)


def _list(service: Service, request: Request, _body: bytes) -> Response:
    asked = _Listing.model_validate(request.query_params)

    def work(caller: Caller) -> dict[str, Any]:
        project = project_named(caller, asked.project)
        if asked.query:
            hits, cursor = pages.of_search(caller, project, asked.query, asked.limit, asked.cursor)
            memories = [hit.memory for hit in hits]
            message = replies.excerpts(caller, hits)
        else:
            memories, cursor = pages.of_listing(caller, project, asked.limit, asked.cursor)
            message = replies.lines(caller, memories)
        return _page(memories, message, cursor)

    return JSONResponse(service.read(MEMBER.get(), work))


def _context(service: Service, request: Request, _body: bytes) -> Response:
    asked = _Context.model_validate(request.query_params)

    def work(caller: Caller) -> dict[str, Any]:
        project = project_named(caller, asked.project)
        digest = recall(caller, project, query=asked.query, budget=asked.budget)
        return _page(digest.shown(), digest.message(), next_cursor=None)

    return JSONResponse(service.read(MEMBER.get(), work))


def _save(service: Service, _request: Request, body: bytes) -> Response:
    note = _Note.model_validate_json(body)
    draft = Draft(
        text=note.content,
        project=note.project,
        section=note.section,
        importance=note.importance,
        shared=note.kind == "shared",
    )
    saved = writes.save(service, MEMBER.get(), draft)
    return JSONResponse(_item(saved.memory), status_code=201 if saved.is_new else 200)


def _forget(service: Service, request: Request, _body: bytes) -> Response:
    memory = writes.forget(service, MEMBER.get(), request.path_params["id"])
    return JSONResponse(_item(memory))


def _whoami(_service: Service, _request: Request, _body: bytes) -> Response:
    return JSONResponse(MEMBER.get().as_json())


def _members(service: Service, _request: Request, _body: bytes) -> Response:
    _require_admin()
    return JSONResponse({"items": [member.as_json() for member in service.members.all()]})


def _invite(service: Service, _request: Request, body: bytes) -> Response:
    _require_admin()
    asked = _Invitation.model_validate_json(body)
    token = service.members.invite(asked.name, admin=asked.admin, read_only=asked.read_only)
    invited = {"name": asked.name, "token": token}
    return JSONResponse(invited, status_code=201, headers={"Cache-Control": "no-store"})


def _remove(service: Service, request: Request, _body: bytes) -> Response:
    _require_admin()
    member = service.members.remove(request.path_params["name"])
    return JSONResponse(member.as_json())


def _require_admin() -> None:
    if MEMBER.get().role != "admin":
        raise HTTPException(403, "Only an admin can do that.")


def _page(memories: Iterable[Memory], message: Message, next_cursor: str | None) -> dict[str, Any]:
    items = [_item(memory) for memory in memories]
    return {"items": items, "next_cursor": next_cursor, "text": deliver(message)}


def _item(memory: Memory) -> dict[str, Any]:
    return {key: value for key, value in codec.as_json(memory).items() if key not in _LOCAL_FIELDS}


_ROUTES: dict[str, dict[str, Handler]] = {
    "/v1/memories": {"GET": _list, "POST": _save},
    "/v1/memories/context": {"GET": _context},
    "/v1/memories/{id}": {"DELETE": _forget},
    "/v1/whoami": {"GET": _whoami},
    "/v1/members": {"GET": _members, "POST": _invite},
    "/v1/members/{name}": {"DELETE": _remove},
}
