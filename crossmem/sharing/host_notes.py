"""Keeping this machine's folder of copies in a store in step with its hosts' notes."""

import os
from contextlib import suppress

from crossmem.config import Group
from crossmem.hosts.table import HOST_SOURCES
from crossmem.model import GROUP, Memory
from crossmem.projects.addresses import is_path
from crossmem.resources import Resources
from crossmem.stores import copies, seals
from crossmem.stores.ingester import SEPARATOR
from crossmem.stores.store import Store
from crossmem.system import files


def mirror(resources: Resources, store: Store, *, is_wanted: bool) -> None:
    """The index must be up to date, and the stores locked."""
    machine, contents = resources.machine, dict[str, str]()
    if is_wanted:
        seals.name_machine(machine)
    name = copies.own_name(machine)
    own = resources.index.narrowed(lambda place: place.source in HOST_SOURCES and not place.is_copy)
    for memory in own.everything() if is_wanted else ():
        if _travels_in(resources, store, memory):
            path = copies.path_of(store, name, own.file_key(memory), memory.base_name)
            line = copies.line(memory, _place_fields(resources, memory), machine.home)
            contents[path] = contents.get(path, "") + line
    folder = os.path.join(store.path, copies.FOLDER, name)
    for present in os.listdir(folder) if os.path.isdir(folder) else ():
        if (path := os.path.join(folder, present)) not in contents:
            store.delete(path)
    for path, text in contents.items():
        with suppress(FileNotFoundError):
            if (
                os.path.getsize(path) == len(data := text.encode())
                and files.read_bytes(path, len(data)) == data
            ):
                continue
        store.write(path, text)


def _travels_in(resources: Resources, store: Store, memory: Memory) -> bool:
    groups, place = resources.groups, memory.place
    if groups.has_seals:
        origins = filter(None, f"{place.candidates}\n{place.moved_from}".split("\n"))
        named = resources.mentions().seals_in(
            f"{memory.base_name}\n{memory.all_text}", place.project
        )
        if named or any(map(groups.may_be_sealed, origins)):
            return False
    group = groups.of(place.project) if place.project else Group("")
    if group.store:
        return group.store == store.name and not group.sealed
    return not group.sealed and all(other.store != store.name for other in groups.configured)


def _place_fields(resources: Resources, memory: Memory) -> dict[str, str]:
    place, owner = memory.place, memory.place.owner
    candidates = list(filter(None, place.candidates.split("\n")))
    # Another machine does not know which projects this one's folders are.
    candidates += sorted({p for own in candidates for p in resources.groups.pointed_at(own)[0]})
    fields = {
        "project": resources.machine.abbreviate(owner) if is_path(owner) else owner,
        "upstream": place.project and resources.registry.upstream_of(place.project),
        "scope": GROUP if place.for_group else None,
        "candidates": SEPARATOR.join(dict.fromkeys(candidates)),
    }
    return {key: value for key, value in fields.items() if value}
