"""Saving a new memory, and updating or correcting one."""

from typing import NamedTuple

from crossmem import codec
from crossmem.browse import lookup
from crossmem.caller.caller import Caller
from crossmem.caller.projects import is_group
from crossmem.editing import adjusting, carding, linking, writing
from crossmem.model import DEFAULT_IMPORTANCE, GROUP, Card, Memory, hash_text
from crossmem.recall import synced_blocks
from crossmem.stores import notes, versions
from crossmem.stores.store import Store
from crossmem.system import files
from crossmem.system.errors import CrossmemError
from crossmem.text import cards, words

Fields = dict[str, str | None]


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
    card: Card | None = None


class Saved(NamedTuple):
    memory: Memory
    is_new: bool
    masked: list[str]
    is_hidden: bool  # From its writer, because of a project that it names.
    original: str = ""  # The file that still holds what it corrects.


def save(caller: Caller, draft: Draft) -> Saved:
    text, masked = writing.clean_text(draft.text)
    fields = _fields(draft.section, draft.importance)
    project = draft.project
    if draft.for_group or is_group(project):
        fields["scope"] = GROUP
        project = _group_member(caller, project, draft.cwd)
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
            card = {"card": cards.stored(draft.card, text)} if draft.card else {}
            memory_id, is_new = writing.put(caller, store, project, text, fields, if_new=card)
        memory = writing.written(caller, store, memory_id)
        if draft.card and not is_new and memory.takes_card:
            memory = carding.amended(caller, memory, draft.card)
        return _outcome(caller, memory, masked, is_new=is_new)


def update(
    caller: Caller,
    memory_id: str,
    text: str | None,
    section: str | None = None,
    project: str | None = None,
    importance: int | None = None,
    for_group: bool = False,
    card: Card | None = None,
) -> Saved:
    """Change a saved memory, or save a correction that stands in for a host's note or a doc."""
    if is_group(project):
        project = None
        for_group = True
    has_changes = (text, section, project, importance) != (None, None, None, None) or for_group
    if not has_changes and card is None:
        raise CrossmemError(
            "Nothing to change. Give a text, a section, a project or an importance."
        )

    masked: list[str] = []
    if text is not None:
        text, masked = writing.clean_text(text)
    fields = _fields(section, importance)

    with writing.stores_locked(caller):
        memory = lookup.by_id(caller, memory_id)
        new_project = _new_project(caller, memory, project, for_group)
        caller.view.require_writable(memory.place.project)
        caller.view.require_writable(new_project)

        is_moved = bool(project) or for_group
        if is_moved:
            fields |= {
                "scope": GROUP if for_group else None,
                "candidates": None,
                "moved_from": None,
            }
        elif memory.place.is_unplaced and not memory.managed:
            fields["candidates"] = codec.SEPARATOR.join(memory.place.candidates)
        if project or new_project != memory.place.project:
            fields |= writing.project_fields(caller, new_project)
        elif not memory.managed:
            fields |= writing.project_fields(caller, memory.place.owner)

        if text == memory.text and not (memory.conflicts_with or memory.original_changed):
            text = None
        changed = memory
        if has_changes:
            store = _store_after_update(caller, memory, new_project)
            changed = _change(caller, memory, store, text, fields, is_moved=is_moved)
        if card:
            changed = carding.amended(caller, changed, card)
        saved = _outcome(caller, changed, masked, is_new=False)

    synced_blocks.withdraw(caller)
    return saved


def _change(
    caller: Caller,
    memory: Memory,
    store: Store,
    text: str | None,
    fields: Fields,
    *,
    is_moved: bool,
) -> Memory:
    """Write an update in the way that suits the memory, and return the memory as it is now."""
    if text:
        fields["host"] = caller.agent

    if memory.managed or (memory.place.is_saved and memory.is_whole_file):
        _rewrite(caller, memory, store, text, fields)
    elif text or (is_moved and memory.place.is_doc):  # A doc itself stays in its project.
        _correct(memory, store, text, fields)
    else:
        if is_moved:
            fields["moved"] = memory.hash
        return adjusting.adjust(caller, memory, store, fields)
    writing.refresh_after_editing(caller, [memory])
    return writing.written(caller, store, memory.id)


