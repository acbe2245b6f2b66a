"""The default tools. Their docstrings are what a model reads, in every conversation."""

import time
from contextlib import suppress
from typing import Annotated, Literal

from pydantic import Field

from crossmem import phrases
from crossmem.access import APPROVED
from crossmem.browse import lookup, projects
from crossmem.caller.caller import Caller
from crossmem.delivery.message import Message
from crossmem.editing import forgetting, linking, promoting, saving
from crossmem.history import forgotten
from crossmem.history.references import UnknownConversationError, id_in
from crossmem.history.replies import HistoryReplies
from crossmem.model import Card
from crossmem.recall.recalling import recall
from crossmem.search.results import Filters
from crossmem.server import fetching, replies
from crossmem.server.base import ADDS, CHANGES, INDEXES, NEEDS_APPROVAL, READS, Reply, Server
from crossmem.server.calls import Calls, HostServer
from crossmem.server.upkeep import Upkeep
from crossmem.stores import store as stores
from crossmem.system.errors import EXPECTED, CrossmemError
from crossmem.system.machine import Machine
from crossmem.text import cards

# Codex shows only the first 250 characters.
_INSTRUCTIONS = (
    "The user's memory, from all their coding tools and projects. Call mem_recall if no crossmem"
    " memory is in your context, mem_search before solving what may have come up before, and"
    " mem_save for what will still matter next month."
)
MOST_HITS = 50

Importance = Annotated[int, Field(ge=0, le=100)]
StoreKind = Literal["personal", "shared"]


def build(upkeep: Upkeep) -> Server:
    server = HostServer(upkeep.machine, _INSTRUCTIONS)
    calls = Calls(server, upkeep)
    history = HistoryReplies(time.time())
    _offer_searching(server, calls, history)
    _offer_fetching(server, calls, history)
    _offer_writing(server, calls)
    _offer_indexing(server, calls)
    return server


def _has_team_store(machine: Machine) -> bool:
    with suppress(*EXPECTED):
        return any(store.team for store in stores.load(machine).values())
    return False


def _offer_searching(server: Server, calls: Calls, history: HistoryReplies) -> None:
    @server.offer(READS)
    def mem_recall(
        project: str | None = None, cwd: str | None = None, query: str | None = None
    ) -> Reply:
        """Get what is known about the current project, or the one that `project` (a name) or `cwd`
        gives. Call it when no crossmem memory is in your context. With `query`, matching notes
        come first, in full."""

        def work(caller: Caller) -> Message:
            # Every file is checked, since a recall may be for any project and is seldom repeated.
            caller.indexer.refresh()
            return replies.recalled(recall(caller, project, cwd, query))

        return calls.run(work)

    @server.offer(READS)
    def mem_search(
        query: str,
        project: str | None = None,
        limit: Annotated[int, Field(ge=1)] = 10,
        min_importance: Importance = 0,
    ) -> Reply:
        """Search the notes and past conversations from all coding tools on this owner's projects,
        or on one `project`. Use it before solving a problem that may have come up before. Returns
        excerpts with ids."""

        def work(caller: Caller) -> Message:
            filters = Filters(project, min_importance=min_importance)
            notes = replies.hits(caller, query, min(limit, MOST_HITS), filters)
            if not filters.allows_conversations:
                return notes
            return history.beside(caller, notes, query, project)

        return calls.read(work)

    @server.offer(NEEDS_APPROVAL)
    def mem_search_all(
        query: str, project: str | None = None, limit: Annotated[int, Field(ge=1)] = 10
    ) -> Reply:
        """Like mem_search, in other owners' projects too. Those notes may be confidential: use it
        only when the user asks."""
        limit = min(limit, MOST_HITS)
        reply = calls.read_with(APPROVED, replies.hits, query, limit, Filters(project))
        calls.approved_ids.update(sent.memory.id for sent in reply.sent)
        return reply


def _offer_fetching(server: Server, calls: Calls, history: HistoryReplies) -> None:
    @server.offer(READS)
    def mem_get(memory_id: str | list[str], page: Annotated[int, Field(ge=1)] = 1) -> Reply:
        """Get one or several memories in full, or the turns around a conversation's hit."""
        ids = fetching.ids_in(memory_id)
        if len(ids) == 1 and id_in(ids[0]):
            with suppress(UnknownConversationError):
                return calls.run(lambda caller: history.get(caller, ids[0]))

        # An approval is for the notes that it found, so it widens no other id's reach.
        approved = [each for each in ids if each in calls.approved_ids]
        if not approved:
            return calls.read(fetching.memories, ids, page)
        if approved != ids:
            raise CrossmemError("Get the results of mem_search_all apart from other memories.")
        return calls.read_with(APPROVED, fetching.memories, ids, page)

    @server.offer(READS)
    def mem_history(query: str | None = None) -> Reply:
        """With no `query`: where the last other conversation in this project stopped, in any
        tool. Call it when the user says to carry on. With one: search past conversations, by
        words, an edited file's name, or FILE:LINE to learn why that line was written."""
        if query:
            return calls.run(lambda caller: history.hits(caller, query))
        return calls.run(history.latest)


