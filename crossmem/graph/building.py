"""Gathering the graph, and giving it the shape that the page reads."""

import time
from collections import Counter
from typing import Any, NamedTuple

from crossmem import codec
from crossmem.browse import lookup, usage
from crossmem.caller.caller import Caller
from crossmem.graph import links, topics
from crossmem.hosts.table import HOSTS
from crossmem.model import EVERYWHERE, UNPLACED, Memory, timestamp
from crossmem.projects.addresses import short_name
from crossmem.recall.summaries import gist
from crossmem.review import reviewing
from crossmem.review.findings import Finding
from crossmem.system.machine import Machine
from crossmem.text import words


class Graph(NamedTuple):
    memories: list[Memory]
    links: list[links.Edge]
    topics: list[topics.Topic]
    findings: list[Finding]
    uses: usage.Uses
    sealed: set[int]  # The rows of the memories that commands reach only from inside their group.

    def as_json(self, machine: Machine, command: str) -> dict[str, Any]:
        """Return the page's data. `command` is the one that draws it again.

        It refers to a memory by position, as two may have one id.
        """
        positions = {memory.row: number for number, memory in enumerate(self.memories)}
        keys = dict.fromkeys(_project_of(memory, machine) for memory in self.memories)
        return {
            "drawn": timestamp(time.time()),
            "command": command,
            "projects": _projects_json(list(keys)),
            "memories": [
                _memory_json(memory, machine) | self._tending_json(memory)
                for memory in self.memories
            ],
            "links": [link._asdict() for link in self.links],
            "topics": [topic._asdict() for topic in self.topics],
            "findings": [
                {
                    "kind": finding.kind,
                    "evidence": finding.evidence,
                    "command": finding.command,
                    "memories": [positions[m.row] for m in finding.memories],
                }
                for finding in self.findings
            ],
        }

    def _tending_json(self, memory: Memory) -> dict[str, Any]:
        """Return how often a memory was given to a model, and where it can be changed."""
        uses = self.uses.of(memory)
        hosts = dict.fromkeys(use.host for use in uses)
        return {
            "given": len({use.conversation for use in uses}),
            "givenInFull": len({use.conversation for use in uses if use.is_whole}),
            "givenTo": [HOSTS[host].title if host in HOSTS else "an agent" for host in hosts],
            "lastGiven": uses[0].time if uses else None,
            "isShared": memory.place.is_team,
            "isSealed": memory.row in self.sealed,
        }


def build(caller: Caller, project: str | None = None) -> Graph:
    """Return the graph of every visible memory, or of one project's."""
    memories = lookup.listing(caller, project, everything=True)

    # An entity is on the map already, joined to the notes that mention it.
    taken = {words.fold(memory.title) for memory in memories if memory.is_entity}
    shared = [topic for topic in topics.find(memories) if words.fold(topic.label) not in taken]

    reviewed = lookup.listing(caller, None, everything=True) if project else memories
    found = reviewing.find(caller, reviewed)
    # A finding quotes its memories, so it is shown only if all of them are.
    rows = {memory.row for memory in memories}
    findings = [f for f in found if all(m.row in rows for m in f.memories)]

    sealed = {memory.row for memory in memories if caller.walls.is_sealed(memory)}
    return Graph(memories, links.find(memories), shared, findings, usage.Uses(caller), sealed)


def _project_of(memory: Memory, machine: Machine) -> str:
    """Return the project that a memory is drawn in. Everywhere and unplaced each count as one."""
    return machine.abbreviate(memory.place.owner)


def _projects_json(keys: list[str]) -> list[dict[str, Any]]:
    """A project is labelled with its short name, or with its whole key if two share that name."""
    holders = Counter(map(short_name, keys))
    return [
        {
            "key": key,
            "name": short_name(key) if holders[short_name(key)] == 1 else key,
            "isScope": key in (EVERYWHERE, UNPLACED),
        }
        for key in keys
    ]


def _memory_json(memory: Memory, machine: Machine) -> dict[str, Any]:
    sources = (memory, *memory.copies)
    author = memory.metadata.author if memory.place.is_team else ""
    return {
        "id": memory.id,
        "title": memory.title,
        "gist": gist(memory),
        "text": memory.text,
        "project": _project_of(memory, machine),
        "hosts": list(dict.fromkeys(source.place.source for source in sources)),
        "paths": list(dict.fromkeys(machine.abbreviate(source.path) for source in sources)),
        "date": memory.date,
        "importance": memory.importance,
        "author": author or None,
        "entity_type": codec.details(memory).get("entity_type"),
    }
