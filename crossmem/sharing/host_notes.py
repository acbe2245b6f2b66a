"""Keeping this machine's folder of copies in a store in step with its hosts' notes."""

import os
from contextlib import suppress
from functools import cache, partial
from typing import Any

from crossmem import codec
from crossmem.caller.caller import Caller
from crossmem.hosts.table import HOST_SOURCES
from crossmem.model import Place, id_from
from crossmem.projects.addresses import is_path
from crossmem.projects.repository import file_stamp
from crossmem.sharing import sealed_saves
from crossmem.stores import copies
from crossmem.stores.store import Store
from crossmem.system import files
from crossmem.system.errors import EXPECTED


def mirror(caller: Caller, store: Store) -> None:
    """Write the copies that a store is to hold, and delete the rest. The stores must be locked."""
    upkeep = caller.unrestricted()
    folder = os.path.join(store.path, copies.FOLDER, copies.own_name(caller.machine))
    kept = os.path.join(store.path, copies.FOLDER, copies.kept_name(caller.machine))
    if not store.with_hosts:
        for path in (*_files_in(folder), *_files_in(kept)):
            store.delete(path)
        return

    upkeep.indexer.refresh()
    bookkeeping = caller.machine.bookkeeping
    revision = upkeep.indexer.revision_of_host_notes()
    if bookkeeping.get("mirrored", folder) != [revision, file_stamp(folder), file_stamp(kept)]:
        _write_copies(upkeep, store, folder, kept)
        done = [revision, file_stamp(folder), file_stamp(kept)]
        bookkeeping.save("mirrored", {folder: done}, required=False)


def _write_copies(caller: Caller, store: Store, folder: str, kept: str) -> None:
    contents = _contents(caller, store)
    earlier = set(_files_in(folder))
    original = os.path.join(store.path, copies.FOLDER, copies.originals_name(caller.machine))
    for path, text in contents.items():
        if _holds(path, text.encode()):
            continue
        store.write(path, text)
        name = os.path.basename(path)
        store.delete(os.path.join(kept, name))
        # A note that moved here with the whole home folder is this machine's from now on.
        if _holds(os.path.join(original, name), text.encode()):
            store.delete(os.path.join(original, name))

    # A missing folder may be on a disk that is not mounted, or on the machine before this one.
    present = _present_folders(caller)
    remaining = [contents[path] for path in earlier.intersection(contents)]
    for path in earlier.difference(contents):
        if not _was_in_any(path, present, remaining):
            files.replace(os.path.join(kept, os.path.basename(path)), files.read_bytes(path))
        store.delete(path)

    names = [os.path.relpath(path, store.path) for path in _files_in(kept)]
    sealed_saves.hold_back(caller, store, names)


def _contents(caller: Caller, store: Store) -> dict[str, str]:
    machine = caller.machine
    own_name = copies.own_name(machine)
    index = caller.index.narrowed(lambda place: any(map(place.is_kept_by, HOST_SOURCES)))
    place_fields = cache(partial(_place_fields, caller))

    contents: dict[str, str] = {}
    for memory in index.everything():
        if caller.walls.may_copy(memory, store):
            path = copies.path_of(store, own_name, index.file_key(memory), memory.base_name)
            folder = index.folder_of(memory)
            line = copies.line(memory, place_fields(memory.place), machine.home, folder)
            contents[path] = contents.get(path, "") + line
    return contents


def _present_folders(caller: Caller) -> set[str]:
    """Return the folders of notes that exist, each as a copy names it."""
    return {id_from(folder) for folder in caller.index.folders() if os.path.isdir(folder)}


def _was_in_any(path: str, present: set[str], remaining: list[str]) -> bool:
    """Whether a copy's original was in a folder that still exists, and so was really deleted."""
    with suppress(ValueError, *EXPECTED):
        copy = copies.first(files.read_text(path))
        if "folder" in copy:
            return copy["folder"] in present
        # This copy does not say. Its folder is taken to exist if an old neighbour remains.
        return _origin(copy) in (_origin(copies.first(text)) for text in remaining)
    return True


def _origin(copy: dict[str, Any]) -> tuple[str | None, str | None]:
    return copy.get("source"), copy["fields"].get("project")


def _files_in(folder: str) -> list[str]:
    if not os.path.isdir(folder):
        return []
    return [os.path.join(folder, name) for name in os.listdir(folder)]


def _place_fields(caller: Caller, place: Place) -> dict[str, str]:
    """Return a place in terms that another machine can follow."""
    fields = codec.place_fields(caller.walls.portable(place))
    if is_path(place.owner):
        fields["project"] = caller.machine.abbreviate(place.owner)
    return fields


def _holds(path: str, data: bytes) -> bool:
    with suppress(FileNotFoundError):
        return os.path.getsize(path) == len(data) and files.read_bytes(path, len(data)) == data
    return False
