"""What conversations were given in the last 30 days, and what their models then fetched."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from crossmem.caller.caller import Caller
from crossmem.delivery.conversation import KEPT_SECONDS, SERVERS_PREFIX
from crossmem.model import Memory, timestamp

FETCHED = "fetched"
_MOST_LISTED = 5
_IDLE_SECONDS = 24 * 3600  # A conversation that has been silent for longer is taken to be over.

Json = dict[str, Any]


class Use(NamedTuple):
    """One time that a model was given a memory's text, or a part of it."""

    conversation: str
    host: str
    time: str
    is_whole: bool


def conversations(caller: Caller, project: str | None = None) -> list[Json]:
    """Return the logged conversations that the caller may know of, the latest first."""
    key = caller.projects.find(project).project if project else None
    by_id: dict[str, Json] = {}
    for event in caller.machine.bookkeeping.deliveries_since(time.time() - KEPT_SECONDS):
        if not caller.view.sees_project(event["project"]) or key not in (None, event["project"]):
            continue

        conversation = _served(event, by_id.values()) or by_id.get(event["conversation"])
        conversation = conversation or _new_conversation(event)
        conversation["updated"] = event["time"]
        if event["tokens"]:
            conversation["tokens"] += event["tokens"]
            conversation["events"].append(_event_fields(event))

        by_id.pop(conversation["conversation"], None)  # This keeps the latest last.
        by_id[conversation["conversation"]] = conversation

    latest_first = [each for each in reversed(by_id.values()) if each["events"]]
    return [each | {"updated": timestamp(each["updated"])} for each in latest_first]


def log(
    caller: Caller, project: str | None, limit: int | None, title_of: Callable[[Memory], str]
) -> list[Json]:
    """Return the latest conversations, with a title for each memory that is still in reach."""
    latest = conversations(caller, project)[:limit]
    entries = [entry for conversation in latest for entry in _entries(conversation)]
    titles = {}
    for memory_id in {entry["id"] for entry in entries}:
        for memory in caller.index.with_id(memory_id)[:1]:
            titles[memory_id] = title_of(memory)
    for entry in entries:
        entry["title"] = titles.get(entry["id"])
    return latest


def summary(caller: Caller) -> Json:
    """Count what was sent, and name the notes that were fetched most and least.

    `never_fetched` holds those that were most often sent shortened, and never in full.
    """
    logged = conversations(caller)
    entries = [entry for conversation in logged for entry in _entries(conversation)]

    fetched = Counter(entry["id"] for entry in entries if entry["why"] == FETCHED)
    sent_in_full = {entry["id"] for entry in entries if entry["form"] == "in full"}
    only_offered = Counter(entry["id"] for entry in entries if entry["id"] not in sent_in_full)
    return {
        "conversations": len(logged),
        "tokens_sent": sum(conversation["tokens"] for conversation in logged),
        "most_fetched": _most_common(caller, fetched),
        "never_fetched": _most_common(caller, only_offered),
    }


class Uses:
    """When each memory's text was given or fetched. Being named does not count."""

    def __init__(self, caller: Caller) -> None:
        self._by_id: dict[str, list[Use]] = {}
        for conversation in conversations(caller):
            for event in conversation["events"]:
                use = Use(conversation["conversation"], conversation["host"], event["time"], False)
                for entry in event["memories"]:
                    if not is_only_named(entry):
                        uses = self._by_id.setdefault(entry["id"], [])
                        uses.append(use._replace(is_whole=entry["form"] == "in full"))

    def of(self, memory: Memory) -> list[Use]:
        """Return the uses of a memory and of its copies, the latest first."""
        ids = {copy.id for copy in (memory, *memory.copies)}
        uses = [use for memory_id in ids for use in self._by_id.get(memory_id, ())]
        return sorted(uses, key=lambda use: use.time, reverse=True)


def is_only_named(entry: Json) -> bool:
    """0.2.0 logged this only as the reason."""
    return bool(entry.get("named", entry["why"] == "named"))


def _served(event: Json, earlier: Iterable[Json]) -> Json | None:
    """Return the conversation that a server's call most likely belongs to.

    No host tells a server that. It is the latest of the same host and project, unless only another
    was offered the memory.
    """
    if not event["conversation"].startswith(SERVERS_PREFIX):
        return None

    candidates = [
        each
        for each in earlier
        if (each["host"], each["project"]) == (event["host"], event["project"])
        and not each["conversation"].startswith(SERVERS_PREFIX)
        and event["time"] - each["updated"] < _IDLE_SECONDS
    ]
    fetched = {entry["id"] for entry in event["memories"] if entry["why"] == FETCHED}
    offered = [each for each in candidates if fetched & {entry["id"] for entry in _entries(each)}]
    return next(reversed(offered or candidates), None)


def _new_conversation(first_event: Json) -> Json:
    return {
        "conversation": first_event["conversation"],
        "host": first_event["host"],
        "project": first_event["project"],
        "time": timestamp(first_event["time"]),
        "tokens": 0,
        "events": [],
    }


def _event_fields(event: Json) -> Json:
    return {
        "moment": event["moment"],
        "tokens": event["tokens"],
        "memories": event["memories"],
        "time": timestamp(event["time"]),
    }


def _entries(conversation: Json) -> Iterator[Json]:
    """Yield an entry for each time that a memory was sent to a conversation."""
    for event in conversation["events"]:
        yield from event["memories"]


def _most_common(caller: Caller, counts: Counter[str]) -> list[Json]:
    """Describe the memories with the highest counts, skipping any that are gone or hidden."""
    listed = []
    for memory_id, count in counts.most_common():
        if found := caller.index.with_id(memory_id):
            listed.append({"id": memory_id, "title": found[0].title, "times": count})
        if len(listed) == _MOST_LISTED:
            break
    return listed
