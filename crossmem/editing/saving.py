"""Saving a new memory, and updating or correcting one."""

from typing import NamedTuple

from crossmem.browse import lookup
from crossmem.caller.caller import Caller
from crossmem.caller.projects import is_group
from crossmem.editing import adjusting, linking, writing
from crossmem.model import DEFAULT_IMPORTANCE, GROUP, Memory, hash_text
from crossmem.recall import synced_blocks
from crossmem.stores import notes
from crossmem.stores.ingester import SEPARATOR
from crossmem.stores.store import Store
from crossmem.system import files
from crossmem.system.errors import CrossmemError


class Draft(NamedTuple):
    text: str
    project: str | None = None
    cwd: str | None = None
    section: str | None = None
    importance: int | None = None
    shared: bool = False
    about: str | None = None
    entity_type: str | None = None
    for_group: bool = False


class Saved(NamedTuple):
    memory: Memory
    is_new: bool
    masked: list[str]
    is_hidden: bool  # from its writer, as it names a sealed project
    original: str = ""  # the file that still holds what it corrects


def save(caller: Caller, draft: Draft) -> Saved:
    text, masked = writing.clean_text(draft.text)
    fields = _fields(draft.section, draft.importance)
    project = draft.project
    if draft.for_group or is_group(project):
        fields["scope"], project = GROUP, _group_member(caller, project, draft.cwd)
    store, project = writing.destination(caller, project, draft.cwd, shared=draft.shared)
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
        return _saved(caller, store, memory_id, is_new, masked)


def update(
    caller: Caller,
    memory_id: str,
    text: str | None,
    section: str | None = None,
    project: str | None = None,
    importance: int | None = None,
    for_group: bool = False,
) -> Saved:
    """Change a saved memory, or save a correction that stands in for one of a host or a doc."""
    if is_group(project):
        project, for_group = None, True
    if (text, section, project, importance) == (None, None, None, None) and not for_group:
        raise CrossmemError(
            "Nothing to change. Give a text, a section, a project or an importance."
        )
    new_text, masked = (None, []) if text is None else writing.clean_text(text)
    fields = _fields(section, importance)
    with writing.stores_locked(caller):
        memory = lookup.by_id(caller, memory_id)
        owner = _new_owner(caller, memory, project, for_group)
        for written_to in (memory.place.project, owner):
            writing.require_writable(caller, written_to)
        if project or for_group:
            fields |= {"scope": GROUP if for_group else None, "candidates": None}
        elif memory.place.scope == "unplaced" and not memory.managed:  # they decide who sees it
            fields["candidates"] = memory.place.candidates.replace("\n", SEPARATOR)
        if not memory.managed or owner != memory.place.project or project:
            key = owner or (None if project else memory.place.owner)
            fields |= writing.project_fields(caller, key)
        store = _store_after_update(caller, memory, owner)
        if new_text == memory.text and not (memory.conflicts_with or memory.original_changed):
            new_text = None
        saved = _change(caller, memory, store, new_text, fields, bool(project or for_group))
    synced_blocks.withdraw(caller)
    return saved._replace(masked=masked)


def _change(
    caller: Caller,
    memory: Memory,
    store: Store,
    text: str | None,
    fields: dict[str, str | None],
    is_moved: bool,
) -> Saved:
    fields |= {"host": caller.agent} if text else {}
    if memory.managed or (memory.place.store and memory.is_whole_file):
        _rewrite(caller, memory, store, text, fields)
    elif text or (is_moved and memory.place.is_doc):  # a doc itself stays in its project
        _correct(memory, store, text, fields)
    else:
        adjusted = adjusting.adjust(
            caller, memory, store, fields | ({"moved": memory.hash} if is_moved else {})
        )
        return Saved(adjusted, False, [], not caller.view.shows(adjusted))
    return _saved(caller, store, memory.id, False, [])


def _saved(caller: Caller, store: Store, memory_id: str, is_new: bool, masked: list[str]) -> Saved:
    memory = writing.written(caller, store, memory_id)
    originals = caller.index.originals(memory) if memory.corrects else []
    path = caller.machine.abbreviate(originals[0].path) if originals else ""
    return Saved(memory, is_new, masked, not caller.view.shows(memory), path)


def _new_owner(caller: Caller, memory: Memory, project: str | None, for_group: bool) -> str | None:
    if for_group and (project or not memory.place.project):
        return caller.projects.visit(_group_member(caller, project, None), new=True).project
    return caller.projects.visit(project, new=True).project if project else memory.place.project


def _group_member(caller: Caller, name: str | None, cwd: str | None) -> str | None:
    """What to look the project up by that a group's memory is filed under."""
    if name and not is_group(name):
        return caller.projects.member_of(name)
    if caller.projects.find(None, cwd).project is None:
        raise CrossmemError("Which group? Run this inside one of its projects, or name it with -p.")
    return None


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
    caller: Caller, memory: Memory, store: Store, text: str | None, fields: dict[str, str | None]
) -> None:
    fields = {**fields, "id": memory.id}
    if text is None:
        content = notes.with_fields(memory.path, fields)
    else:
        notes.require_no_mask(memory.path, text)
        fields["conflicts_with"] = None
        if store.team:
            fields["author"] = caller.author(store)
        if memory.kind == "entity":
            name = notes.fields_of(memory.path).get("name") or memory.title
            fields |= {"name": name, "description": None}
        if memory.original_changed:  # it now corrects the original's new text
            fields["corrects"] = caller.index.originals(memory)[0].hash
        content = notes.composed(text, fields, earlier=files.read_text(memory.path))
    if store.name == memory.place.store:
        store.write(memory.path, content)
    else:
        store.write(store.free_path(memory.id), content)
        writing.delete_file(caller, memory)


def _correct(memory: Memory, store: Store, text: str | None, fields: dict[str, str | None]) -> None:
    kept: dict[str, str | None] = {"section": memory.section or None}
    kept["scope"] = GROUP if memory.place.for_group else None
    if memory.importance != DEFAULT_IMPORTANCE:
        kept["importance"] = str(memory.importance)
    if text is None or hash_text(text) == memory.hash:
        kept |= {"name": memory.title, "description": memory.summary or None}
    own = {"id": memory.id, "corrects": memory.hash, **writing.condition_fields(memory)}
    notes.create(store, memory.id, text or memory.text, own | kept | fields)
