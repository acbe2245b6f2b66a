"""The service's MCP tools. Their docstrings are what a model reads, in every conversation."""

from typing import Annotated

from pydantic import Field

from crossmem import phrases
from crossmem.caller.caller import Caller
from crossmem.delivery.message import Message
from crossmem.editing.saving import Draft
from crossmem.model import Memory
from crossmem.recall.recalling import recall
from crossmem.search.results import Filters, search
from crossmem.server import fetching, replies
from crossmem.server.base import ADDS, CHANGES, READS, Reply, Server
from crossmem.server.memory_tools import MOST_HITS, Importance, StoreKind
from crossmem.team import problems, writes
from crossmem.team.gate import MEMBER
from crossmem.team.service import Service, project_named

# Codex shows only the first 250 characters.
_INSTRUCTIONS = (
    "The team's memory. Call mem_recall when you start on a project, mem_search before solving"
    " what may have come up before, and mem_save for what will still matter next month. A"
    " `project` is its Git remote, or owner/name."
)


def build(service: Service) -> Server:
    server = Server(_INSTRUCTIONS, lambda error: problems.of(error, service).detail)
    _offer_reading(server, service)
    _offer_writing(server, service)
    return server


def _offer_reading(server: Server, service: Service) -> None:
    @server.offer(READS)
    def mem_recall(project: str, query: str | None = None) -> Reply:
        """Get what the team and the user know about a `project`: its Git remote, or owner/name.
        Call it when you start on one. With `query`, matching notes come first, in full."""

        def work(caller: Caller) -> Message:
            key = project_named(caller, project)
            return replies.recalled(recall(caller, key, query=query))

        return service.read(MEMBER.get(), work)

    @server.offer(READS)
    def mem_search(
        query: str, project: str | None = None, limit: Annotated[int, Field(ge=1)] = 10
    ) -> Reply:
        """Search the team's and the user's notes on every project, or on one `project`. Use it
        before solving a problem that may have come up before. Returns excerpts with ids."""

        def work(caller: Caller) -> Reply:
            filters = Filters(project_named(caller, project))
            hits = search(caller, query, min(limit, MOST_HITS), filters)
            return replies.excerpts(caller, hits) if hits else replies.NO_MATCH

        return service.read(MEMBER.get(), work)

    @server.offer(READS)
    def mem_get(memory_id: str | list[str], page: Annotated[int, Field(ge=1)] = 1) -> Reply:
        """Get one or several memories in full."""
        ids = fetching.ids_in(memory_id)
        return service.read(MEMBER.get(), lambda caller: fetching.memories(caller, ids, page))


def _offer_writing(server: Server, service: Service) -> None:
    @server.offer(ADDS, when=_may_write)
    def mem_save(
        content: str,
        project: str,
        section: str | None = None,
        kind: StoreKind = "personal",
        importance: Importance | None = None,
    ) -> Reply:
        """Save one lasting fact (a decision, preference or hard-won fix) for a `project`: its Git
        remote, owner/name, or "everywhere". Only the user sees it. kind="shared" publishes it to
        the team: only when the user asks."""
        draft = Draft(
            text=content,
            project=project,
            section=section,
            importance=importance,
            shared=kind == "shared",
        )
        saved = writes.save(service, MEMBER.get(), draft)

        verb = "Saved" if saved.is_new else "Already saved as"
        report = _report(verb, saved.memory) + phrases.masked(saved)
        return service.read(MEMBER.get(), lambda caller: replies.saved(caller, saved, report))

    @server.offer(CHANGES, when=_may_write)
    def mem_update(
        memory_id: str,
        content: str | None = None,
        section: str | None = None,
        project: str | None = None,
        importance: Importance | None = None,
    ) -> str:
        """Replace a wrong or outdated memory's text, or change its section, project or importance.
        A team memory changes for everyone: only when the user asks."""
        member = MEMBER.get()
        saved = writes.update(service, member, memory_id, content, section, project, importance)
        return _report("Updated", saved.memory) + phrases.masked(saved)

    @server.offer(CHANGES, when=_may_write)
    def mem_forget(memory_id: str) -> str:
        """Forget a memory. A team memory goes for everyone: only when the user asks."""
        memory = writes.forget(service, MEMBER.get(), memory_id)
        return _report("Forgot", memory)

    @server.offer(CHANGES, when=_may_write)
    def mem_promote(memory_id: str) -> str:
        """Move a personal memory to the team, for good. Share only when the user asks."""
        memory = writes.promote(service, MEMBER.get(), memory_id)
        return _report("Shared", memory)


def _may_write() -> bool:
    return MEMBER.get().may_write


def _report(verb: str, memory: Memory) -> str:
    whom = "the whole team" if memory.place.is_team else "the user alone"
    return f"{verb} {memory.id}, on {memory.place.project or 'all projects'}, for {whom}."
