"""Saving a new memory, and updating or correcting one."""

from typing import NamedTuple

from crossmem.context.caller import Caller
from crossmem.core import files
from crossmem.core.errors import CrossmemError
from crossmem.core.memory import DEFAULT_IMPORTANCE, EVERYWHERE, Memory, hash_text
from crossmem.operations.browsing import lookup
from crossmem.operations.editing import writing
from crossmem.operations.entities import linking
from crossmem.stores import notes
from crossmem.stores.store import Store


class Draft(NamedTuple):
    text: str
    project: str | None = None
    cwd: str | None = None
    section: str | None = None
    importance: int | None = None
    shared: bool = False
    about: str | None = None
    entity_type: str | None = None


class Saved(NamedTuple):
    memory: Memory
    is_new: bool
    masked: list[str]


def save(caller: Caller, draft: Draft) -> Saved:
    text, masked = writing.clean_text(draft.text)
    fields = _fields(draft.section, draft.importance)
    store, project = writing.destination(caller, draft.project, draft.cwd, shared=draft.shared)
    with writing.stores_locked(caller):
        if draft.entity_type and not draft.about:
            # With no entity to be about, the text is the name of one.
            is_new = linking.named(caller, text, project, store) is None
            memory_id = linking.ensure(caller, text, draft.entity_type, project, store, fields).id
        else:
            if draft.about:
                entity = linking.ensure(caller, draft.about, draft.entity_type, project, store)
                fields |= {"about": entity.id, "subject": entity.title}
            memory_id, is_new = writing.put(caller, store, project, text, fields)
        return Saved(writing.written(caller, store, memory_id), is_new, masked)


def update(
    caller: Caller,
    memory_id: str,
    text: str | None,
    section: str | None = None,
    project: str | None = None,
    importance: int | None = None,
) -> Saved:
    """Change a saved memory, or save a correction that stands in for one of a host or a doc."""
    if text is None and section is None and project is None and importance is None:
        raise CrossmemError(
            "Nothing to change. Give a text, a section, a project or an importance."
        )
    new_text, masked = (None, []) if text is None else writing.clean_text(text)
    fields = _fields(section, importance)
    moved_to = caller.projects.visit(project, new=True).project if project else None
    with writing.stores_locked(caller):
        memory = lookup.by_id(caller, memory_id)
        owner = moved_to if project else memory.place.project
        fields["project"] = owner or (EVERYWHERE if project else memory.place.owner)
        store = _store_after_update(caller, memory, owner)
        if memory.managed or (memory.place.store and memory.is_whole_file):
            _rewrite(caller, memory, store, new_text or memory.text, fields)
        else:
            _correct(memory, store, new_text, fields)
        return Saved(writing.written(caller, store, memory.id), False, masked)


def _fields(section: str | None, importance: int | None) -> dict[str, str | None]:
    fields: dict[str, str | None] = {}
    if section is not None:
        fields["section"] = writing.clean_label(section, "The section") or None
    if importance is not None:
        fields["importance"] = writing.clean_importance(importance)
    return fields


def _store_after_update(caller: Caller, memory: Memory, project: str | None) -> Store:
    own = caller.store(memory.place.store)
    if own and own.team and project and not caller.view.is_joined(own, project):
        raise CrossmemError(f"The team store {own.name} does not apply to {project}.")
    stays = own and (own.team or project == memory.place.project)
    return own if own and stays else caller.personal_store(project)


def _rewrite(
    caller: Caller, memory: Memory, store: Store, text: str, fields: dict[str, str | None]
) -> None:
    fields = {**fields, "id": memory.id}
    if text != memory.text:
        fields["conflicts_with"] = None
        if store.team:
            fields["author"] = caller.author(store)
        if memory.kind == "entity":
            fields |= {"name": memory.title, "description": None}
    if memory.original_changed:  # it now corrects the original's new text
        fields["corrects"] = caller.index.originals(memory)[0].hash
    content = notes.composed(text, fields, earlier=files.read_text(memory.path))
    if store.name == memory.place.store:
        store.write(memory.path, content)
    else:
        store.write(store.memory_path(memory.id), content)
        writing.delete_file(caller, memory)


def _correct(memory: Memory, store: Store, text: str | None, fields: dict[str, str | None]) -> None:
    kept: dict[str, str | None] = {"section": memory.section or None}
    if memory.importance != DEFAULT_IMPORTANCE:
        kept["importance"] = str(memory.importance)
    if text is None or hash_text(text) == memory.hash:
        kept |= {"name": memory.title, "description": memory.summary or None}
    own = {"id": memory.id, "corrects": memory.hash}
    notes.create(store, memory.id, text or memory.text, own | kept | fields)
