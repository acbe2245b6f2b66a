"""The project that a model means by a working folder, such as `~/shop and ~/shop/web (tests)`."""

import os
import re
from typing import NamedTuple

from crossmem.hosts.table import temporary_worktree
from crossmem.resources import Resources

# The position before a word that starts like `~/a`, `/a` or `C:\a`.
_PATH_START = r"""(?<![^\s,+=(\[`"'])(?=~[/\\]|/[^\s/]|[A-Za-z]:[/\\])"""
# Where a path may end: at a space, a comma, a closing bracket or quote, or a sentence's end.
_PATH_END = r"""[\s,)\]`"']|[.:](?!\S)|$"""
_MOST_PATHS = 10


class Resolution(NamedTuple):
    project: str | None
    is_guess: bool  # Whether it rests on the project's name alone.
    candidates: list[str]  # The paths and projects that it may mean.


def resolve(resources: Resources, written: str) -> Resolution:
    """Return the one project that the paths in a text belong to, if there is only one.

    A scratch folder beside a project does not count.
    """
    pieces = re.split(_PATH_START, written)[1 : _MOST_PATHS + 1]
    paths = [_path_in(resources, piece) for piece in pieces]
    counted = [path for path in paths if _is_claimed(resources, path)] or paths[:1]

    found = [_project_at(resources, path) for path in counted]
    projects = {project for project, _ in found}
    if len(projects) == 1 and None not in projects:
        are_all_guesses = all(is_guess for _, is_guess in found)
        return Resolution(projects.pop(), is_guess=are_all_guesses, candidates=paths)

    candidates = paths + sorted(project for project in projects if project)
    for path in paths:
        candidates += _namesakes(resources, path)
    return Resolution(None, is_guess=False, candidates=candidates)


def _path_in(resources: Resources, piece: str) -> str:
    """Return the path that a piece of text starts with.

    A path may hold spaces, so it is the longest start of the piece that is or was a folder.
    """
    starts = [piece[: end.start()] for end in re.finditer(_PATH_END, piece)]
    if not os.path.isabs(piece) and not piece.startswith("~"):
        return starts[0]  # It was written on another kind of machine.

    paths = [resources.machine.expand(start) for start in starts]
    for path in reversed(paths):
        if os.path.isdir(path) or path in resources.registry.checkouts:
            return path

    with_existing_parent = [path for path in paths if os.path.isdir(os.path.dirname(path))]
    return max(with_existing_parent, key=_depth, default=paths[0])


def _depth(path: str) -> int:
    return path.count(os.sep)


def _is_claimed(resources: Resources, path: str) -> bool:
    """Whether a path is, or was, in a repository, a known project or a configured group."""
    if os.path.isabs(path):
        checkout = resources.tracker.find(path)
        if checkout and checkout.is_git:
            return True

    projects, groups = resources.walls.groups.pointed_at([path])
    return bool(projects or groups or _namesakes(resources, path))


def _project_at(resources: Resources, path: str) -> tuple[str | None, bool]:
    """Return a path's project, and whether that is a guess."""
    if not os.path.isabs(path):
        return None, False

    namesakes = _namesakes(resources, path)
    if not namesakes:
        return resources.tracker.project_at(path), False
    if len(namesakes) == 1:
        return namesakes[0], True
    return None, True


def _namesakes(resources: Resources, path: str) -> list[str]:
    """Return the projects with the name of a worktree that a host has since removed."""
    worktree = temporary_worktree(path)
    if worktree is None or os.path.exists(worktree.path):
        return []

    known_projects, _ = resources.walls.groups.pointed_at([path])
    if known_projects:
        return []

    registry = resources.registry
    name = worktree.repository_name.lower()
    return [key for key in registry.projects if name in registry.names_of(key)]