def _offer_writing(server: Server, calls: Calls) -> None:
    @server.offer(ADDS)
    def mem_save(
        content: str,
        section: str | None = None,
        project: str | None = None,
        cwd: str | None = None,
        kind: StoreKind = "personal",
        importance: Importance | None = None,
        about: str | None = None,
        entity_type: str | None = None,
        when: list[str] | None = None,
        commands: list[str] | None = None,
    ) -> Reply:
        """Save one lasting fact (a decision, preference or hard-won fix) for the current project;
        project="group" is for all of its owner's, "everywhere" for all. `about` names an entity
        that it describes, and `entity_type` says what that is (person, service, …). kind="shared"
        publishes it to the team: only when the user asks. Always give `when`: six short things the
        user might type when it matters, naming the work and not the fact. `commands`: shell
        commands it bears on."""
        draft = saving.Draft(
            text=content,
            project=project,
            cwd=cwd,
            section=section,
            importance=importance,
            shared=kind == "shared",
            about=about,
            entity_type=entity_type,
            card=_card(when, commands),
        )
        return calls.save(draft)

    @server.offer(CHANGES)
    def mem_update(
        memory_id: str,
        content: str | None = None,
        section: str | None = None,
        project: str | None = None,
        importance: Importance | None = None,
        when: list[str] | None = None,
        commands: list[str] | None = None,
    ) -> str:
        """Replace a wrong or outdated memory's text, or change its other fields, as in mem_save.
        A team memory changes for everyone: only when the user asks."""
        card = _card(when, commands)
        saved = calls.write(
            saving.update, memory_id, content, section, project, importance, card=card
        )
        return phrases.saved(saved, "Updated")

    @server.offer(CHANGES)
    def mem_forget(memory_id: str) -> str:
        """Forget a memory; the user can restore it. A team memory goes for everyone: only when the
        user asks."""
        if conversation_id := id_in(memory_id):
            with suppress(UnknownConversationError):
                return calls.run(lambda caller: _forget_conversation(caller, conversation_id))

        memory = calls.read(lookup.by_id, memory_id)
        result = calls.write(forgetting.forget, [memory])
        return "\n".join(phrases.forgotten(result, [memory]))

    @server.offer(CHANGES, when=lambda: _has_team_store(calls.machine))
    def mem_promote(memory_id: str) -> str:
        """Move a personal memory to the team's store, for good. Share only when the user asks."""
        return phrases.promoted(calls.write(promoting.promote, memory_id))

    @server.offer(ADDS)
    def mem_link(
        source: str,
        relation: str,
        target: str,
        properties: dict[str, str] | None = None,
        project: str | None = None,
        importance: Importance | None = None,
        kind: StoreKind = "personal",
    ) -> str:
        """Relate two entities, by name or id: source "depends on" target. kind="shared" publishes
        it to the team: only when the user asks."""
        link = linking.Link(source, relation, target, properties or {}, project, importance)
        return phrases.linked(calls.write(linking.link, link, shared=kind == "shared"))


def _card(when: list[str] | None, commands: list[str] | None) -> Card | None:
    return cards.checked({"when": when, "commands": commands}) if when or commands else None


def _offer_indexing(server: Server, calls: Calls) -> None:
    @server.offer(INDEXES)
    def mem_init(cwd: str | None = None, project: str | None = None) -> str:
        """Index the docs of the project at `cwd`, or name it. Seldom needed: mem_recall does it."""
        key, sections = calls.read(projects.init, project, cwd)
        return phrases.initialised(key, sections)

    @server.offer(INDEXES)
    def mem_ingest() -> str:
        """Re-read changed memory files. Seldom needed: the other tools do it."""

        def work(caller: Caller) -> str:
            report = caller.indexer.refresh()
            summary = phrases.ingested(report.read, report.removed, lookup.stats(caller))
            return "\n".join([summary, *caller.warnings()])

        return calls.run(work)


def _forget_conversation(caller: Caller, conversation_id: str) -> str:
    conversation = forgotten.to_forget(caller, conversation_id)
    return forgotten.forget(caller, conversation)
