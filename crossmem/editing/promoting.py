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
from crossmem.text import cards, front_matter, secrets

_CARRIED = ("type", "host", "created", "entity_type", "relation", "properties", "subject")


class Proposal(NamedTuple):
    """A memory as the team would get it."""

    id: str
    store: str
    labels: str  # Its name, description, section and so on, in one line.
    text: str


def propose(caller: Caller, ids: Sequence[str], project: str | None) -> list[Proposal]:
    """Return what would be shared, for the user to read first. Fail if any cannot be shared."""
    chosen = [lookup.by_id(caller, memory_id) for memory_id in ids]
    if project:
        of_project = merge_copies(lookup.selected(caller, project))
        chosen += [memory for memory in of_project if _is_for_a_team(caller, memory)]
    return list(dict.fromkeys(_proposal(caller, memory) for memory in chosen))


def _is_for_a_team(caller: Caller, memory: Memory) -> bool:
    """Whether a memory is shared along with its project. Any other has to be named by its id."""
    if any(copy.place.is_team or copy.place.is_doc for copy in (memory, *memory.copies)):
        return False  # The team has it already.
    if memory.metadata.type == "user":
        return False
    return not caller.walls.names_another_seal(memory, memory.place.project)


def _proposal(caller: Caller, memory: Memory) -> Proposal:
    caller.view.require_writable(memory.place.project)
    if memory.place.is_unplaced:
        raise CrossmemError(f"{memory.id} has no project. Give it one with `update -p` first.")

    if memory.place.is_team:
        store_name = memory.place.store
    else:
        store_name = writing.team_store(caller, memory.place.project).name

    labels = []
    if _has_name(memory):
        labels += [memory.title, memory.description]
    labels += [memory.section, memory.subject, codec.details(memory).get("properties", "")]
    if memory.card:
        labels += memory.card.text.split("\n")
    label_line = " | ".join(filter(None, labels))

    localised = _localiser(caller, memory)
    return Proposal(memory.id, store_name, localised(label_line), localised(memory.text))


def promote(caller: Caller, memory_id: str, as_shown: Proposal | None = None) -> Memory:
    """Move a memory to its team's store. Refuse if it is no longer what the user was shown."""
    with writing.stores_locked(caller):
        memory = lookup.by_id(caller, memory_id)
        proposal = _proposal(caller, memory)
        if memory.place.is_team:
            return memory
        if as_shown not in (None, proposal):
            raise CrossmemError(f"{memory.id} has changed since it was shown, and is not shared.")

        store = writing.team_store(caller, memory.place.project)
        # The store has this text already if an earlier promotion was cut short.
        shared_texts = _texts_with_id(caller, store, memory.id)
        if not shared_texts:
            notes.create(store, memory.id, proposal.text, _fields(caller, memory, store))
        elif proposal.text not in shared_texts:
            raise CrossmemError(
                f"The team store {store.name} has another memory with the id {memory.id}."
            )

        _retire(caller, memory)
        return writing.written(caller, store, memory.id)


def _texts_with_id(caller: Caller, store: Store, memory_id: str) -> list[str]:
    """Return the texts that a store has under an id, whether or not they are indexed."""
    texts = [m.text for m in caller.index.with_id(memory_id) if m.place.store == store.name]
    path = store.memory_path(memory_id)
    if os.path.isfile(path):
        texts.append(notes.read(path).body.strip())
    return texts


def _has_name(memory: Memory) -> bool:
    """Whether the title and the description are shared along with the text."""
    return bool(memory.description) or memory.is_entity


def _localiser(caller: Caller, memory: Memory) -> Callable[[str], str]:
    """Return a function that takes this machine's paths out of a text.

    Paths in the memory's project become relative, and others in the home folder start with ~.
    """
    machine = caller.machine
    roots = sorted(caller.projects.paths(memory.place.project), key=len, reverse=True)
    spellings = []
    for root in roots:
        spellings += [re.escape(root), re.escape(machine.abbreviate(root))]

    def without_local_paths(text: str) -> str:
        for root in spellings:
            # `ROOT/src/a.py` becomes `src/a.py`.
            text = re.sub(rf"(?:file://)?{root}[/\\](?=[\w.])", "", text)
            # `ROOT` alone becomes `.`, but `ROOT-tools` and `ROOT.git` are other folders.
            text = re.sub(rf"{root}(?![\w-]|\.\w)", ".", text)
        return re.sub(rf"{re.escape(machine.home)}(?![\w-])", "~", text)

    return without_local_paths


def _fields(caller: Caller, memory: Memory, store: Store) -> dict[str, str | None]:
    """Return the front matter of the team's copy, and share the entities that it refers to."""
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
    if _has_name(memory):
        fields["name"] = localised(memory.title)
        fields["description"] = localised(memory.description) or None
    if memory.card:
        card = cards.rewritten(memory.card, localised)
        fields["card"] = cards.stored(card, localised(memory.text))
    for key in ("about", "from", "to"):
        if key in details:
            fields[key] = _shared_entity(caller, details[key], memory, store)
    return fields


def _shared_entity(caller: Caller, entity_id: str, memory: Memory, store: Store) -> str:
    """Return the id by which the team knows an entity that a shared memory refers to.

    If the team lacks the entity, its name and type are shared, and nothing more.
    """
    with_id = caller.index.with_id(entity_id)
    if not with_id:
        return entity_id
    entity = with_id[0]
    kind = codec.details(entity).get("entity_type")
    if not kind:
        return entity_id

    if known := linking.named(caller, entity.title, memory.place.project, store):
        return known.id

    if not os.path.exists(store.memory_path(entity.id)):
        fields = {
            "id": entity.id,
            "name": entity.title,
            "entity_type": kind,
            "project": memory.place.owner,
            "author": writing.author(caller, store),
        }
        notes.create(store, entity.id, linking.entity_text(entity.title, kind), fields)
    return entity_id


def _retire(caller: Caller, memory: Memory) -> None:
    """Remove the personal copy, and hide the host's, which is not ours to remove."""
    originals = caller.index.originals(memory) if memory.managed else [memory]
    personal = caller.view.personal_store(memory.place.project)
    # The team's copy is masked, so a file that holds a secret is kept in the tombstone.
    keeps_file = memory.managed is not None and _holds_secret(memory.path)

    if originals or keeps_file:
        hidden = originals or [memory]
        fields = {
            "id": memory.id,
            "project": memory.place.owner,
            "state": "promoted",
            "hides": " ".join(f"{m.id}:{m.hash}" for m in hidden),
        }
        if keeps_file:
            tombstone = notes.with_fields(memory.path, fields)
        else:
            tombstone = front_matter.render([], fields, "")
        personal.write(personal.tombstone_path(memory.id), tombstone)

    if memory.managed:
        writing.delete_file(caller, memory)


def _holds_secret(path: str) -> bool:
    _, kinds = secrets.mask(files.read_text(path))
    return bool(kinds)
