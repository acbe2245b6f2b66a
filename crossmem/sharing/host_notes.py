"""Keeping this machine's folder of copies in a store in step with its hosts' notes."""

import os
from contextlib import suppress

from crossmem import codec
from crossmem.caller.caller import Caller
from crossmem.hosts.table import HOST_SOURCES
from crossmem.model import Place
from crossmem.projects.addresses import is_path
from crossmem.stores import copies, seals
from crossmem.stores.store import Store
from crossmem.system import files


def mirror(caller: Caller, store: Store) -> None:
    """Write the copies that a store is to hold, and delete the rest. The stores must be locked."""
    contents = _contents(caller.unrestricted(), store) if store.with_hosts else {}

    folder = os.path.join(store.path, copies.FOLDER, copies.own_name(caller.machine))
    if os.path.isdir(folder):
        for name in os.listdir(folder):
            if os.path.join(folder, name) not in contents:
                store.delete(os.path.join(folder, name))

    for path, text in contents.items():
        if not _holds(path, text.encode()):
            store.write(path, text)


def _contents(caller: Caller, store: Store) -> dict[str, str]:
    caller.indexer.refresh()
    seals.name_machine(caller.machine)
    machine_name = copies.own_name(caller.machine)
    index = caller.index.narrowed(lambda place: any(map(place.is_kept_by, HOST_SOURCES)))

    contents: dict[str, str] = {}
    for memory in index.everything():
        if caller.walls.may_copy(memory, store):
            path = copies.path_of(store, machine_name, index.file_key(memory), memory.base_name)
            line = copies.line(memory, _place_fields(caller, memory.place), caller.machine.home)
            contents[path] = contents.get(path, "") + line
    return contents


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
