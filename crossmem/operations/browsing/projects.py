"""Listing projects, and attaching notes that crossmem could not place."""

from collections import Counter
from typing import Any, NamedTuple

from crossmem.context import naming
from crossmem.core.errors import CrossmemError
from crossmem.core.memory import EVERYWHERE, Place
from crossmem.indexing.driver import refresh
from crossmem.indexing.library import Library
from crossmem.projects.registry import Placement
from crossmem.projects.repository import is_remote


class Row(NamedTuple):
    project: str | None  # None for a folder of unplaced memories
    name: str
    group: str | None
    sealed: bool
    memories: int
    paths: list[str]

    def as_json(self) -> dict[str, Any]:
        return self._asdict()


def overview(library: Library) -> list[Row]:
    placed: Counter[str | None] = Counter()
    unplaced: Counter[str] = Counter()
    for place, count in library.index.counts().items():
        placed[place.project] += count
        if place.scope == "unplaced" and library.view.sees(place):
            unplaced[place.label or place.source] += count
    rows = []
    for key, project in sorted(library.registry.projects.items()):
        if library.view.sees_project(key):
            group, name = library.groups.of(key), library.machine.abbreviate(key)
            rows.append(Row(key, name, group.name, group.sealed, placed[key], project["paths"]))
    return rows + [Row(None, name, None, False, n, []) for name, n in sorted(unplaced.items())]


def names(library: Library) -> list[str]:
    """What `-p` takes, for completion."""
    visible = filter(library.view.sees_project, library.registry.projects)
    return sorted(
        {EVERYWHERE, *(name for key in visible for name in library.registry.names_of(key))}
    )


def init(library: Library, project: str | None, path: str | None) -> tuple[str, int]:
    """Index a folder's docs; with a name, make the folder answer to it. Returns key and count."""
    here = naming.target(library, cwd=path).project
    if here is None:
        raise CrossmemError("The home folder and / are not projects. Give a project's folder.")
    if project:
        named = naming.target(library, project, introduce=True).project
        if named and named != here:
            if library.registry.projects[named]["paths"] or is_remote(named):
                raise CrossmemError(f"`{project}` is {named}, but this folder is {here}.")
            with library.registry.editing(required=True):
                library.registry.rename(named, here)
    refresh(library)
    return here, sum(memory.kind == "doc" for memory in library.index.in_project(here))


def link(library: Library, folder: str, project: str | None) -> tuple[str, int]:
    """Give a project an unplaced folder's memories, or those of a project that it replaces."""
    key = naming.target(library, project).project
    if key is None:
        raise CrossmemError("Name the project to link to, or run this inside it.")
    before = len(library.index.in_project(key))
    registry = library.registry
    with registry.editing(required=True):
        found = _unplaced_folders(library, folder)
        for path in found:
            registry.placements[path] = Placement(project=key, seen_ns=0, linked=True)
        if not found:
            old = naming.target(library, folder).project
            if old is None or old == key:
                raise CrossmemError(f"`{folder}` is no other project and no unplaced folder.")
            registry.rename(old, key)
    refresh(library)
    return key, len(library.index.in_project(key)) - before


def _unplaced_folders(library: Library, name: str) -> list[str]:
    labels = {}
    for path, placement in library.registry.placements.items():
        candidates = placement.get("suspects", [""])
        is_seen = library.view.sees(Place("unplaced", None, "", candidates="\n".join(candidates)))
        is_named = naming.ends_in(candidates[0], name) or path == library.machine.expand(name)
        if placement["project"] is None and is_seen and is_named:
            labels[path] = candidates[0]
    exact = [path for path, label in labels.items() if label == name]
    if not exact and len(set(labels.values())) > 1:
        choices = " or ".join(sorted(set(labels.values())))
        raise CrossmemError(f"`{name}` could be {choices}. Give one of these, after `--`.")
    return exact or list(labels)
