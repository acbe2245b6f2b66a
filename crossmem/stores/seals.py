"""A personal store's `seals/`: each machine's seals over the memories that the store holds."""

import json
import os
from collections.abc import Iterable

from crossmem.config import Group
from crossmem.stores.store import Store
from crossmem.system import files
from crossmem.system.layout import MACHINE
from crossmem.system.machine import Machine
from crossmem.system.shapes import Shape

_SHAPE: Shape = {"*": {"remotes": [str], "paths": [str], "saves_here": bool}}


def read_others(machine: Machine, stores: Iterable[Store]) -> list[Group]:
    """This machine's own seals are in its `config.toml`, so its file is left out."""
    found = ((store, path) for store in stores for path in _files(store))
    groups = (_read(path, store) for store, path in found if path != _own_path(machine, store))
    return list(dict.fromkeys(group for own in groups for group in own))


def read_own(machine: Machine, store: Store) -> list[Group]:
    return _read(_own_path(machine, store), store)


def publish(machine: Machine, store: Store, groups: list[Group]) -> None:
    if groups:
        name_machine(machine)
    _write(_own_path(machine, store), store, groups)


def name_machine(machine: Machine) -> None:
    if not machine.read_cache(MACHINE):
        files.write_state(machine.state_path(MACHINE), {"name": os.urandom(8).hex()})


def withdraw(stores: Iterable[Store], name: str) -> None:
    for store in stores:
        for path in _files(store):
            _write(path, store, [group for group in _read(path, store) if group.name != name])


def _files(store: Store) -> list[str]:
    folder = os.path.join(store.path, "seals")
    names = os.listdir(folder) if not store.team and os.path.isdir(folder) else []
    return [os.path.join(folder, name) for name in sorted(names) if name.endswith(".json")]


def _own_path(machine: Machine, store: Store) -> str:
    return os.path.join(store.path, "seals", f"{machine.read_cache(MACHINE).get('name')}.json")


def _read(path: str, store: Store) -> list[Group]:
    return [
        Group(
            name,
            tuple(own["remotes"]),
            tuple(own["paths"]),
            True,
            store.name if own["saves_here"] else None,
        )
        for name, own in files.read_state(path, _SHAPE).items()
    ]


def _write(path: str, store: Store, groups: list[Group]) -> None:
    entries = {
        group.name: {
            "remotes": group.remotes,
            "paths": group.paths,
            "saves_here": group.store == store.name,
        }
        for group in groups
    }
    if entries:
        files.replace(path, json.dumps(entries, indent=2).encode() + b"\n")
    else:
        files.remove(path)
