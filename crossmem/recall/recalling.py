"""Making a digest: on request, for a start hook or a subagent, or for a file that a host loads."""

from collections.abc import Callable

from crossmem.caller.caller import Caller
from crossmem.caller.projects import is_group
from crossmem.delivery.budget import Budget
from crossmem.delivery.message import Message, deliver
from crossmem.history.handoff import recent
from crossmem.hosts.base import Event
from crossmem.recall import corrections, documents, tiers
from crossmem.recall.audience import Audience
from crossmem.recall.digest import Digest
from crossmem.recall.tiers import Tiers
from crossmem.system import limits

_SUBAGENT_BUDGET = 600  # In tokens.
_HOOK_BYTES = limits.HOOK_OUTPUT_BYTES - 1  # The output must stay below the limit.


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
    found = gather(audience, query, own_id="" if as_hook else None)
    room = limits.room(budget or caller.config.budget)
    if as_hook:
        return for_hook(audience, found, room, limit)
    return Digest(audience, found, room, limit)


def gather(audience: Audience, query: str | None = None, *, own_id: str | None) -> Tiers:
    """Return the tiers, with a line on the project's latest conversation other than `own_id`."""
    found = tiers.gather(audience, query)
    if query or audience.checkout != audience.caller.checkout:
        return found
    return found._replace(last_work=recent.line_at_start(audience.caller, own_id))


def for_hook(audience: Audience, found: Tiers, room: int, limit: int | None = None) -> Digest:
    """Return a digest that stays within a hook's limit once it is escaped for the caller's host."""
    host = audience.caller.host
    machine = audience.caller.machine
    assert host

    def make(size: int) -> Digest:
        return Digest(audience, found, size, limit)

    def output_size(digest: Digest) -> int:
        message = digest.message()
        output = host.output(Event("start", "", ""), deliver(message), message.notice, machine)
        return limits.size(output)

    return fitted(make, min(room, _HOOK_BYTES), _HOOK_BYTES, output_size)


def news(audience: Audience, digest: Message, given: set[str]) -> Message:
    """Return the entries of a digest that a resumed conversation lacks, in whatever form."""
    from crossmem.recall import reminders

    known = {mark.partition(":")[0] for mark in given}
    new = [
        sent for sent in digest.sent if sent.memory.hash not in known or sent.why == corrections.WHY
    ]
    about = "are new or have changed since this conversation began"
    return reminders.message(audience, [], given, about, audience.caller.config.budget, first=new)


def for_subagent(audience: Audience) -> Digest:
    """Return a small digest that gives the project's rules first, and names its other notes."""
    with audience.index.snapshot():
        memories = [
            memory for memory in tiers.own_memories(audience) if not documents.kind_of(memory)
        ]
        found = tiers.arrange(audience, memories)

    found = found._replace(notices=corrections.notices(audience))
    room = limits.room(min(_SUBAGENT_BUDGET, audience.caller.config.budget))
    return Digest(audience, found, room, rules_first=True)


def fitted(
    make: Callable[[int], Digest], room: int, most: int, size: Callable[[Digest], int]
) -> Digest:
    """Return a digest of at most `room` bytes whose `size`, as it is sent, is at most `most`."""
    return Budget(most).fit(make, room, size)
