"""Memories as compact text for a model."""

from crossmem import phrases
from crossmem.caller.caller import Caller
from crossmem.delivery.message import Message, Sent
from crossmem.editing import neighbours
from crossmem.editing.saving import Saved
from crossmem.model import Memory
from crossmem.recall.digest import Digest
from crossmem.recall.entries import FOREIGN, Entries, is_foreign
from crossmem.recall.summaries import full_text
from crossmem.search.results import Filters, Hit, search_and_count
from crossmem.system import limits
from crossmem.text import frame
from crossmem.text.blocks import TRUST

NO_MATCH = "No memory matches. Try other words."

_EXCERPT_BYTES = 300
_TITLE_BYTES = 80


_FOUND = f"Excerpts of notes, each with its origin. mem_get gives them in full. {TRUST}"
_LOCAL = "From this project, or for every project"
_NEAREST = "If it replaces one of these earlier notes, mem_forget or mem_update that one."
_LEFT_OUT = "Left out: {} of other owners. If the user wants those, call mem_search_all."


def recalled(digest: Digest) -> Message:
    message = digest.message()
    if not message.text:
        return Message("Nothing to recall here. mem_search looks further.")
    return message


def hits(caller: Caller, query: str, limit: int, filters: Filters) -> Message:
    """Search, and return the excerpts with a count of the matches that are out of reach."""
    found, out_of_reach = search_and_count(caller, query, limit, filters)
    if not out_of_reach:
        return excerpts(caller, found) if found else Message(NO_MATCH)

    left_out = _LEFT_OUT.format(phrases.count(out_of_reach, "match", "matches"))
    if not found:
        return Message(f"No memory matches. {left_out}")
    message = excerpts(caller, found)
    return message._replace(text=f"{message.text}\n{left_out}\n")


def excerpts(caller: Caller, found: list[Hit]) -> Message:
    """List the hits, with those from other projects apart. The part with the best hit is first."""
    entries = Entries(caller.machine, caller.project, shows_origin=True)
    parts: dict[str, list[Sent]] = {}
    for hit in found:
        heading = FOREIGN if is_foreign(hit.memory, caller.project) else _LOCAL
        entry = entries.saying(hit.memory, _excerpt(hit))
        sent = Sent(hit.memory, "shortened", "matches the search", entry)
        parts.setdefault(heading, []).append(sent)

    text = ""
    all_sent = []
    for heading, part in parts.items():
        # Local notes need no heading when they come first.
        if heading == FOREIGN or text:
            text += f"\n## {heading}\n"
        text += _joined(part)
        all_sent += part
    return Message(text, _FOUND, all_sent)


def lines(caller: Caller, memories: list[Memory]) -> Message:
    entries = Entries(caller.machine, caller.project, shows_origin=True)
    sent = [entries.line(memory, "is listed") for memory in memories]
    return Message(_joined(sent), _FOUND, sent)


def saved(caller: Caller, result: Saved, report: str) -> Message:
    """Return the report of a save, with the earlier notes that it may make out of date."""
    entries = Entries(caller.machine, caller.project, shows_origin=True)
    nearest = neighbours.of(caller, result)
    if not nearest:
        return Message(report)

    sent = [entries.line(memory, "is near a new save") for memory in nearest]
    lead = frame.inert(f"{report} {_NEAREST}")
    return Message(_joined(sent), lead, sent)


def _excerpt(hit: Hit) -> str:
    """Return the matching part of a hit, after its title if that adds something."""
    excerpt = hit.excerpter.excerpt(full_text(hit.memory), _EXCERPT_BYTES)
    title = limits.clip(" ".join(hit.memory.title.split()), _TITLE_BYTES)
    if hit.memory.description and title.rstrip("…") not in excerpt:
        return f"{title}: {excerpt}"
    return excerpt


def _joined(sent: list[Sent]) -> str:
    return "".join(each.entry for each in sent)
