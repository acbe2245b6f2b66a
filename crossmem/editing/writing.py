"""What every write to a store has in common."""

from collections.abc import Iterator
from contextlib import contextmanager

from crossmem.caller.caller import Caller
from crossmem.caller.projects import is_everywhere, is_group
from crossmem.model import EVERYWHERE, Memory, hash_text
from crossmem.projects.addresses import is_remote
from crossmem.stores import notes
from crossmem.stores.ingester import identity_of
from crossmem.stores.store import Store
from crossmem.system import files, limits
from crossmem.system.errors import CrossmemError
from crossmem.text import secrets


@contextmanager
def stores_locked(caller: Caller) -> Iterator[None]:
    """One writer at a time, who finds the index current. Refresh it again before leaving."""
    with caller.machine.lock("stores"):
        caller.indexer.prepare_to_write()
        yield


def clean_text(text: str, limit: int = limits.SAVE_BYTES) -> tuple[str, list[str]]:
    """`text` as it will be stored, and the kinds of secret that were masked in it."""
    limits.require_within(text, limit, "The text")
    text = files.with_plain_line_ends(text.encode(errors="replace").decode()).replace("\0", "")
    text, masked = secrets.mask(text.lstrip("\ufeff").strip())
    if not text:
        raise CrossmemError("The text is empty. Say what to remember.")
    return text, masked


def clean_label(label: str, what: str) -> str:
    limits.require_within(label, limits.LABEL_BYTES, what)
    return secrets.mask(" ".join(label.encode(errors="replace").decode().split()))[0]


def clean_importance(importance: int) -> str:
    if not 0 <= importance <= 100:
        raise CrossmemError(f"Importance runs from 0 to 100, so it cannot be {importance}.")
    return str(importance)


def team_store(caller: Caller, project: str | None) -> Store:
    """The team store for `project`; for no project, that of the project at hand."""
    owner = project or caller.project
    store = caller.team_store(owner)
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


def require_writable(caller: Caller, project: str | None) -> None:
    if not caller.view.may_write(project):
        raise CrossmemError(
            "This project is sealed, so only its own group's memories can be written."
        )


def project_fields(caller: Caller, project: str | None) -> dict[str, str | None]:
    """With its upstream, a fork's group is known on a machine that has no clone of it."""
    return {
        "project": project or EVERYWHERE,
        "renamed_to": None,
        "upstream": project and caller.projects.upstream(project),
    }


def condition_fields(memory: Memory) -> dict[str, str | None]:
    """A rule keeps its condition when its text is written to a store."""
    return {"paths": memory.globs or None, "alwaysApply": "false" if memory.is_on_request else None}


def destination(
    caller: Caller, project: str | None, cwd: str | None, *, shared: bool
) -> tuple[Store, str | None]:
    """The store and the project that a save goes to; no project means everywhere."""
    key = caller.projects.visit(None if is_group(project) else project, cwd, new=True).project
    require_writable(caller, key)
    if key is None and not is_everywhere(project):
        raise CrossmemError(
            "This folder is not a project. Name one with -p, or save for all with --everywhere"
            ' (in a tool call: `project`, `cwd`, or project="everywhere").'
        )
    if shared:
        store = team_store(caller, key)
        return store, key and caller.projects.known_to(store, key)
    return caller.personal_store(key), key


def put(
    caller: Caller, store: Store, project: str | None, text: str, fields: notes.Fields
) -> tuple[str, bool]:
    """Save a memory unless the store has it. Returns its id, and whether it is new."""
    for same in caller.index.with_hashes([hash_text(identity_of(text, fields))]):
        if same.managed and same.place.store == store.name and same.place.project == project:
            earlier = notes.fields_of(same.path)
            if any(earlier.get(key) != value for key, value in fields.items()):
                store.write(same.path, notes.with_fields(same.path, fields))
            return same.id, False
    return add(caller, store, project, text, fields), True


def add(caller: Caller, store: Store, project: str | None, text: str, fields: notes.Fields) -> str:
    memory_id = notes.new_id()
    own = {"id": memory_id, "host": caller.agent, **project_fields(caller, project)}
    if store.team:
        own["author"] = caller.author(store)
    notes.create(store, memory_id, text, {**own, **fields})
    return memory_id


def delete_file(caller: Caller, memory: Memory) -> None:
    if store := caller.store(memory.place.store):
        store.delete(memory.path)


def written(caller: Caller, store: Store, memory_id: str) -> Memory:
    """Index a memory that has just been written, and return it."""
    caller.indexer.refresh_stores()
    for memory in caller.index.just_written(memory_id):
        if memory.managed and memory.place.store == store.name:
            return memory
    raise CrossmemError(f"{store.memory_path(memory_id)} was written, but cannot be read back.")
