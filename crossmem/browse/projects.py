"""Listing projects, and attaching notes that crossmem could not place."""

from collections import Counter
from typing import NamedTuple

from crossmem.browse.lookup import ends_in
from crossmem.caller.caller import Caller
from crossmem.projects.addresses import is_path, is_remote
from crossmem.system.errors import CrossmemError


class Row(NamedTuple):
    project: str | None  # None for a folder of unplaced memories
    name: str
    group: str | None
    sealed: bool
    memories: int
    paths: list[str]


def overview(caller: Caller) -> list[Row]:
    placed: Counter[str | None] = Counter()
    unplaced: Counter[str] = Counter()
    for place, count in caller.index.counts().items():
        placed[place.project] += count
        if place.is_unplaced:
            unplaced[place.label or place.source] += count
    rows = []
    for key in sorted(caller.projects.in_use()):
        group, name = caller.projects.group(key), caller.machine.abbreviate(key)
        rows.append(
            Row(key, name, group.name, group.sealed, placed[key], caller.projects.paths(key))
        )
    return rows + [Row(None, name, None, False, n, []) for name, n in sorted(unplaced.items())]


def init(caller: Caller, project: str | None, path: str | None) -> tuple[str, int]:
    """Index a folder's docs; with a name, make the folder answer to it. Returns key and count."""
    here = caller.projects.visit(cwd=path).project
    if here is None:
        raise CrossmemError("The home folder and / are not projects. Give a project's folder.")
    named = caller.projects.find(project, new=True).project if project else None
    if named and named != here:
        if caller.projects.paths(named) or is_remote(named) or is_path(named):
            raise CrossmemError(f"`{project}` is {named}, but this folder is {here}.")
        caller.projects.merge(named, here)
        caller.indexer.refresh()
    return here, sum(memory.place.is_doc for memory in caller.index.in_project(here))


def link(caller: Caller, folder: str, project: str | None) -> tuple[str, int]:
    """Give a project an unplaced folder's memories, or those of a project that it replaces."""
    key = caller.projects.visit(project).project
    if key is None:
        raise CrossmemError("Name the project to link to, or run this inside it.")
    before = len(caller.index.in_project(key))
    if found := _unplaced_folders(caller, folder):
        caller.projects.attach(found, key)
    elif (old := caller.projects.visit(folder).project) and old != key:
        caller.projects.merge(old, key)
    else:
        raise CrossmemError(f"`{folder}` is no other project and no unplaced folder.")
    caller.indexer.refresh()
    return key, len(caller.index.in_project(key)) - before


def _unplaced_folders(caller: Caller, name: str) -> list[str]:
    labels = {
        path: label
        for path, label in caller.projects.unplaced().items()
        if ends_in(label, name) or path == caller.machine.expand(name)
    }
    exact = [path for path, label in labels.items() if label == name]
    if not exact and len(set(labels.values())) > 1:
        choices = " or ".join(sorted(set(labels.values())))
        raise CrossmemError(f"`{name}` could be {choices}. Give one of these, after `--`.")
    return exact or list(labels)
