"""What every write to a store has in common."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from crossmem.caller.caller import Caller
from crossmem.caller.projects import is_everywhere, is_group
from crossmem.model import EVERYWHERE, Memory, hash_text
from crossmem.projects.addresses import is_remote
from crossmem.stores import notes
from crossmem.stores.ingester import identity_of
from crossmem.stores.repository import Repository
from crossmem.stores.store import Store
from crossmem.system import files, limits
from crossmem.system.errors import EXPECTED, CrossmemError
from crossmem.text import secrets


@contextmanager
def stores_locked(caller: Caller) -> Iterator[None]:
    """Let one writer in at a time, who finds the index current. Refresh it again before leaving."""
    with caller.machine.lock("stores"):
        caller.indexer.refresh_stores()
        _record_new_ids(caller)
        yield


def _record_new_ids(caller: Caller) -> None:
    """Write their new ids into the files that were copied by hand, so that the ids last."""
    index = caller.unrestricted().index
    copied = index.annotations("copy")
    for path, memory_id in copied:
        for memory in index.with_id(memory_id, hidden_too=True):
            store = caller.store(memory.place.store)
            if store and memory.path == path:
                fields = {"id": memory_id, **dict.fromkeys(notes.NOT_COPIED)}
                with suppress(*EXPECTED):
                    store.write(path, notes.with_fields(path, fields))
    if copied:
        caller.indexer.refresh_stores()


def clean_text(text: str, limit: int = limits.SAVE_BYTES) -> tuple[str, list[str]]:
    """Return `text` as it will be stored, and the kinds of secret that were masked in it."""
    return secrets.mask(require_text(text, limit))


def require_text(text: str, limit: int) -> str:
    """Return `text` as it will be stored, but not masked."""
    limits.require_within(text, limit, "The text")
    text = text.encode(errors="replace").decode()
    text = files.with_plain_line_ends(text).replace("\0", "").lstrip("\ufeff").strip()
    if not text:
        raise CrossmemError("The text is empty. Say what to remember.")
    return text


def clean_label(label: str, what: str) -> str:
    limits.require_within(label, limits.LABEL_BYTES, what)
    return secrets.on_one_line(label.encode(errors="replace").decode())


def clean_importance(importance: int) -> str:
    if not 0 <= importance <= 100:
        raise CrossmemError(f"Importance runs from 0 to 100, so it cannot be {importance}.")
    return str(importance)


def destination(
    caller: Caller, project: str | None, cwd: str | None, *, shared: bool
) -> tuple[Store, str | None]:
    """Return the store and the project that a save goes to. No project means everywhere."""
    key = caller.projects.visit(None if is_group(project) else project, cwd, new=True).project
    caller.view.require_writable(key)
    if key is None and not is_everywhere(project):
        raise CrossmemError(
            "This folder is not a project. Name one with -p, or save for all with --everywhere"
            ' (in a tool call: `project`, `cwd`, or project="everywhere").'
        )

    if not shared:
        return caller.view.personal_store(key), key
    store = team_store(caller, key)
    return store, caller.projects.known_to(store, key) if key else None


def team_store(caller: Caller, project: str | None) -> Store:
    """Return the team store for `project`; for no project, that of the project at hand."""
    owner = project or caller.project
    store = caller.walls.team_store(owner)
    if store is None:
        raise CrossmemError(
            f"Nothing was shared: no team store applies to {owner or 'this folder'}."
            " Join one with `crossmem store join URL`, run inside the project."
        )
    if project and not is_remote(project):
        raise CrossmemError(
            f"Nothing was shared: {project} has no network remote by which teammates could know it."
        )
    return store


def author(caller: Caller, store: Store) -> str:
    """Return the name that a write to a team store carries."""
    return caller.member or Repository(store).author()


def project_fields(caller: Caller, project: str | None) -> dict[str, str | None]:
    """Return the front matter that names a project.

    A fork's upstream is included, so that a machine with no clone of it knows its group.
    """
    return {
        "project": project or EVERYWHERE,
        "renamed_to": None,
        "upstream": caller.projects.upstream(project) if project else None,
    }


def witness_fields(memory: Memory) -> dict[str, str | None]:
    """Return what tells a host's note from a different one at its path on another machine."""
    is_known_by_path = memory.is_whole_file and memory.place.origin.kind in ("source", "copy")
    return {"seen": memory.hash} if is_known_by_path else {}


def condition_fields(memory: Memory) -> dict[str, str | None]:
    """A rule keeps its condition when its text is written to a store."""
    return {"paths": memory.globs or None, "alwaysApply": "false" if memory.is_on_request else None}


def put(
    caller: Caller,
    store: Store,
    project: str | None,
    text: str,
    fields: notes.Fields,
    if_new: notes.Fields,
) -> tuple[str, bool]:
    """Save a memory unless the store has it. Returns its id, and whether it is new."""
    text_hash = hash_text(identity_of(text, fields.get("subject")))
    for same in caller.index.with_hashes([text_hash]):
        if same.managed and same.place.store == store.name and same.place.project == project:
            earlier = notes.fields_of(same.path)
            if any(earlier.get(key) != value for key, value in fields.items()):
                store.write(same.path, notes.with_fields(same.path, fields))
            return same.id, False
    return add(caller, store, project, text, {**fields, **if_new}), True


def add(caller: Caller, store: Store, project: str | None, text: str, fields: notes.Fields) -> str:
    """Save a new memory, and return its id."""
    memory_id = notes.new_id()
    usual = {"id": memory_id, "host": caller.agent, **project_fields(caller, project)}
    if store.team:
        usual["author"] = author(caller, store)
    notes.create(store, memory_id, text, {**usual, **fields})
    return memory_id


def delete_file(caller: Caller, memory: Memory) -> None:
    if store := caller.store(memory.place.store):
        store.delete(memory.path)


def refresh_after_editing(caller: Caller, memories: list[Memory]) -> None:
    """Read the files of edited memories again at once, before their hosts can change them."""
    if all(memory.managed for memory in memories):
        caller.indexer.refresh_stores()
    else:
        caller.indexer.refresh()


def written(caller: Caller, store: Store, memory_id: str) -> Memory:
    """Index a memory that has just been written, and return it."""
    caller.indexer.refresh_stores()
    for memory in caller.index.just_written(memory_id):
        if memory.managed and memory.place.store == store.name:
            return memory
    raise CrossmemError(f"{store.memory_path(memory_id)} was written, but cannot be read back.")
