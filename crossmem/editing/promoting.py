"""Moving a personal memory, or a host's, to the team."""

import os
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from crossmem import codec
from crossmem.browse import lookup
from crossmem.caller.caller import Caller
from crossmem.editing import linking, writing
from crossmem.model import GROUP, Memory, merge_copies
from crossmem.stores import notes
from crossmem.stores.store import Store
from crossmem.system import files
from crossmem.system.errors import CrossmemError
from crossmem.text import front_matter, secrets

_CARRIED = ("type", "host", "created", "entity_type", "relation", "properties", "subject")


class Proposal(NamedTuple):
    """A memory as the team would get it."""

    id: str
    store: str
    labels: str  # its name, description and section
    text: str


def propose(caller: Caller, ids: Sequence[str], project: str | None) -> list[Proposal]:
    """For the user to read first. It fails for all if one cannot be shared."""
    chosen = [lookup.by_id(caller, memory_id) for memory_id in ids]
    if project:
        own = merge_copies(lookup.selected(caller, project))
        chosen += [memory for memory in own if _is_for_a_team(caller, memory)]
    return list(dict.fromkeys(_proposal(caller, memory) for memory in chosen))


def _is_for_a_team(caller: Caller, memory: Memory) -> bool:
    """What the team has already, or what is about the user or a sealed project, goes only by id."""
    has_it = any(own.place.is_team or own.place.is_doc for own in (memory, *memory.copies))
    names_a_seal = caller.walls.names_another_seal(memory, memory.place.project)
    return not has_it and memory.metadata.type != "user" and not names_a_seal


def _proposal(caller: Caller, memory: Memory) -> Proposal:
    caller.view.require_writable(memory.place.project)
    if memory.place.is_unplaced:
        raise CrossmemError(f"{memory.id} has no project. Give it one with `update -p` first.")
    store = (
        memory.place.store
        if memory.place.is_team
        else writing.team_store(caller, memory.place.project).name
    )
    named = [memory.title, memory.description] if memory.description or memory.is_entity else []
    labels = " | ".join(
        filter(
            None, [*named, memory.section, memory.subject, codec.details(memory).get("properties")]
        )
    )
    localised = _localiser(caller, memory)
    return Proposal(memory.id, store, localised(labels), localised(memory.text))


def promote(caller: Caller, memory_id: str, as_shown: Proposal | None = None) -> Memory:
    with writing.stores_locked(caller):
        memory = lookup.by_id(caller, memory_id)
        proposal = _proposal(caller, memory)
        if memory.place.is_team:
            return memory
        if as_shown not in (None, proposal):
            raise CrossmemError(f"{memory.id} has changed since it was shown, and is not shared.")
        store, text = writing.team_store(caller, memory.place.project), proposal.text
        path = store.memory_path(memory.id)
        shared = [m.text for m in caller.index.with_id(memory.id) if m.place.store == store.name]
        shared += [notes.read(path).body.strip()] if os.path.isfile(path) else []
        if text not in shared:  # or else an earlier promotion was cut short
            if shared:
                raise CrossmemError(
                    f"The team store {store.name} has another memory with the id {memory.id}."
                )
            notes.create(store, memory.id, text, _fields(caller, memory, store))
        _retire(caller, memory)
        return writing.written(caller, store, memory.id)


def _localiser(caller: Caller, memory: Memory) -> Callable[[str], str]:
    """Paths in the memory's project become relative, and others in the home folder start with ~."""
    machine = caller.machine
    roots = sorted(caller.projects.paths(memory.place.project), key=len, reverse=True)
    spellings = [re.escape(path) for root in roots for path in (root, machine.abbreviate(root))]

    def without_local_paths(text: str) -> str:
        for root in spellings:
            text = re.sub(rf"(?:file://)?{root}[/\\](?=[\w.])", "", text)
            text = re.sub(rf"{root}(?![\w-]|\.\w)", ".", text)
        return re.sub(rf"{re.escape(machine.home)}(?![\w-])", "~", text)

    return without_local_paths


def _fields(caller: Caller, memory: Memory, store: Store) -> dict[str, str | None]:
    localised = _localiser(caller, memory)
    details = codec.details(memory)
    fields: dict[str, str | None] = {
        "id": memory.id,
        "project": caller.projects.known_to(store, memory.place.owner),
        "author": memory.metadata.author or writing.author(caller, store),
        "scope": GROUP if memory.place.is_for_group else None,
        "importance": str(memory.importance),
        **writing.condition_fields(memory),
        "section": localised(memory.section) or None,
        **{key: localised(details[key]) for key in _CARRIED if key in details},
    }
    if memory.description or memory.is_entity:
        fields["name"] = localised(memory.title)
        fields["description"] = localised(memory.description) or None
    for key in ("about", "from", "to"):
        if key in details:
            fields[key] = _shared_entity(caller, details[key], memory, store)
    return fields


def _shared_entity(caller: Caller, entity_id: str, memory: Memory, store: Store) -> str:
    """Teammates need the entity that a shared memory is about: its name and type, nothing more."""
    for entity in caller.index.with_id(entity_id)[:1]:
        if kind := codec.details(entity).get("entity_type"):
            known = linking.named(caller, entity.title, memory.place.project, store)
            if known:
                return known.id
            if not os.path.exists(store.memory_path(entity.id)):
                fields = {"id": entity.id, "name": entity.title, "entity_type": kind}
                fields |= {"project": memory.place.owner, "author": writing.author(caller, store)}
                notes.create(store, entity.id, f"{entity.title} ({kind})", fields)
    return entity_id


def _retire(caller: Caller, memory: Memory) -> None:
    """Remove the personal copy, and hide the host's, which is not ours to remove."""
    originals = caller.index.originals(memory) if memory.managed else [memory]
    personal = caller.view.personal_store(memory.place.project)
    # The team's copy is masked, so a file that holds a secret is kept in the tombstone.
    has_secret = memory.managed and secrets.mask(files.read_text(memory.path))[1]
    if originals or has_secret:
        fields = {
            "id": memory.id,
            "project": memory.place.owner,
            "state": "promoted",
            "hides": " ".join(f"{m.id}:{m.hash}" for m in originals or [memory]),
        }
        content = (
            notes.with_fields(memory.path, fields)
            if has_secret
            else front_matter.render([], fields, "")
        )
        personal.write(personal.tombstone_path(memory.id), content)
    if memory.managed:
        writing.delete_file(caller, memory)
