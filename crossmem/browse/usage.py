"""What conversations were given in the last 30 days, and what their models then fetched."""

import time
from collections import Counter
from itertools import islice
from typing import Any

from crossmem.caller.caller import Caller
from crossmem.delivery import conversation
from crossmem.model import timestamp

FETCHED = "fetched"
_MOST_LISTED = 5


def conversations(caller: Caller) -> list[dict[str, Any]]:
    """Return the logged conversations that the caller may know of, the latest last."""
    since = time.time() - conversation.KEPT_SECONDS
    found: dict[str, dict[str, Any]] = {}
    for event in caller.machine.bookkeeping.deliveries_since(since):
        if not event["tokens"] or not caller.view.sees_project(event["project"]):
            continue

        if event["conversation"] not in found:
            who = {key: event[key] for key in ("conversation", "host", "project")}
            found[event["conversation"]] = {**who, **_when(event), "tokens": 0, "events": []}
        logged = found[event["conversation"]]
        logged["tokens"] += event["tokens"]
        given = {key: event[key] for key in ("moment", "tokens", "memories")}
        logged["events"].append(given | _when(event))
    return list(found.values())


def summary(caller: Caller) -> dict[str, Any]:
    """`never_fetched` are the notes that were most often shortened, and never asked for."""
    logged = conversations(caller)
    entries = [entry for own in logged for event in own["events"] for entry in event["memories"]]
    fetched = Counter(entry["id"] for entry in entries if entry["why"] == FETCHED)
    whole = {entry["id"] for entry in entries if entry["form"] == "in full"}
    offered = Counter(entry["id"] for entry in entries if entry["id"] not in whole)
    return {
        "conversations": len(logged),
        "tokens_sent": sum(own["tokens"] for own in logged),
        "most_fetched": _listed(caller, fetched),
        "never_fetched": _listed(caller, offered),
    }


def receivers(caller: Caller) -> dict[str, dict[str, bool]]:
    """For each id, the conversations that were given it, and whether each had it in full."""
    found: dict[str, dict[str, bool]] = {}
    for own in conversations(caller):
        for entry in (entry for event in own["events"] for entry in event["memories"]):
            given, key = found.setdefault(entry["id"], {}), own["conversation"]
            given[key] = given.get(key, False) or entry["form"] == "in full"
    return found


def _when(event: dict[str, Any]) -> dict[str, str]:
    return {"time": timestamp(event["time"])}


def _listed(caller: Caller, counts: Counter[str]) -> list[dict[str, Any]]:
    found = (
        (m, count) for key, count in counts.most_common() for m in caller.index.with_id(key)[:1]
    )
    return [
        {"id": m.id, "title": m.title, "times": count} for m, count in islice(found, _MOST_LISTED)
    ]
