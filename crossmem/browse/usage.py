"""What conversations were given in the last 30 days, and what their models then fetched."""

import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

from crossmem.caller.caller import Caller
from crossmem.delivery.conversation import KEPT_SECONDS
from crossmem.model import timestamp

FETCHED = "fetched"
_MOST_LISTED = 5


def conversations(caller: Caller) -> list[dict[str, Any]]:
    """Return the logged conversations that the caller may know of, the latest last."""
    since = time.time() - KEPT_SECONDS
    by_id: dict[str, dict[str, Any]] = {}
    for event in caller.machine.bookkeeping.deliveries_since(since):
        if not event["tokens"] or not caller.view.sees_project(event["project"]):
            continue

        if event["conversation"] not in by_id:
            by_id[event["conversation"]] = _new_conversation(event)
        conversation = by_id[event["conversation"]]
        conversation["tokens"] += event["tokens"]
        conversation["events"].append(_event_fields(event))
    return list(by_id.values())


def summary(caller: Caller) -> dict[str, Any]:
    """Count what was sent, and name the notes that were fetched most and least.

    `never_fetched` holds those that were most often sent shortened, and never in full.
    """
    logged = conversations(caller)
    entries: list[dict[str, Any]] = []
    for conversation in logged:
        entries += _entries(conversation)

    fetched = Counter(entry["id"] for entry in entries if entry["why"] == FETCHED)
    sent_in_full = {entry["id"] for entry in entries if entry["form"] == "in full"}
    only_offered = Counter(entry["id"] for entry in entries if entry["id"] not in sent_in_full)
    return {
        "conversations": len(logged),
        "tokens_sent": sum(conversation["tokens"] for conversation in logged),
        "most_fetched": _most_common(caller, fetched),
        "never_fetched": _most_common(caller, only_offered),
    }


def receivers(caller: Caller) -> dict[str, dict[str, bool]]:
    """Map each memory's id to the conversations that got it, and whether each got it in full."""
    by_memory: dict[str, dict[str, bool]] = {}
    for conversation in conversations(caller):
        conversation_id = conversation["conversation"]
        for entry in _entries(conversation):
            got_in_full = by_memory.setdefault(entry["id"], {})
            if not got_in_full.get(conversation_id):
                got_in_full[conversation_id] = entry["form"] == "in full"
    return by_memory


def _new_conversation(first_event: dict[str, Any]) -> dict[str, Any]:
    return {
        "conversation": first_event["conversation"],
        "host": first_event["host"],
        "project": first_event["project"],
        "time": timestamp(first_event["time"]),
        "tokens": 0,
        "events": [],
    }


def _event_fields(event: dict[str, Any]) -> dict[str, Any]:
    return {
        "moment": event["moment"],
        "tokens": event["tokens"],
        "memories": event["memories"],
        "time": timestamp(event["time"]),
    }


def _entries(conversation: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield an entry for each time that a memory was sent to a conversation."""
    for event in conversation["events"]:
        yield from event["memories"]


def _most_common(caller: Caller, counts: Counter[str]) -> list[dict[str, Any]]:
    """Describe the memories with the highest counts, skipping any that are gone or hidden."""
    listed = []
    for memory_id, count in counts.most_common():
        if found := caller.index.with_id(memory_id):
            listed.append({"id": found[0].id, "title": found[0].title, "times": count})
        if len(listed) == _MOST_LISTED:
            break
    return listed
