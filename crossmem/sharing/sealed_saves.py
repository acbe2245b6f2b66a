"""Moving saves between stores as seals come and go, and telling other machines of the seals."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import NamedTuple

from crossmem.caller.caller import Caller
from crossmem.model import hash_text
from crossmem.projects.addresses import project_key
from crossmem.stores import copies, notes, seals
from crossmem.stores.ingester import project_keys
from crossmem.stores.store import DEFAULT, LOCAL, Store
from crossmem.system import files
from crossmem.system.errors import EXPECTED


class _StoreFile(NamedTuple):
    text: str  # With its name.
    project: str | None


def hold_back(caller: Caller, store: Store, unpushed: Iterable[str]) -> None:
    """Move what was saved before its group was sealed, or by hand, out of a store about to sync."""
    upkeep = caller.unrestricted()
    if not upkeep.walls.has_seals:
        return
    for name in unpushed:
        file = _read(upkeep, store, name)
        if file and (refuge := upkeep.walls.refuge(store, file.text, file.project)):
            _move(store, name, refuge)


def release(caller: Caller, projects: Collection[str]) -> None:
    """Once a seal is off, let its projects' saves travel again."""
    upkeep = caller.unrestricted()
    local = upkeep.walls.stores[LOCAL]
    for folder, _, names in os.walk(local.path):
        for name in (os.path.relpath(os.path.join(folder, name), local.path) for name in names):
            file = _read(upkeep, local, name)
            if file is None or file.project not in projects:
                continue
            if not upkeep.walls.seals_over_file(file.text, file.project):
                _move(local, name, upkeep.walls.stores[DEFAULT])
    caller.indexer.refresh_stores()


def publish(caller: Caller, store: Store) -> None:
    """Tell other machines of this one's seals. The index must be up to date."""
    upkeep = caller.unrestricted()
    places = [place for place in upkeep.index.counts() if place.root == store.path]
    held = {place.project for place in places if place.project}
    published = seals.read_own(caller.machine, store)
    wanted = upkeep.walls.seals_to_publish(store, held, caller.config.groups, published)
    seals.publish(caller.machine, store, wanted)


def _read(caller: Caller, store: Store, name: str) -> _StoreFile | None:
    """Return None for a file that holds no memory, such as `FORMAT`."""
    path = os.path.join(store.path, name)
    if not name.startswith(("memory", "forgotten", copies.FOLDER)) or not os.path.isfile(path):
        return None

    # A file that cannot be parsed may still name a sealed project.
    text = files.read_bytes(path).decode(errors="replace")
    keys = []
    with suppress(ValueError, *EXPECTED):
        text = files.read_text(path)
        is_copy = name.startswith(copies.FOLDER)
        keys = project_keys(copies.first(text)["fields"] if is_copy else notes.read(path).fields)

    project = caller.projects.resolve(project_key(keys[-1])) if keys else None
    return _StoreFile(f"{name}\n{text}", project)


def _move(source: Store, name: str, target: Store) -> None:
    content = files.read_bytes(os.path.join(source.path, name))
    path = os.path.join(target.path, name)
    if os.path.exists(path) and files.read_bytes(path) != content:
        stem, suffix = os.path.splitext(path)
        path = f"{stem}-{hash_text(content.hex())[:8]}{suffix}"
    files.replace(path, content)
    source.delete(os.path.join(source.path, name))
