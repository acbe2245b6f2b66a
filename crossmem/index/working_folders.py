"""The project that a model means by a working folder, such as `~/shop and ~/shop/web (tests)`."""

import os
import re
from typing import NamedTuple

from crossmem.resources import Resources

_PATH_START = r"""(?<![^\s,+=(\[`"'])(?=~[/\\]|/[^\s/]|[A-Za-z]:[/\\])"""
_PATH_END = r"""[\s,)\]`"']|[.:](?!\S)|$"""
_WORKTREE = r"[/\\]worktrees[/\\][^/\\]+[/\\]([^/\\]+)"
_MOST_PATHS = 10


class Resolution(NamedTuple):
    project: str | None
    is_guess: bool  # it rests on the project's name alone
    candidates: list[str]  # the paths and projects that it may mean


def resolve(resources: Resources, written: str) -> Resolution:
    """A scratch folder beside a project does not count. A second project leaves it open."""
    pieces = re.split(_PATH_START, written)[1 : _MOST_PATHS + 1]
    paths = [_path_in(resources, piece) for piece in pieces]
    counted = [path for path in paths if _is_claimed(resources, path)] or paths[:1]
    found = [_project_at(resources, path) for path in counted]
    projects = {project for project, _ in found}
    if len(projects) == 1 and None not in projects:
        return Resolution(projects.pop(), all(is_guess for _, is_guess in found), paths)
    namesakes = [key for path in paths for key in _namesakes(resources, path)]
    return Resolution(None, False, [*paths, *sorted(filter(None, projects)), *namesakes])


def _path_in(resources: Resources, piece: str) -> str:
    """A path may hold spaces, so it is the longest start of `piece` that is or was a folder."""
    starts = [piece[: end.start()] for end in re.finditer(_PATH_END, piece)]
    if not os.path.isabs(piece) and not piece.startswith("~"):
        return starts[0]  # on another kind of machine
    paths = list(map(resources.machine.expand, starts))
    known = (p for p in reversed(paths) if os.path.isdir(p) or p in resources.registry.checkouts)
    inside_known = (p for p in paths if os.path.isdir(os.path.dirname(p)))
    return next(known, None) or max(inside_known, key=_depth, default=paths[0])


def _depth(path: str) -> int:
    return path.count(os.sep)


def _is_claimed(resources: Resources, path: str) -> bool:
    """Whether it is, or was, in a repository, a known project or a configured group."""
    checkout = resources.tracker.find(path) if os.path.isabs(path) else None
    is_in_git = bool(checkout and checkout.is_git)
    return (
        is_in_git
        or any(resources.walls.groups.pointed_at([path]))
        or bool(_namesakes(resources, path))
    )


def _project_at(resources: Resources, path: str) -> tuple[str | None, bool]:
    if not os.path.isabs(path):
        return None, False
    if namesakes := _namesakes(resources, path):
        return namesakes[0] if len(namesakes) == 1 else None, True
    return resources.tracker.project_at(path), False


def _namesakes(resources: Resources, path: str) -> list[str]:
    """Codex makes a worktree of `shop` at `worktrees/x/shop`, and removes it after the task."""
    found, registry = re.search(_WORKTREE, path), resources.registry
    if (
        not found
        or os.path.exists(path[: found.end()])
        or resources.walls.groups.pointed_at([path])[0]
    ):
        return []
    return [key for key in registry.projects if found[1].lower() in registry.names_of(key)]
