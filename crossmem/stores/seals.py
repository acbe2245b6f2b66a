"""A personal store's `seals/`: each machine's seals, so that they hold on the others too."""

import json
import os
from collections.abc import Iterable

from crossmem.config import Group
from crossmem.model import id_from
from crossmem.stores import machine_name
from crossmem.stores.store import Store
from crossmem.system import files
from crossmem.system.machine import Machine
from crossmem.system.shapes import Shape

_SHAPE: Shape = {"*": {"remotes": [str], "paths": [str], "saves_here": bool, "hashes?": [str]}}
FOLDER = "seals"


def read_others(machine: Machine, stores: Iterable[Store]) -> list[Group]:
    """Return other machines' seals. This machine's own are in its `config.toml`."""
    groups: list[Group] = []
    for store in stores:
        for path in _files(store):
            if path != _own_path(machine, store):
                groups += _read(path, store)
    return list(dict.fromkeys(groups))


def read_own(machine: Machine, store: Store) -> list[Group]:
    return _read(_own_path(machine, store), store)


def publish(machine: Machine, store: Store, groups: list[Group]) -> None:
    _write(_own_path(machine, store), store, groups)


def withdraw(stores: Iterable[Store], name: str) -> None:
    """Take a seal out of every machine's file."""
    for store in stores:
        for path in _files(store):
            groups = _read(path, store)
            kept = [group for group in groups if group.name not in (name, hashed_name(name))]
            if kept != groups:
                _write(path, store, kept)


def hashed_name(name: str) -> str:
    """Return what a seal is called in a store that is not to know whose it is."""
    return f"seal-{id_from(name)}"


def _files(store: Store) -> list[str]:
    folder = os.path.join(store.path, FOLDER)
    if store.team or not os.path.isdir(folder):
        return []
    names = sorted(name for name in os.listdir(folder) if name.endswith(".json"))
    return [os.path.join(folder, name) for name in names]


def _own_path(machine: Machine, store: Store) -> str:
    return os.path.join(store.path, FOLDER, f"{machine_name.get(machine)}.json")


def _read(path: str, store: Store) -> list[Group]:
    return [
        Group(
            name,
            remotes=tuple(entry["remotes"]),
            paths=tuple(entry["paths"]),
            hashes=tuple(entry.get("hashes", ())),
            sealed=True,
            store=store.name if entry["saves_here"] else None,
        )
        for name, entry in files.read_json(path, _SHAPE).items()
    ]


def _write(path: str, store: Store, groups: list[Group]) -> None:
    entries = {
        group.name: {
            "remotes": group.remotes,
            "paths": group.paths,
            "hashes": group.hashes,
            "saves_here": group.store == store.name,
        }
        for group in groups
    }
    if entries:
        files.replace(path, json.dumps(entries, indent=2).encode() + b"\n")
    else:
        files.remove(path)
