"""Listing projects, and attaching notes that crossmem could not place."""

from collections import Counter
from typing import NamedTuple

from crossmem.browse.lookup import ends_in
from crossmem.caller.caller import Caller
from crossmem.projects.addresses import is_path, is_remote
from crossmem.system.errors import CrossmemError


class Row(NamedTuple):
    project: str | None  # It is None for a folder of unplaced memories.
    name: str
    group: str | None
    sealed: bool
    memories: int
    paths: list[str]


def overview(caller: Caller) -> list[Row]:
    """Return a row for each project, and then one for each folder of unplaced memories."""
    placed: Counter[str | None] = Counter()
    unplaced: Counter[str] = Counter()
    for place, count in caller.index.counts().items():
        placed[place.project] += count
        if place.is_unplaced:
            unplaced[place.label or place.source] += count

    rows = []
    for key in sorted(caller.projects.in_use()):
        group = caller.projects.group(key)
        name = caller.machine.abbreviate(key)
        paths = caller.projects.paths(key)
        rows.append(Row(key, name, group.name, group.sealed, placed[key], paths))
    for name, count in sorted(unplaced.items()):
        rows.append(Row(None, name, group=None, sealed=False, memories=count, paths=[]))
    return rows


def init(caller: Caller, project: str | None, path: str | None) -> tuple[str, int]:
    """Index a folder's docs and, if `project` is given, make that a name of the folder.

    Return the project's key, and the number of sections in its docs.
    """
    here = caller.projects.visit(cwd=path).project
    if here is None:
        raise CrossmemError("The home folder and / are not projects. Give a project's folder.")

    named = caller.projects.find(project, new=True).project if project else None
    if named and named != here:
        if caller.projects.paths(named) or is_remote(named) or is_path(named):
            raise CrossmemError(f"`{project}` is {named}, but this folder is {here}.")
        caller.projects.merge(named, here)
        caller.indexer.refresh()

    sections = sum(memory.place.is_doc for memory in caller.index.in_project(here))
    return here, sections


def link(caller: Caller, folder: str, project: str | None) -> tuple[str, int]:
    """Give a project an unplaced folder's memories, or those of a project that it replaces.

    Return the project's key, and the number of memories that it gained.
    """
    key = caller.projects.visit(project).project
    if key is None:
        raise CrossmemError("Name the project to link to, or run this inside it.")
    before = len(caller.index.in_project(key))

    if unplaced := _unplaced_folders(caller, folder):
        caller.projects.attach(unplaced, key)
    elif caller.projects.is_unknown_folder(folder):
        caller.projects.attach([folder.rstrip("/\\")], key)
    else:
        replaced = caller.projects.visit(folder).project
        if not replaced or replaced == key:
            raise CrossmemError(f"`{folder}` is no other project and no unplaced folder.")
        caller.projects.merge(replaced, key)

    caller.indexer.refresh()
    gained = len(caller.index.in_project(key)) - before
    return key, gained


def _unplaced_folders(caller: Caller, name: str) -> list[str]:
    """Return the paths of the unplaced folders that `name` means. They all have one label."""
    labels = {
        path: label
        for path, label in caller.projects.unplaced().items()
        if ends_in(label, name) or path == caller.machine.expand(name)
    }
    if exact := [path for path, label in labels.items() if label == name]:
        return exact

    choices = sorted(set(labels.values()))
    if len(choices) > 1:
        listed = " or ".join(choices)
        raise CrossmemError(f"`{name}` could be {listed}. Give one of these, after `--`.")
    return list(labels)
