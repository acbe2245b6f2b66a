"""Making a digest: on request, for a start hook or a subagent, or for a file that a host loads."""

import math
from collections.abc import Callable

from crossmem.caller.caller import Caller
from crossmem.caller.projects import is_group
from crossmem.delivery.message import deliver
from crossmem.history.handoff import recent
from crossmem.hosts.base import Event
from crossmem.recall import corrections, documents, tiers
from crossmem.recall.audience import Audience
from crossmem.recall.digest import Digest
from crossmem.recall.tiers import Tiers
from crossmem.system import limits

_SUBAGENT_BUDGET = 600


def recall(
    caller: Caller,
    project: str | None = None,
    cwd: str | None = None,
    query: str | None = None,
    *,
    budget: int | None = None,
    limit: int | None = None,
    as_hook: bool = False,
) -> Digest:
    target = caller.projects.visit(None if is_group(project) else project, cwd)
    audience = Audience(caller, target, cwd, has_asked=bool(query))
    found, room = gather(audience, query), limits.room(budget or caller.config.budget)
    return (
        for_hook(audience, found, room, limit)
        if as_hook
        else Digest(audience, found, room, limit or math.inf)
    )


def gather(audience: Audience, query: str | None = None) -> Tiers:
    found, caller = tiers.gather(audience, query), audience.caller
    is_here = audience.checkout == caller.checkout and not query
    return found._replace(elsewhere=recent.elsewhere(caller)) if is_here else found


def for_hook(audience: Audience, found: Tiers, room: int, limit: int | None = None) -> Digest:
    """A digest that stays within a hook's limit once it is escaped for the caller's host."""
    host, machine, most = (
        audience.caller.host,
        audience.caller.machine,
        limits.HOOK_OUTPUT_BYTES - 1,
    )
    assert host

    def size(digest: Digest) -> int:
        message = digest.message()
        return limits.size(
            host.output(Event("start", "", ""), deliver(message), message.notice, machine)
        )

    return fitted(
        lambda own: Digest(audience, found, own, limit or math.inf), min(room, most), most, size
    )


def for_subagent(audience: Audience) -> Digest:
    """The project's rules and its map."""
    with audience.index.snapshot():
        own = [memory for memory in tiers.own_memories(audience) if not documents.kind_of(memory)]
        found = tiers.arrange(audience, own)
    notes = (memory for part in tiers.OF_NOTES for memory in found.parts.get(part, ()))
    found = found._replace(
        rules=list(filter(tiers.is_rule, notes)), notices=corrections.notices(audience)
    )
    return Digest(
        audience, found, limits.room(min(_SUBAGENT_BUDGET, audience.caller.config.budget))
    )


def fitted(
    make: Callable[[int], Digest], room: int, most: int, size: Callable[[Digest], int]
) -> Digest:
    """Shrink the room until the digest's `size` is at most `most`."""
    while (taken := size(digest := make(room))) > most:
        room = int(room * 0.98 * most / taken)
    return digest
