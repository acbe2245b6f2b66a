"""Moving a personal memory, or a host's, to the team."""

import os
import re
from collections.abc import Callable

from crossmem.core.errors import CrossmemError
from crossmem.core.memory import Memory
from crossmem.indexing.library import Library
from crossmem.operations.browsing import lookup
from crossmem.operations.editing import writing
from crossmem.operations.entities import linking
from crossmem.stores import notes
from crossmem.stores.git import Git
from crossmem.stores.store import Store
from crossmem.text import front_matter

_CARRIED = ("type", "created", "entity_type", "relation", "properties", "subject")


def promote(library: Library, memory_id: str) -> Memory:
    with writing.stores_locked(library):
        memory = lookup.by_id(library, memory_id)
        if memory.place.team:
            return memory
        if memory.place.scope == "unplaced":
            raise CrossmemError(f"{memory.id} has no project. Give it one with `update -p` first.")
        store = writing.team_store(library, memory.place.project)
        if any(other.place.store == store.name for other in library.index.with_id(memory.id)):
            _require_same(library, memory, store)
        else:
            text = _localiser(library, memory)(memory.text)
            store.write(
                store.memory_path(memory.id), notes.composed(text, _fields(library, memory, store))
            )
        _retire(library, memory)
        return writing.written(library, store, memory.id)


def _localiser(library: Library, memory: Memory) -> Callable[[str], str]:
    """Paths in the memory's project become relative, and others in the home folder start with ~."""
    machine, known = library.machine, library.registry.projects.get(memory.place.project or "")
    roots = sorted(known["paths"] if known else [], key=len, reverse=True)
    spellings = [re.escape(path) for root in roots for path in (root, machine.abbreviate(root))]

    def without_local_paths(text: str) -> str:
        for root in spellings:
            text = re.sub(rf"(?:file://)?{root}[/\\](?=[\w.])", "", text)
            text = re.sub(rf"{root}(?![\w-]|\.\w)", ".", text)
        return re.sub(rf"{re.escape(machine.home)}(?![\w-])", "~", text)

    return without_local_paths


def _require_same(library: Library, memory: Memory, store: Store) -> None:
    """An earlier promotion may have been cut short; any other holder of the id is not replaced."""
    text = _localiser(library, memory)(memory.text)
    if all(m.text != text for m in library.index.with_id(memory.id) if m.place.store == store.name):
        raise CrossmemError(
            f"The team store {store.name} has another memory with the id {memory.id}."
        )


def _fields(library: Library, memory: Memory, store: Store) -> dict[str, str | None]:
    localised = _localiser(library, memory)
    fields: dict[str, str | None] = {
        "id": memory.id,
        "project": memory.place.owner,
        "author": memory.author or Git(store.path).author(),
        "importance": str(memory.importance),
        "section": localised(memory.section) or None,
        **{key: localised(value) for key, value in memory.front_matter(_CARRIED).items()},
    }
    if memory.summary or memory.kind == "entity":
        fields["name"] = localised(memory.title)
        fields["description"] = localised(memory.summary) or None
    for key, entity_id in memory.front_matter(("about", "from", "to")).items():
        fields[key] = _shared_entity(library, entity_id, memory, store)
    return fields


def _shared_entity(library: Library, entity_id: str, memory: Memory, store: Store) -> str:
    """Teammates need the entity that a shared memory is about: its name and type, nothing more."""
    for entity in library.visible(library.index.with_id(entity_id))[:1]:
        if kind := entity.entity_type:
            known = linking.named(library, entity.title, memory.place.project, store)
            if known:
                return known.id
            if not os.path.exists(store.memory_path(entity.id)):
                fields = {"id": entity.id, "name": entity.title, "entity_type": kind}
                fields |= {
                    "project": memory.place.owner,
                    "author": Git(store.path).author(),
                }
                store.write(
                    store.memory_path(entity.id), notes.composed(f"{entity.title} ({kind})", fields)
                )
    return entity_id


def _retire(library: Library, memory: Memory) -> None:
    """Remove the personal copy, and hide the host's, which is not ours to remove."""
    originals = library.originals(memory) if memory.managed else [memory]
    personal = library.personal_store(memory.place.project)
    if originals:
        fields = {
            "id": memory.id,
            "project": memory.place.owner,
            "state": "promoted",
            "hides": " ".join(f"{original.id}:{original.text_hash}" for original in originals),
        }
        personal.write(personal.tombstone_path(memory.id), front_matter.render([], fields, ""))
    if memory.managed:
        library.stores[memory.place.store].delete(memory.path)