def _outcome(caller: Caller, memory: Memory, masked: list[str], *, is_new: bool) -> Saved:
    originals = caller.index.originals(memory) if memory.corrects else []
    original = caller.machine.abbreviate(originals[0].path) if originals else ""
    return Saved(memory, is_new, masked, not caller.view.shows(memory), original)


def _new_project(
    caller: Caller, memory: Memory, project: str | None, for_group: bool
) -> str | None:
    if for_group and (project or not memory.place.project):
        return caller.projects.visit(_group_member(caller, project, None), new=True).project
    if project:
        return caller.projects.visit(project, new=True).project
    return memory.place.project


def _group_member(caller: Caller, name: str | None, cwd: str | None) -> str | None:
    """Return what to look up the project by that a group's memory is filed under."""
    if name and not is_group(name):
        return caller.projects.member_of(name)
    if caller.projects.find(None, cwd).project is None:
        raise CrossmemError("Which group? Run this inside one of its projects, or name it with -p.")
    return None


def _fields(section: str | None, importance: int | None) -> Fields:
    fields: Fields = {}
    if section is not None:
        fields["section"] = writing.clean_label(section, "The section") or None
    if importance is not None:
        fields["importance"] = writing.clean_importance(importance)
    return fields


def _store_after_update(caller: Caller, memory: Memory, project: str | None) -> Store:
    store = caller.store(memory.place.store)
    if store and store.team:
        if project and not caller.walls.is_joined(store, project):
            raise CrossmemError(f"The team store {store.name} does not apply to {project}.")
        return store
    if store and project == memory.place.project:
        return store
    return caller.view.personal_store(project)


def _rewrite(
    caller: Caller, memory: Memory, store: Store, text: str | None, fields: Fields
) -> None:
    """Change a store's own file, which may move to another store."""
    fields = {**fields, "id": memory.id}
    if text is None:
        content = notes.with_fields(memory.path, fields)
    else:
        notes.require_no_mask(memory.path, text)
        fields |= _fields_for_new_text(caller, memory, store)
        earlier = files.read_text(memory.path)
        content = notes.composed(text, fields, earlier=earlier)
        if text != memory.text:
            versions.keep(caller.machine, memory.id, memory.text, earlier, hash_text(text))

    if store.name == memory.place.store:
        store.write(memory.path, content)
    else:
        store.write(store.free_path(memory.id), content)
        writing.delete_file(caller, memory)


def _fields_for_new_text(caller: Caller, memory: Memory, store: Store) -> Fields:
    fields: Fields = {"conflicts_with": None, "card": None}
    if store.team:
        fields["author"] = writing.author(caller, store)
    if memory.is_entity:
        fields["name"] = notes.fields_of(memory.path).get("name") or memory.title
        fields["description"] = None
    if memory.original_changed:  # It now corrects the original's new text.
        fields["corrects"] = fields["seen"] = caller.index.originals(memory)[0].hash
    return fields


def _correct(memory: Memory, store: Store, text: str | None, fields: Fields) -> None:
    """Save a memory that stands in for one whose file is not ours to change."""
    kept: Fields = {
        "id": memory.id,
        "corrects": memory.hash,
        **writing.witness_fields(memory),
        **writing.condition_fields(memory),
        "section": memory.section or None,
        "scope": GROUP if memory.place.is_for_group else None,
    }
    if memory.importance != DEFAULT_IMPORTANCE:
        kept["importance"] = str(memory.importance)
    if text is None or hash_text(text) == memory.hash:
        kept |= {"name": memory.title, "description": memory.description or None}
    elif _keeps_its_labels(memory, text):
        kept |= {"name": memory.title, "description": memory.description}
    notes.create(store, memory.id, text or memory.text, kept | fields)


def _keeps_its_labels(memory: Memory, text: str) -> bool:
    """Whether a note's name and description are still true of its corrected text.

    The description must still stand in the text. The name must have no word that the correction
    took out, as `port-5433` might.
    """
    if not memory.description or memory.description not in text:
        return False
    removed = set(words.split(memory.text.lower())) - set(words.split(text.lower()))
    return removed.isdisjoint(words.split(memory.title.lower()))
