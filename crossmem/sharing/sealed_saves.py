"""Keeping a sealed group's saves off a remote that the group does not name."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress

from crossmem.config import Group
from crossmem.model import hash_text
from crossmem.projects.addresses import is_path, project_key
from crossmem.projects.groups import matches
from crossmem.resources import Resources
from crossmem.stores import copies, notes, seals
from crossmem.stores.ingester import SEPARATOR, project_keys
from crossmem.stores.store import DEFAULT, LOCAL, Store
from crossmem.system import files
from crossmem.system.errors import EXPECTED


def hold_back(resources: Resources, store: Store, unpushed: Iterable[str]) -> None:
    """Move what was saved before its group was sealed, or by hand, out of a store about to sync."""
    for name in unpushed if resources.groups.has_seals else ():
        project, groups = _seals_of(resources, store, name)
        if any(group.store != store.name for group in groups):
            own = project and resources.groups.of(project).store
            target = resources.stores.get(own or "")
            is_usable = (
                target and not target.team and target != store and os.path.isdir(target.path)
            )
            _move(store, name, target if target and is_usable else resources.stores[LOCAL])


def release(resources: Resources, projects: Collection[str]) -> None:
    """Once a seal is off, its projects' saves may travel again."""
    local = resources.stores[LOCAL]
    for folder, _, names in os.walk(local.path):
        for name in (os.path.relpath(os.path.join(folder, n), local.path) for n in names):
            project, groups = _seals_of(resources, local, name)
            if project in projects and not groups:
                _move(local, name, resources.stores[DEFAULT])


def publish(resources: Resources, store: Store) -> None:
    """Tell other machines of the seals over what a store holds, and of no more than they need."""
    held = {p.project for p in resources.index.counts() if p.root == store.path and p.project}
    # Another machine takes its copies back when it learns of a seal, and must not send them again.
    earlier = {own.name: own.remotes for own in seals.read_own(resources.machine, store)}
    configured = {group.name for group in resources.config.groups if group.sealed}
    published = []
    for group in resources.groups.configured:
        keys = sorted(key for key in held if resources.groups.of(key) == group)
        remotes, paths = [k for k in keys if not is_path(k)], list(filter(is_path, keys))
        # A key shows its owner anyway, so the pattern that fits it gives nothing more away.
        remotes += [p for p in group.remotes if any(matches(key, [p]) for key in keys)]
        remotes += earlier.get(group.name, ())
        if group.store == store.name:
            remotes += group.remotes
            paths += map(resources.machine.abbreviate, group.paths)
        if group.sealed and group.name in configured and (remotes or paths):
            published.append(
                group._replace(remotes=tuple(sorted(set(remotes))), paths=tuple(paths))
            )
    seals.publish(resources.machine, store, published)


def _seals_of(resources: Resources, store: Store, name: str) -> tuple[str | None, set[Group]]:
    """A file's project, and the sealed groups that it belongs to or names."""
    path = os.path.join(store.path, name)
    if not name.startswith(("memory", "forgotten", copies.FOLDER)) or not os.path.isfile(path):
        return None, set()
    text = files.read_bytes(path).decode(errors="replace")
    project = None
    with suppress(ValueError, *EXPECTED):
        text, is_copy = files.read_text(path), name.startswith(copies.FOLDER)
        keys = copies.project_in(text) if is_copy else project_keys(notes.read(path).fields)
        key = keys.rpartition(SEPARATOR)[2] or None
        project = key and resources.registry.resolve(project_key(key))
    groups = resources.mentions().seals_in(f"{name}\n{text}", project)
    own = resources.groups.of(project) if project else None
    return project, groups | {own} if own and own.sealed else groups


def _move(source: Store, name: str, target: Store) -> None:
    content = files.read_bytes(os.path.join(source.path, name))
    path = os.path.join(target.path, name)
    if os.path.exists(path) and files.read_bytes(path) != content:
        stem, suffix = os.path.splitext(path)
        path = f"{stem}-{hash_text(content.hex())[:8]}{suffix}"
    files.replace(path, content)
    source.delete(os.path.join(source.path, name))
