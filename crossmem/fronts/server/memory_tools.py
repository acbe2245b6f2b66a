"""The default tools. Their docstrings are what a model reads, in every conversation."""

from typing import Annotated, Literal

from mcp.server.mcpserver import Context
from pydantic import Field

from crossmem.context.caller import Caller
from crossmem.fronts import phrases
from crossmem.fronts.server import replies
from crossmem.fronts.server.base import ADDS, CHANGES, INDEXES, READS, Reply, Server
from crossmem.fronts.server.calls import Calls
from crossmem.operations.browsing import lookup, projects
from crossmem.operations.editing import forgetting, promoting, saving
from crossmem.operations.entities import linking
from crossmem.operations.recall.digest import recall
from crossmem.operations.search.results import Filters, search

# Codex shows only the first 250 characters.
_INSTRUCTIONS = (
    "The user's memory, from all their coding tools and projects. Call mem_recall if no crossmem"
    " memory is in your context, mem_search before solving what may have come up before, and"
    " mem_save for what will still matter next month."
)
_MOST_HITS = 50

Importance = Annotated[int, Field(ge=0, le=100)]
StoreKind = Literal["personal", "shared"]


def build(calls: Calls) -> Server:
    server = Server(calls.machine.state, _INSTRUCTIONS)
    for offer_tools in (_reading, _writing, _indexing):
        offer_tools(server, calls)
    return server


def _reading(server: Server, calls: Calls) -> None:
    @server.offer(READS)
    def mem_recall(
        context: Context,
        project: str | None = None,
        cwd: str | None = None,
        query: str | None = None,
    ) -> Reply:
        """Get what is known about the current project, or the one that `project` (a name) or `cwd`
        gives. Call it when no crossmem memory is in your context. With `query`, matching notes
        come first, in full."""
        found = calls.read(
            context, lambda caller: recall(caller, project, cwd, query).message(), fully=True
        )
        return found if found.text else "Nothing to recall here. mem_search covers every project."

    @server.offer(READS)
    def mem_search(
        context: Context,
        query: str,
        project: str | None = None,
        limit: Annotated[int, Field(ge=1)] = 10,
        min_importance: Importance = 0,
    ) -> Reply:
        """Search the notes of all the user's projects and coding tools, or of one `project`. Use it
        before solving a problem that may have come up before. Returns excerpts with ids."""
        filters, count = Filters(project, min_importance=min_importance), min(limit, _MOST_HITS)
        return calls.read(
            context, lambda caller: replies.hits(caller, search(caller, query, count, filters))
        )

    @server.offer(READS)
    def mem_get(context: Context, memory_id: str) -> Reply:
        """Get one memory in full; for an entity, also its observations and relations."""
        return calls.read(context, lambda caller: replies.memory(caller, memory_id))


def _writing(server: Server, calls: Calls) -> None:
    @server.offer(ADDS)
    def mem_save(
        context: Context,
        content: str,
        section: str | None = None,
        project: str | None = None,
        cwd: str | None = None,
        kind: StoreKind = "personal",
        importance: Importance | None = None,
        about: str | None = None,
        entity_type: str | None = None,
    ) -> str:
        """Save one lasting fact (a decision, preference or hard-won fix) for the current project;
        project="everywhere" is for all. `about` names an entity that it describes, and
        `entity_type` says what that is (person, service, …). kind="shared" publishes it to the
        team: only when the user asks."""
        draft = saving.Draft(
            content, project, cwd, section, importance, kind == "shared", about, entity_type
        )
        return calls.write(context, lambda caller: phrases.saved(saving.save(caller, draft)))

    @server.offer(CHANGES)
    def mem_update(
        context: Context,
        memory_id: str,
        content: str | None = None,
        section: str | None = None,
        project: str | None = None,
        importance: Importance | None = None,
    ) -> str:
        """Replace a wrong or outdated memory's text, or change its section, project or importance.
        A team memory changes for everyone: only when the user asks."""

        def work(caller: Caller) -> str:
            saved = saving.update(
                caller, memory_id, content, section=section, project=project, importance=importance
            )
            return phrases.saved(saved, "Updated")

        return calls.write(context, work)

    @server.offer(CHANGES)
    def mem_forget(context: Context, memory_id: str) -> str:
        """Forget a memory; the user can restore it. A team memory goes for everyone: only when the
        user asks."""

        def work(caller: Caller) -> str:
            chosen = [lookup.by_id(caller, memory_id)]
            return "\n".join(phrases.forgotten(forgetting.forget(caller, chosen), chosen))

        return calls.write(context, work)

    @server.offer(CHANGES)
    def mem_promote(context: Context, memory_id: str) -> str:
        """Move a personal memory to the team's store, for good. Share only when the user asks."""
        return calls.write(
            context, lambda caller: phrases.promoted(promoting.promote(caller, memory_id))
        )

    @server.offer(ADDS)
    def mem_link(
        context: Context,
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

        def work(caller: Caller) -> str:
            relation_memory = linking.link(
                caller,
                (source, target),
                relation,
                properties=properties or {},
                project=project,
                importance=importance,
                shared=kind == "shared",
            )
            return phrases.linked(relation_memory)

        return calls.write(context, work)


def _indexing(server: Server, calls: Calls) -> None:
    @server.offer(INDEXES)
    def mem_init(context: Context, cwd: str | None = None, project: str | None = None) -> str:
        """Index the docs of the project at `cwd`, or name it. Seldom needed: mem_recall does it."""
        return calls.read(
            context, lambda caller: phrases.initialised(*projects.init(caller, project, cwd))
        )

    @server.offer(INDEXES)
    def mem_ingest(context: Context) -> str:
        """Re-read changed memory files. Seldom needed: the other tools do it."""

        def work(caller: Caller) -> str:
            report = caller.indexer.refresh()
            said = phrases.ingested(report.read, report.removed, lookup.stats(caller))
            return "\n".join([said, *caller.warnings()])

        return calls.run(context, work)
